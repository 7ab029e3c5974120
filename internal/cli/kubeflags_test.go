package cli

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
)

func withoutKubeconfig(t *testing.T) {
	t.Setenv("KUBECONFIG", filepath.Join(t.TempDir(), "none"))
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
}

func TestKubectlsFlagsChooseTheClusterNamespaceAndUser(t *testing.T) {
	s := withOrders(t)
	out, err := s.run("status --context mail -n shop --as alice")
	require.NoError(t, err)
	assert.Contains(t, out, "shop/orders")
	assert.Equal(t, "alice", s.impersonated)

	_, err = s.run("status orders --context mail")
	assert.ErrorContains(t, err, "in namespace mail")

	out, err = newAPIServer(t).run("status -s " + s.url)
	require.NoError(t, err)
	assert.Contains(t, out, "shop/orders")

	assert.Contains(t, s.complete("status", "--context"), "mail\nshop\n")
}

func TestARequestHasATimeout(t *testing.T) {
	cmd := &cobra.Command{}
	kube := addKubeFlags(cmd)
	*kube.config.KubeConfig = newAPIServer(t).kubeconfig
	c, err := kube.connect(cmd)
	require.NoError(t, err)
	assert.Equal(t, 30*time.Second, c.config.Timeout)

	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer hung.Close()
	_, _, err = execute(t, "", "neaptide", "status", "--request-timeout=50ms", "--kubeconfig", writeKubeconfig(t, hung.URL))
	assert.ErrorContains(t, err, "Check that kubectl reaches the cluster")
}

// client-go turns to a pod's service account when it finds the configuration empty.
func TestNoKubeconfigIsEmptyAndNotLocalhost(t *testing.T) {
	withoutKubeconfig(t)
	_, err := addKubeFlags(&cobra.Command{}).config.ToRESTConfig()
	assert.True(t, clientcmd.IsEmptyConfig(err), err)
}
