package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheSidecarRefusesBadFlagsBeforeItListens(t *testing.T) {
	text := filepath.Join(t.TempDir(), "text")
	require.NoError(t, os.WriteFile(text, []byte("two\nlines"), 0o600))
	const address = "--address 127.0.0.1:1 "
	for args, want := range map[string]string{
		"":                                 "--address must be Temporal's HOST:PORT",
		"--address 127.0.0.1":              "--address must be Temporal's HOST:PORT",
		"--address localhost:17233":        "--address is the sidecar's own --listen",
		address + "--listen :17233":        "--listen must be a loopback IP",
		address + "--listen 0.0.0.0:17233": "--listen must be a loopback IP",
		"drain --listen :17233":            "--listen must be a loopback IP",
		address + "--drain-timeout 0s":     "--drain-timeout must be above 0",
		address + "--tls-key-file " + text: "missing [tls-cert-file]",
		address + "--tls-ca-file absent":   "--tls-ca-file: open absent",
		address + "--tls-ca-file " + text:  "--tls-ca-file holds no certificate",
		address + "--api-key-file " + text: "must hold the key alone",
		address + "--tls-ca-file absent --tls-ca-optional --listen 127.0.0.1:0 --http nonsense": "--http: ",
	} {
		_, _, err := execute(t, "", strings.Fields("neaptide sidecar "+args)...)
		require.ErrorContains(t, err, want, args)
	}
}
