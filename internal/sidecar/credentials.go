package sidecar

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/internal/temporal"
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
	pem := func(flag, content string) temporal.PEM {
		return temporal.PEM{Name: "--" + flag, Content: []byte(content)}
	}
	return temporal.TLSConfig(serverName, pem(sidecarapi.FlagCAFile, c.ca), pem(sidecarapi.FlagCertFile, c.cert), pem(sidecarapi.FlagKeyFile, c.key))
}
