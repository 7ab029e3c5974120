//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/test/await"
)

func (w *world) podUIDs() map[string]types.UID {
	var list corev1.PodList
	require.NoError(w, w.Kube.List(w.Context(), &list, client.InNamespace(w.namespace)))
	uids := map[string]types.UID{}
	for _, pod := range list.Items {
		uids[pod.Name] = pod.UID
	}
	return uids
}

// runUntilFirstWrite kills the command once the API server has stored a change for it, and before it hears so.
func (w *world) runUntilFirstWrite(args ...string) (killed bool) {
	upstream, err := url.Parse(w.Config.Host)
	require.NoError(w, err)
	proxy := httputil.NewSingleHostReverseProxy(upstream)
	proxy.Transport, err = rest.TransportFor(w.Config)
	require.NoError(w, err)
	server := httptest.NewUnstartedServer(proxy)
	command := w.command(append(args, "--server=http://"+server.Listener.Addr().String())...)
	var output strings.Builder
	command.Stdout, command.Stderr = &output, &output
	proxy.ModifyResponse = func(response *http.Response) error {
		if request := response.Request; request.Method != http.MethodGet && request.Header.Get("Dry-Run") == "" {
			return command.Process.Kill()
		}
		return nil
	}
	server.Config.Handler = http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		// A delete has its options in its body.
		body, _ := io.ReadAll(request.Body)
		if request.Body = io.NopCloser(bytes.NewReader(body)); request.URL.Query().Has("dryRun") || bytes.Contains(body, []byte(`"dryRun"`)) {
			request.Header.Set("Dry-Run", "true")
		}
		proxy.ServeHTTP(response, request)
	})
	require.NoError(w, command.Start())
	server.Start()
	defer server.Close()
	err = command.Wait()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && !exit.Exited() {
		return true
	}
	require.NoError(w, err, output.String())
	return false
}

func TestAdoption(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	old := w.objectsIn(w.twcManifest("v2"))
	connection, owner := old[0], old[1]
	w.create(connection, owner)
	template := w.scalerExample("minReplicaCount: 0", "minReplicaCount: 2")
	v1 := w.twcDeployment(owner, "v1", 2)
	w.setCurrent("v1")
	waiting := w.waitOn("v1")
	v2 := w.twcDeployment(owner, "v2", 2)
	w.setCurrent("v2")
	w.setManager("twc/temporal-system")
	w.setTWCStatus(owner, `{targetVersion: {buildID: v2, status: Current},
  currentVersion: {buildID: v2, status: Current}, deprecatedVersions: [{buildID: v1, status: Draining}]}`)
	w.twcCopy(template, v1)
	w.twcCopy(template, v2)
	pods, routing := w.podUIDs(), w.routing()
	require.Len(t, pods, 4)

	adopt := []string{"adopt", rolloutName, "--controller-namespace=" + w.namespace}
	lease := &coordinationv1.Lease{ObjectMeta: w.meta("98e39f52.temporal.io"), Spec: coordinationv1.LeaseSpec{
		LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro()),
	}}
	w.create(lease)
	w.mustFail("still manages", append(adopt, "--apply")...)
	require.NoError(t, w.Kube.Delete(t.Context(), lease))
	assert.Contains(t, w.mustRun(adopt...), "Take over Deployment "+v1.Name)
	require.False(t, w.runUntilFirstWrite(adopt...), "by default it writes nothing")

	writes := 0
	for w.runUntilFirstWrite(append(adopt, "--apply")...) {
		writes++
		require.Less(t, writes, 30)
	}
	assert.Equal(t, 13, writes)
	w.awaitLive("v2")
	w.awaitGone(owner)
	w.awaitGone(template)
	w.await("Neaptide to hold the identity, and KEDA its ScaledObjects", func() error {
		var so kedav1alpha1.ScaledObject
		return errors.Join(await.That(strings.HasPrefix(w.routing().manager, "neaptide/"), "it does not"),
			w.Kube.Get(t.Context(), w.key(v1.Name), &so), await.That(so.Status.HpaName != "", "there is no HPA"))
	})

	applyConverted := func(tag string) string {
		path := filepath.Join(t.TempDir(), "old.yaml")
		scaler := strings.Replace(w.example("temporal-worker-controller.yaml"), "minReplicaCount: 0", "minReplicaCount: 2", 1)
		require.NoError(t, os.WriteFile(path, []byte(w.twcManifest(tag)+"---\n"+scaler), 0o600))
		for _, object := range w.objectsIn(w.mustRun("convert", path))[1:] {
			require.NoError(t, w.Kube.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("git"), client.ForceOwnership))
		}
		return w.deploy()
	}
	assert.Equal(t, "v2", applyConverted("v2"))
	w.throughout(25*time.Second, "no pod changes, through several cycles of the HPA", func() error {
		return await.That(assert.ObjectsAreEqual(pods, w.podUIDs()), "%v", w.podUIDs())
	})
	require.NoError(t, w.hasOnly("v1", "v2"))
	assert.Equal(t, routing.currentChangedAt, w.routing().currentChangedAt)
	assert.Equal(t, "Draining", w.version("v1").Status)

	assert.True(t, strings.HasPrefix(applyConverted("v3"), "v3-"))
	assert.Equal(t, "v1", w.finish(waiting).BuildID)
}
