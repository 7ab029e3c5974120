package cluster

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestOnlyPathsUnderAMountAreRewritten(t *testing.T) {
	volumes := secretVolumes{mounts: map[string]string{"/etc/tls": "/outer", "/etc/tls/ca": "/inner"}}
	for value, want := range map[string]string{
		"/etc/tls":           "/outer",
		"/etc/tls/tls.key":   "/outer/tls.key",
		"/etc/tls/ca/ca.crt": "/inner/ca.crt",
		"/etc/tls-ca/ca.crt": "/etc/tls-ca/ca.crt",
		"true":               "true",
		"":                   "",
	} {
		require.Equal(t, want, volumes.localPath(value))
	}
}

func TestVolumeFollowsItsSecret(t *testing.T) {
	pod := podWith(t, `
containers: [{volumeMounts: [{name: tls, mountPath: /etc/tls/}]}]
volumes: [{name: tls, secret: {secretName: certs, items: [{key: ca, path: trust/ca.crt}]}}]
`)
	volumes := secretVolumes{dir: t.TempDir()}
	require.ErrorContains(t, volumes.sync(pod, testSources), "not found")

	require.NoError(t, volumes.sync(pod, sources{secret: only("certs", map[string]string{"ca": "old"})}))
	path := volumes.localPath("/etc/tls/trust/ca.crt")
	require.NoError(t, volumes.sync(pod, sources{secret: only("certs", map[string]string{"ca": "new"})}))

	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, "new", string(content))
}
