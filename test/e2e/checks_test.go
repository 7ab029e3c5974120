//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
)

func withChecks(checks ...v1alpha1.Check) edit {
	return func(s *spec) { s.Rollout.Analysis.Checks = checks }
}

// startPrometheus scrapes a latency for each build that the map has.
func (w *world) startPrometheus(path string, latencies *sync.Map) v1alpha1.URL {
	exporter := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Type", "text/plain; version=0.0.4")
		for buildID, latency := range latencies.Range {
			fmt.Fprintf(out, "latency{build_id=%q} %v\n", buildID, latency)
		}
	}))
	w.Cleanup(exporter.Close)
	dir := w.TempDir()
	config := filepath.Join(dir, "prometheus.yaml")
	require.NoError(w, os.WriteFile(config, fmt.Appendf(nil,
		"scrape_configs: [{job_name: test, scrape_interval: 2s, static_configs: [{targets: [%q]}]}]", exporter.Listener.Addr()), 0o600))
	address, err := cluster.FreeAddress()
	require.NoError(w, err)
	process, err := cluster.StartProcess(w.Context(), cluster.Command{
		Path: path, Log: filepath.Join(w.LogDir, "prometheus.log"),
		Args: []string{"--config.file=" + config, "--storage.tsdb.path=" + dir, "--web.listen-address=" + address},
	})
	require.NoError(w, err)
	w.Cleanup(process.Kill)
	return v1alpha1.URL("http://" + address)
}

func TestPrometheusFailsOneBuildAndPassesAnother(t *testing.T) {
	path, err := exec.LookPath("prometheus")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("this needs prometheus on PATH")
	}
	require.NoError(t, err)
	w := newWorld(t, setup{minutes: 3})
	var latencies sync.Map
	check := v1alpha1.Check{Name: "latency", Max: "0.5", Prometheus: &v1alpha1.PrometheusCheck{
		Address: w.startPrometheus(path, &latencies), Query: "latency{build_id={{buildID}}}",
	}}
	w.deploy(image("v1"))
	v2 := w.apply(image("v2"), progressive(step(50, 1)), withChecks(check))
	w.awaitStep(v2, 50)
	w.await("the step to be held", func() error {
		return await.That(containsAll(w.ready().Message, "the query has no value"), "%s", w.ready().Message)
	})
	latencies.Store(v2, 0.9)
	assert.Contains(t, w.awaitStalled("CheckFailed"), "0.9 is above the max of 0.5")

	v3 := w.apply(image("v3"))
	latencies.Store(v3, 0.1)
	w.awaitLive(v3)
	assert.Len(t, w.events("StepPassed"), 1)
}

func TestHTTPCheckRollsBackAPromotedBuildOnlyOnAVerdict(t *testing.T) {
	w := newWorld(t, setup{minutes: 1})
	var status atomic.Int64
	status.Store(http.StatusServiceUnavailable)
	server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer t0ken", r.Header.Get("Authorization"))
		http.Error(out, "s3cret", int(status.Load()))
	}))
	defer server.Close()
	w.setSecret("key", secretData{"key": []byte("t0ken")})
	v1 := w.deploy(image("v1"))
	v2 := w.deploy(image("v2"), withChecks(v1alpha1.Check{Name: "smoke", HTTP: &v1alpha1.HTTPCheck{URL: v1alpha1.URL(server.URL)}, BearerTokenSecretRef: apiKeyRef("key")}))
	w.throughout(25*time.Second, "no verdict rolls nothing back", w.isCurrent(v2))
	assert.Contains(t, w.rollout().Status.Watch.Message, "status 503")

	status.Store(http.StatusUnprocessableEntity)
	assert.NotContains(t, w.awaitStalled("CheckFailed"), "s3cret")
	status.Store(http.StatusOK)
	w.await("the traffic to go back", w.isCurrent(v1))
}
