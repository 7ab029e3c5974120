//go:build e2e

package packaging

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/cluster"
)

const restrictedNamespace = `
apiVersion: v1
kind: Namespace
metadata:
  name: system
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
`

// startAPIServer returns a cluster whose namespace "system" has the restricted profile.
func startAPIServer(t *testing.T) (*cluster.Cluster, client.Client) {
	t.Helper()
	need(t, "helm")
	c, err := cluster.Start(t.Context(), cluster.Options{APIServerOnly: true, Manifests: [][]byte{[]byte(restrictedNamespace)}})
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, v1alpha1.AddToScheme)
	require.NoError(t, kinds.AddToScheme(scheme))
	kube, err := client.New(c.Config, client.Options{Scheme: scheme})
	require.NoError(t, err)
	return c, kube
}

// olderChart returns a copy of the chart whose WorkerRollout lacks the field unsafeBuildID.
func olderChart(t *testing.T) string {
	t.Helper()
	older := t.TempDir()
	require.NoError(t, os.CopyFS(older, os.DirFS(chart)))
	crd := filepath.Join(older, "files/crds/neaptide.dev_workerrollouts.yaml")
	require.NoError(t, os.WriteFile(crd, []byte(strings.ReplaceAll(read(t, crd), "unsafeBuildID", "formerBuildID")), 0o600))
	return older
}

// applyOnceServed allows for the moment that the API server takes to serve a new or changed CRD.
func applyOnceServed(t *testing.T, c *cluster.Cluster, documents []byte) {
	t.Helper()
	ctx := t.Context()
	require.EventuallyWithT(t, func(t *assert.CollectT) { assert.NoError(t, c.Apply(ctx, documents)) }, patience, tick)
}

func TestInstallUpgradeAndUninstall(t *testing.T) {
	c, kube := startAPIServer(t)
	ctx := t.Context()
	helm := func(args ...string) string {
		return run(t, "helm", append(args, "--kubeconfig="+c.Kubeconfig, "--namespace=system")...)
	}

	notes := helm("install", "neaptide", olderChart(t))
	assert.NotContains(t, strings.ToLower(notes), "warn")
	assert.Contains(t, notes, "neaptide explain -n NAMESPACE NAME")

	// No controller makes the pods here, and only a pod is held to the profile.
	ours := client.ObjectKey{Namespace: "system", Name: "neaptide"}
	var deployment appsv1.Deployment
	require.NoError(t, kube.Get(ctx, ours, &deployment))
	pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	pod.Namespace, pod.Name = "system", "neaptide"
	require.NoError(t, kube.Create(ctx, pod.DeepCopy(), client.DryRunAll))
	pod.Spec.SecurityContext = nil
	require.ErrorContains(t, kube.Create(ctx, pod, client.DryRunAll), "violates PodSecurity")

	firstRollout := regexp.MustCompile(`(?s)<<EOF\n(.*)\nEOF`).FindStringSubmatch(notes)
	require.NotNil(t, firstRollout, notes)
	applyOnceServed(t, c, []byte(firstRollout[1]))
	withNewField := []byte(firstRollout[1] + "\n  unsafeBuildID: v1\n")
	require.ErrorContains(t, c.Apply(ctx, withNewField), "unsafeBuildID")

	assert.NotContains(t, strings.ToLower(helm("upgrade", "neaptide", chart)), "warn")
	applyOnceServed(t, c, withNewField)

	helm("uninstall", "neaptide")
	assert.True(t, apierrors.IsNotFound(kube.Get(ctx, ours, &deployment)))
	var rollout v1alpha1.WorkerRollout
	require.NoError(t, kube.Get(ctx, client.ObjectKey{Namespace: "default", Name: "orders"}, &rollout))
	assert.Nil(t, rollout.DeletionTimestamp)
	require.NoError(t, kube.Get(ctx, client.ObjectKey{Namespace: "default", Name: "temporal"}, &v1alpha1.WorkerConnection{}))

	// The CRDs that stayed are taken back.
	assert.Contains(t, helm("install", "neaptide", chart, "--set=scalerOnly=true"), "type: external-push")
}
