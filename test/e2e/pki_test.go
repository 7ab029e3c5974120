//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"math/big"
	"net"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

// keyPair is a certificate for 127.0.0.1 and temporal.test, good for either end of a connection.
type keyPair struct {
	tls.Certificate
	certPEM, keyPEM []byte
}

// issue signs with issuer, or makes a CA if that is nil. A negative life gives an expired certificate.
func (w *world) issue(name string, issuer *keyPair, life time.Duration) *keyPair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(w, err)
	template := &x509.Certificate{
		SerialNumber: big.NewInt(serial.Add(1)), Subject: pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(life),
		DNSNames: []string{"temporal.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: issuer == nil, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	if issuer == nil {
		issuer = &keyPair{Certificate: tls.Certificate{Leaf: template, PrivateKey: key}}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, &key.PublicKey, issuer.PrivateKey)
	require.NoError(w, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(w, err)
	pair := &keyPair{
		certPEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		keyPEM:  pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
	pair.Certificate, err = tls.X509KeyPair(pair.certPEM, pair.keyPEM)
	require.NoError(w, err)
	return pair
}

func (p *keyPair) pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(p.Leaf)
	return pool
}

type secretData = map[string][]byte

func (p *keyPair) asClient() secretData { return secretData{"tls.crt": p.certPEM, "tls.key": p.keyPEM} }

func (p *keyPair) asCA() secretData { return secretData{"ca.crt": p.certPEM} }

func (w *world) setSecret(name string, data secretData) {
	w.Helper()
	secret := &corev1.Secret{ObjectMeta: w.meta(name), Data: data}
	if w.Kube.Update(w.Context(), secret) != nil {
		w.create(secret)
	}
}
