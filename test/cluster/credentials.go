package cluster

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"
)

const certificateName = "local"

// credentials are the secrets of one cluster. One self-signed certificate serves
// every role, under the file names that KEDA expects.
type credentials struct {
	dir         string
	certificate []byte // PEM.
	adminToken  string
}

func (c credentials) certFile() string  { return filepath.Join(c.dir, "tls.crt") }
func (c credentials) keyFile() string   { return filepath.Join(c.dir, "tls.key") }
func (c credentials) caFile() string    { return filepath.Join(c.dir, "ca.crt") }
func (c credentials) tokenFile() string { return filepath.Join(c.dir, "tokens.csv") }

func newCredentials(dir string) (credentials, error) {
	certificate, key, err := selfSign(time.Now())
	if err != nil {
		return credentials{}, fmt.Errorf("create certificate: %w", err)
	}
	c := credentials{dir: dir, certificate: certificate, adminToken: rand.Text()}
	err = errors.Join(
		os.Mkdir(dir, 0o700),
		os.WriteFile(c.certFile(), certificate, 0o600),
		os.WriteFile(c.caFile(), certificate, 0o600),
		os.WriteFile(c.keyFile(), key, 0o600),
		os.WriteFile(c.tokenFile(), []byte(c.adminToken+",admin,admin,system:masters\n"), 0o600),
	)
	if err != nil {
		return credentials{}, fmt.Errorf("write credentials: %w", err)
	}
	return c, nil
}

func selfSign(now time.Time) (certificatePEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: certificateName},
		DNSNames:              []string{"localhost"},
		IPAddresses:           []net.IP{net.ParseIP(loopback), net.ParseIP(bridgeIP), net.ParseIP(apiServiceIP)},
		NotBefore:             now.Add(-time.Hour),
		NotAfter:              now.AddDate(1, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	certificateDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, nil, err
	}
	keyDER, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return nil, nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificateDER}),
		pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: keyDER}), nil
}
