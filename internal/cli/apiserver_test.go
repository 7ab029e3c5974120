package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// apiServer serves WorkerRollouts in namespace shop. It keeps them as JSON, so it can hold what Go cannot decode.
type apiServer struct {
	t          *testing.T
	url        string
	kubeconfig string
	// afterPatch plays the controller, or whoever else reacts to a write. It runs under mu.
	afterPatch func(name string)

	mu       sync.Mutex // guards the fields below
	rollouts map[string][]byte
	patches  []string
	// impersonated is the user that the last request asked to be.
	impersonated string
}

func newAPIServer(t *testing.T) *apiServer {
	s := &apiServer{t: t, rollouts: map[string][]byte{}, afterPatch: func(string) {}}
	const group, rollouts = "/apis/neaptide.dev/v1alpha1", "/namespaces/shop/workerrollouts"
	routes := http.NewServeMux()
	handle := func(pattern string, body func(*http.Request) string) {
		routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.impersonated = r.Header.Get("Impersonate-User")
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, body(r))
		})
	}
	fixed := func(body string) func(*http.Request) string { return func(*http.Request) string { return body } }
	handle("GET /api", fixed(`{"versions": []}`))
	handle("GET /apis", fixed(`{"groups": [{"name": "neaptide.dev", "versions": [{"groupVersion": "neaptide.dev/v1alpha1", "version": "v1alpha1"}]}]}`))
	handle("GET "+group, fixed(`{"resources": [{"name": "workerrollouts", "kind": "WorkerRollout", "namespaced": true}]}`))
	handle("GET "+group+"/workerrollouts", s.list)
	handle("GET "+group+rollouts, s.list)
	handle("GET "+group+rollouts+"/{name}", func(r *http.Request) string { return string(s.rollouts[r.PathValue("name")]) })
	handle("PATCH "+group+rollouts+"/{name}", s.patch)
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	s.url, s.kubeconfig = server.URL, writeKubeconfig(t, server.URL)
	return s
}

func writeKubeconfig(t *testing.T, url string) string {
	path := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `{current-context: shop, clusters: [{name: test, cluster: {server: %q}}], contexts: [
		{name: shop, context: {cluster: test, namespace: shop}}, {name: mail, context: {cluster: test, namespace: mail}}]}`, url), 0o600))
	return path
}

func (s *apiServer) list(*http.Request) string {
	var items []string
	for _, name := range slices.Sorted(maps.Keys(s.rollouts)) {
		items = append(items, string(s.rollouts[name]))
	}
	return `{"apiVersion": "neaptide.dev/v1alpha1", "kind": "WorkerRolloutList", "items": [` + strings.Join(items, ",") + "]}"
}

func (s *apiServer) patch(r *http.Request) string {
	name := r.PathValue("name")
	patch, err := io.ReadAll(r.Body)
	assert.NoError(s.t, err)
	s.patches = append(s.patches, string(patch))
	s.merge(name, string(patch))
	defer s.afterPatch(name)
	return string(s.rollouts[name])
}

// merge applies a merge patch that is written in YAML.
func (s *apiServer) merge(name, patch string) {
	text, err := yaml.YAMLToJSON([]byte(patch))
	assert.NoError(s.t, err)
	s.rollouts[name], err = jsonpatch.MergePatch(s.rollouts[name], text)
	assert.NoError(s.t, err)
}

// add stores a rollout whose target v2 is ramping, with more fields for its container.
func (s *apiServer) add(name, container string) {
	s.rollouts[name] = []byte("{}")
	s.merge(name, fmt.Sprintf(`{apiVersion: neaptide.dev/v1alpha1, kind: WorkerRollout,
		metadata: {namespace: shop, name: %s, generation: 1, resourceVersion: "7"},
		spec: {template: {spec: {containers: [{name: worker, %s}]}}},
		status: {observedGeneration: 1, targetBuildID: v2, currentBuildID: v1,
			conditions: [{type: Ready, status: "False", reason: Ramping, message: Build v2 ramps}],
			versions: [{buildID: v2, status: Ramping}, {buildID: v1, status: Current}]}}`, name, container))
}

func (s *apiServer) writeAnswer(name string, answer v1alpha1.ControlAnswer) {
	answer.At = metav1.NewMicroTime(time.Now())
	text, err := json.Marshal(answer)
	assert.NoError(s.t, err)
	s.merge(name, fmt.Sprintf("{status: {answers: [%s]}}", text))
}

func (s *apiServer) removeAnnotations(name string) { s.merge(name, "{metadata: {annotations: null}}") }

// answerWith has the controller answer the next request.
func (s *apiServer) answerWith(answer v1alpha1.ControlAnswer) {
	s.afterPatch = func(name string) {
		s.writeAnswer(name, answer)
		s.removeAnnotations(name)
	}
}

// run runs a command against this server.
func (s *apiServer) run(commandLine string) (stdout string, err error) {
	stdout, _, err = execute(s.t, "", append(strings.Fields("neaptide "+commandLine), "--kubeconfig="+s.kubeconfig)...)
	return stdout, err
}

// complete returns the completions for the word after a command line.
func (s *apiServer) complete(command string, args ...string) string {
	stdout, _, err := execute(s.t, "", slices.Concat([]string{"neaptide", "__complete", command, "--kubeconfig=" + s.kubeconfig}, args, []string{""})...)
	require.NoError(s.t, err)
	return stdout
}
