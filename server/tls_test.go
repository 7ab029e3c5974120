package server

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// writePair writes a certificate and its key into one file.
func writePair(t *testing.T, path, name string) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{DNSNames: []string{name}}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	data := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

func TestCertificatesAreReloadedAndTheLastGoodOnesKept(t *testing.T) {
	path, log := filepath.Join(t.TempDir(), "pair.pem"), slog.New(slog.DiscardHandler)
	files := TLSFiles{Cert: path, Key: path, ClientCA: path}
	_, err := files.Config(log)
	require.ErrorContains(t, err, "--tls-cert-file")

	writePair(t, path, "old.example.com")
	config, err := files.Config(log)
	require.NoError(t, err)
	served := func() string {
		c, err := config.GetConfigForClient(&tls.ClientHelloInfo{})
		require.NoError(t, err)
		require.Equal(t, tls.RequireAndVerifyClientCert, c.ClientAuth)
		return c.Certificates[0].Leaf.DNSNames[0]
	}
	require.Equal(t, "old.example.com", served())
	writePair(t, path, "new.example.com")
	require.Equal(t, "new.example.com", served())
	require.NoError(t, os.WriteFile(path, []byte("half written"), 0o600))
	require.Equal(t, "new.example.com", served())
}
