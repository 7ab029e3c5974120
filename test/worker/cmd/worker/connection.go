package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"strconv"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
)

func dial(ctx context.Context, s settings) (client.Client, error) {
	connection, err := connectionOptions(os.Getenv)
	if err != nil {
		return nil, err
	}
	options := client.Options{
		HostPort:                s.address,
		Namespace:               s.namespace,
		Identity:                s.identity(),
		ConnectionOptions:       connection,
		WorkerHeartbeatInterval: s.heartbeat,
		Logger:                  log.NewStructuredLogger(slog.Default()),
	}
	if key := os.Getenv("TEMPORAL_API_KEY"); key != "" {
		options.Credentials = client.NewAPIKeyStaticCredentials(key)
	}
	c, err := client.DialContext(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("connect to Temporal at %q: %w", options.HostPort, err)
	}
	return c, nil
}

// identity names the pod. The SDK would name the machine, which local pods share.
func (s settings) identity() string {
	return fmt.Sprintf("%d@%s", os.Getpid(), s.config.Pod)
}

// connectionOptions follows the SDKs' own rule: any TLS setting or an API key
// turns TLS on, unless TEMPORAL_TLS is false.
func connectionOptions(getenv func(string) string) (client.ConnectionOptions, error) {
	serverName, caPath := getenv("TEMPORAL_TLS_SERVER_NAME"), getenv("TEMPORAL_TLS_SERVER_CA_CERT_PATH")
	certPath, keyPath := getenv("TEMPORAL_TLS_CLIENT_CERT_PATH"), getenv("TEMPORAL_TLS_CLIENT_KEY_PATH")
	enabled, err := strconv.ParseBool(getenv("TEMPORAL_TLS"))
	if err != nil {
		enabled = serverName+caPath+certPath+getenv("TEMPORAL_API_KEY") != ""
	}
	if !enabled {
		return client.ConnectionOptions{TLSDisabled: true}, nil
	}

	config := &tls.Config{ServerName: serverName, MinVersion: tls.VersionTLS12}
	if caPath != "" {
		if config.RootCAs, err = readCA(caPath); err != nil {
			return client.ConnectionOptions{}, err
		}
	}
	if certPath != "" {
		// Read at each handshake, so that a rotated Secret needs no restart.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			certificate, err := tls.LoadX509KeyPair(certPath, keyPath)
			if err != nil {
				return nil, fmt.Errorf("load client certificate: %w", err)
			}
			return &certificate, nil
		}
	}
	return client.ConnectionOptions{TLS: config}, nil
}

func readCA(path string) (*x509.CertPool, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read CA: %w", err)
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(content) {
		return nil, fmt.Errorf("read CA: %q holds no certificate", path)
	}
	return pool, nil
}
