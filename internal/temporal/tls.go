package temporal

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
)

// PEM is a certificate or a key, which may be empty.
type PEM struct {
	// Name says where the user gave it, for errors.
	Name    string
	Content []byte
}

// TLSConfig returns the settings of a client of Temporal.
func TLSConfig(serverName string, ca, cert, key PEM) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ServerName: serverName}
	if len(ca.Content) > 0 {
		// A client certificate's Secret often holds its own issuer, beside a server with a public certificate.
		if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(ca.Content) {
			return nil, fmt.Errorf("%s holds no certificate in PEM form", ca.Name)
		}
	}
	if len(cert.Content)+len(key.Content) > 0 {
		pair, err := tls.X509KeyPair(cert.Content, key.Content)
		if err != nil {
			return nil, fmt.Errorf("%s and %s are not a certificate and its key in PEM form: %w", cert.Name, key.Name, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
