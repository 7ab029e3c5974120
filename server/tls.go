package server

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"sync/atomic"
)

// TLSFiles are the PEM files of the gRPC port. With ClientCA, clients must show a certificate that it has signed.
type TLSFiles struct {
	Cert, Key, ClientCA string
}

// Config checks the files, and returns a configuration that reads them again at
// each handshake, of which KEDA makes few. While they are half written, the last good ones serve.
func (f TLSFiles) Config(log *slog.Logger) (*tls.Config, error) {
	first, err := f.load()
	if err != nil {
		return nil, err
	}
	var lastGood atomic.Pointer[tls.Config]
	lastGood.Store(first)
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		if config, err := f.load(); err != nil {
			log.Warn("Cannot reload the gRPC port's certificates, so keeping the last ones", "error", err)
		} else {
			lastGood.Store(config)
		}
		return lastGood.Load(), nil
	}}, nil
}

func (f TLSFiles) load() (*tls.Config, error) {
	pair, err := tls.LoadX509KeyPair(f.Cert, f.Key)
	if err != nil {
		return nil, fmt.Errorf("load --tls-cert-file and --tls-key-file: %w", err)
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}, NextProtos: []string{"h2"}}
	if f.ClientCA == "" {
		return config, nil
	}
	ca, err := os.ReadFile(f.ClientCA)
	if err != nil {
		return nil, fmt.Errorf("load --tls-client-ca-file: %w", err)
	}
	config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	if !config.ClientCAs.AppendCertsFromPEM(ca) {
		return nil, fmt.Errorf("--tls-client-ca-file %s holds no certificate in PEM form", f.ClientCA)
	}
	return config, nil
}
