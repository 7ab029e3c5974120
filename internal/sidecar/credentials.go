package sidecar

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
)

// Credentials say how to connect to Temporal. Any of them turns on TLS.
type Credentials struct {
	TLS        bool
	ServerName string
	// CAFile adds to the system's roots. With CAOptional it need not exist.
	CAFile     string
	CAOptional bool

	CertFile, KeyFile string
	APIKeyFile        string
}

func (c Credentials) useTLS() bool { return c != Credentials{} }

// secrets is the content of the files.
type secrets struct {
	certificates
	apiKey string
}

type certificates struct{ ca, cert, key string }

func (c Credentials) read() (secrets, error) {
	var errs []error
	read := func(flag, path string, optional bool) string {
		if path == "" {
			return ""
		}
		content, err := os.ReadFile(path) //nolint:gosec // The user names the file.
		text := strings.TrimSpace(string(content))
		switch {
		case optional && (err == nil || errors.Is(err, fs.ErrNotExist)):
		case err != nil:
			errs = append(errs, fmt.Errorf("--%s: %w", flag, err))
		case text == "":
			errs = append(errs, fmt.Errorf("--%s: %s is empty", flag, path))
		}
		return text
	}
	var s secrets
	s.ca = read(sidecarapi.FlagCAFile, c.CAFile, c.CAOptional)
	s.cert = read(sidecarapi.FlagCertFile, c.CertFile, false)
	s.key = read(sidecarapi.FlagKeyFile, c.KeyFile, false)
	s.apiKey = read(sidecarapi.FlagAPIKeyFile, c.APIKeyFile, false)
	if strings.ContainsFunc(s.apiKey, func(r rune) bool { return r < ' ' || r > '~' }) {
		errs = append(errs, fmt.Errorf("--%s: %s must hold the key alone, on one line", sidecarapi.FlagAPIKeyFile, c.APIKeyFile))
	}
	return s, errors.Join(errs...)
}

func (c certificates) tlsConfig(serverName string) (*tls.Config, error) {
	config := &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12}
	if c.ca != "" {
		// A client certificate's Secret often holds its own issuer, beside a server with a public certificate.
		if config.RootCAs, _ = x509.SystemCertPool(); config.RootCAs == nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM([]byte(c.ca)) {
			return nil, fmt.Errorf("--%s holds no certificate in PEM form", sidecarapi.FlagCAFile)
		}
	}
	if c.cert != "" {
		pair, err := tls.X509KeyPair([]byte(c.cert), []byte(c.key))
		if err != nil {
			return nil, fmt.Errorf("--%s and --%s are not a certificate and its key in PEM form: %w", sidecarapi.FlagCertFile, sidecarapi.FlagKeyFile, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
