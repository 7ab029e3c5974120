package metrics

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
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
	backlog    = versionDesc("neaptide_version_backlog_tasks", "Tasks waiting for the pool, on the queues that its trigger counts.")
	backlogAge = versionDesc("neaptide_version_backlog_age_seconds", "How long the oldest of those tasks has waited.")
	pods       = versionDesc("neaptide_version_pods", "The pods that the pool has, less those that are terminating. Absent where they cannot be read.")
	podSeconds = versionDesc("neaptide_version_pod_seconds_total", "Those pods, added up over time.")
	asleep     = versionDesc("neaptide_version_asleep_seconds_total", "Time in which the pool had no pods.")
	sampleAge  = versionDesc("neaptide_version_sample_age_seconds", "Time since the version's backlog was last known.")
)

// Versions collects the scaler's view of each version.
type Versions struct{ Scaler *scaler.Scaler }

// Describe implements prometheus.Collector.
func (Versions) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{wantedPods, heldPods, answered, backlog, backlogAge, pods, podSeconds, asleep, sampleAge} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (v Versions) Collect(out chan<- prometheus.Metric) {
	byLabels := map[[5]string][]*scaler.Report{}
	reports := v.Scaler.Reports(func(scaler.Request) bool { return true })
	for i := range reports {
		r := &reports[i]
		key := [5]string{r.Ref.Namespace, r.Ref.Name, r.Trigger.DeploymentName, r.Trigger.BuildID, strings.Join(r.Sample.TaskQueues, ",")}
		byLabels[key] = append(byLabels[key], r)
	}
	for key, triggers := range byLabels {
		collectVersion(out, key[:], triggers)
	}
}

// backlogOf counts each queue once, however many of the triggers select it.
func backlogOf(triggers []*scaler.Report) (tasks int64, oldest time.Duration) {
	counted := map[temporal.QueueID]bool{}
	for _, r := range triggers {
		for _, q := range r.Trigger.SelectedQueues(r.Sample) {
			if !counted[q.QueueID] {
				counted[q.QueueID], tasks, oldest = true, tasks+q.Waiting(), max(oldest, q.BacklogAge)
			}
		}
	}
	return tasks, oldest
}

// collectVersion takes the triggers that one ScaledObject has on one version. The HPA follows the largest.
func collectVersion(s samples, labels []string, triggers []*scaler.Report) {
	r := slices.MaxFunc(triggers, func(a, b *scaler.Report) int { return cmp.Compare(a.Decision.Pods, b.Decision.Pods) })
	s.flag(answered, r.Err == nil, labels...)
	if r.Err == nil {
		s.set(wantedPods, float64(r.Decision.Pods), append(slices.Clone(labels), string(r.Decision.Reason))...)
		s.set(heldPods, float64(r.Decision.Held), labels...)
	}
	if pool := r.Sample.Pool; pool.State == evidence.PoolRead {
		s.set(pods, float64(len(pool.Pods)), labels...)
		s.count(podSeconds, r.Usage.PodTime.Seconds(), labels...)
		s.count(asleep, r.Usage.Asleep.Seconds(), labels...)
	}
	seen := r.Sample.Seen.Backlogs
	if !seen.Began() {
		s.set(sampleAge, time.Since(r.Sample.WatchedSince).Seconds(), labels...)
		return
	}
	tasks, oldest := backlogOf(triggers)
	s.set(backlog, float64(tasks), labels...)
	s.set(backlogAge, oldest.Seconds(), labels...)
	s.set(sampleAge, time.Since(seen.Until).Seconds(), labels...)
}
