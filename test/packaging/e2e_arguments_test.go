//go:build e2e

package packaging

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

const (
	patience = time.Minute
	tick     = 100 * time.Millisecond
)

func TestProgramRunsWithWhatTheChartGivesIt(t *testing.T) {
	c, _ := startAPIServer(t)
	program := filepath.Join(t.TempDir(), "neaptide")
	compile(t, "go", "-C", root, "build", "-ldflags=-w", "-o", program, "./server/cmd/neaptide")

	for release, values := range map[string]string{
		"defaults":    "",
		"everything":  read(t, everything),
		"namespaced":  "watchNamespaces: [default, system]",
		"scaler-only": "{scalerOnly: true, tls: {secretName: a, clientAuth: true}}",
	} {
		t.Run(release, func(t *testing.T) {
			m := renderRelease(t, release, values)
			s := serve(t, program, append(localArguments(t, m), "--kubeconfig="+install(t, c, m))...)
			if release != "scaler-only" {
				// A controller has workers only once the Lease is held and every cache is filled.
				require.EventuallyWithT(t, func(t *assert.CollectT) {
					assert.Contains(t, scrape(t, s), `leader_election_master_status{name="`+release+`-neaptide"} 1`)
					assert.Contains(t, s.LogTail(100), "Starting workers")
				}, patience, tick)
			}
			assert.NotContains(t, read(t, s.Log()), "forbidden")
		})
	}
}

// install applies all that a bare API server has a kind for, and returns a kubeconfig for the pod's service account.
func install(t *testing.T, c *cluster.Cluster, m manifest) string {
	t.Helper()
	for _, o := range m {
		if group := o.GroupVersionKind().Group; group != "keda.sh" && group != "monitoring.coreos.com" {
			document, err := o.MarshalJSON()
			require.NoError(t, err)
			require.NoError(t, c.Apply(t.Context(), document))
		}
	}
	kubeconfig, err := c.KubeconfigFor(t.Context(), "system", m.pod(t).Spec.ServiceAccountName)
	require.NoError(t, err)
	return kubeconfig
}

// localArguments returns the container's arguments, with a local folder of certificates in place of each mount.
func localArguments(t *testing.T, m manifest) []string {
	t.Helper()
	certificate, key, err := cert.GenerateSelfSignedCertKey("localhost", nil, nil)
	require.NoError(t, err)
	dir := t.TempDir()
	for name, content := range map[string][]byte{"tls.crt": certificate, "tls.key": key, "ca.crt": certificate} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	container := m.container(t)
	require.Equal(t, "serve", container.Args[0])
	args := []string{"serve"}
	for _, arg := range container.Args[1:] {
		require.Regexp(t, `^--[a-z-]+=[^$]+$`, arg)
		for _, mount := range container.VolumeMounts {
			arg = strings.ReplaceAll(arg, "="+mount.MountPath, "="+dir)
		}
		require.NotContains(t, arg, "=/etc/", "nothing is mounted there")
		args = append(args, arg)
	}
	return args
}

func scrape(t require.TestingT, s *rig.Neaptide) string {
	response, err := http.Get("http://" + s.HTTP + "/metrics") //nolint:noctx // The server is a child of the test.
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}
