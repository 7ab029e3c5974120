package metrics

import (
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/neaptide-dev/neaptide/scaler"
)

// Prometheus gives the label "namespace" the scrape target's own, so ours has another name.
// task_queue is set only for a trigger that names no version.
var versionLabels = []string{"resource_namespace", "scaled_object", "worker_deployment", "build_id", "task_queue"}

func versionDesc(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, slices.Concat(versionLabels, more), nil)
}

var (
	wantedPods = versionDesc("neaptide_version_wanted_pods", "The number of pods that KEDA is told, and the reason. Absent while there is no answer.", "reason")
	heldPods   = versionDesc("neaptide_version_held_pods", "Pods that stay only because they are not known to be safe to stop. The sidecar or allowPacking frees them.")
	answered   = versionDesc("neaptide_version_answered", "1 if the scaler has an answer for the version, and 0 if KEDA gets an error.")
	backlog    = versionDesc("neaptide_version_backlog_tasks", "Tasks waiting for the version, on all of its queues.")
	backlogAge = versionDesc("neaptide_version_backlog_age_seconds", "How long the oldest of those tasks has waited.")
	sampleAge  = versionDesc("neaptide_version_sample_age_seconds", "Time since the version's backlog was last known.")
)

// Versions collects the scaler's view of each version.
type Versions struct{ Scaler *scaler.Scaler }

// Describe implements prometheus.Collector.
func (Versions) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{wantedPods, heldPods, answered, backlog, backlogAge, sampleAge} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (v Versions) Collect(out chan<- prometheus.Metric) {
	// Of a ScaledObject's several triggers on one version, the HPA follows the largest.
	largest := map[[5]string]*scaler.Report{}
	reports := v.Scaler.Reports(func(scaler.Request) bool { return true })
	for i := range reports {
		r := &reports[i]
		key := [5]string{r.Ref.Namespace, r.Ref.Name, r.Trigger.DeploymentName, r.Trigger.BuildID, strings.Join(r.Sample.TaskQueues, ",")}
		if other := largest[key]; other == nil || r.Decision.Pods > other.Decision.Pods {
			largest[key] = r
		}
	}
	for key, r := range largest {
		collectVersion(out, key[:], r)
	}
}

func collectVersion(g gauges, labels []string, r *scaler.Report) {
	g.flag(answered, r.Err == nil, labels...)
	if r.Err == nil {
		g.set(wantedPods, float64(r.Decision.Pods), append(slices.Clone(labels), string(r.Decision.Reason))...)
		g.set(heldPods, float64(r.Decision.Held), labels...)
	}
	seen := r.Sample.Seen.Backlogs
	if !seen.Began() {
		g.set(sampleAge, time.Since(r.Sample.WatchedSince).Seconds(), labels...)
		return
	}
	tasks, oldest := r.Sample.Backlog()
	g.set(backlog, float64(tasks), labels...)
	g.set(backlogAge, oldest.Seconds(), labels...)
	g.set(sampleAge, time.Since(seen.Until).Seconds(), labels...)
}
