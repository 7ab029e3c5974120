package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// How long each state must last before it counts as work that cannot run. An ordinary wake stays within all of them.
const (
	diagnosisDelay = 10 * time.Second
	// faultPatience is for a cause that is known, and does not pass by itself.
	faultPatience = 20 * time.Second
	// kedaPatience covers KEDA's longest pollingInterval, in case a push is lost. hpaPatience covers four of the HPA's cycles.
	kedaPatience = 40 * time.Second
	hpaPatience  = time.Minute
	// slowPatience is for a new node, or a worker that is slow to start. startPatience is for a pod that shows no fault at all.
	slowPatience  = 2 * time.Minute
	startPatience = 5 * time.Minute
)

// NeedsDiagnosis reports whether a pool has lacked pods for long enough to ask why.
func NeedsDiagnosis(now time.Time, pool Pool) bool {
	scale, _ := pool.Scale.Get()
	waits := scale.BacklogAge >= diagnosisDelay
	lasts := func(since time.Time) bool { return !since.IsZero() && (waits || now.Sub(since) >= diagnosisDelay) }
	// A pod in a crash loop is ready for a moment after each start.
	return (lasts(pool.Since.Unscaled) && pool.Replicas == 0) || (lasts(pool.Since.Unready) && (pool.ReadyPods < pool.Replicas || waits))
}

// reportDegraded says which builds have work that cannot run. One that gets new workflows makes the rollout not Ready.
func (p *planner) reportDegraded() {
	report := &p.plan.Report
	var routed Cause
	for i := range report.Versions {
		status := &report.Versions[i]
		cause := p.whyWorkCannotRun(status.BuildID)
		if !cause.IsSet() {
			continue
		}
		status.Degraded = &v1alpha1.Trouble{Reason: string(cause.Reason), Message: Clip(cause.Message, 2*longestFinding)}
		report.Degraded = cmp.Or(report.Degraded, cause)
		// While the target ramps, its attempt tells of its pods, and of what will become of it.
		if p.Routing.Routes(status.BuildID) && (status.BuildID != p.Target || report.State == Ready) {
			routed = cmp.Or(routed, cause)
		}
		p.recheckIn(whileRamps)
	}
	if report.Degraded = cmp.Or(routed, report.Degraded); routed.IsSet() && report.State != Stalled && p.Deletion == "" {
		p.report(Progressing, routed)
	}
}

func (p *planner) whyWorkCannotRun(buildID string) (cause Cause) {
	b := p.build(buildID)
	if b == nil {
		return p.whyForeignWorkCannotRun(p.foreign(buildID))
	}
	for _, pool := range b.Pools {
		if cause = cmp.Or(cause, p.whyPoolCannotWork(b, pool)); len(pool.Diagnosis.Missing) > 0 {
			p.decision(b).LacksConfig = true
		}
	}
	if cause = cmp.Or(cause, p.whyQueueIsUnserved(b)); cause.IsSet() {
		cause.Message = "Build " + b.ID + " has work that cannot run. " + cause.Message
	}
	return cause
}

func (p *planner) whyPoolCannotWork(b *Build, pool Pool) Cause {
	scale, _ := pool.Scale.Get()
	routed := p.Routing.Routes(b.ID)
	switch {
	case !pool.HasDeployment:
		return Cause{}
	case routed && pool.Replicas == 0 && p.lasted(pool.Since.Blind, hpaPatience):
		return Because(v1alpha1.ReasonScalerFailing, "Nothing can wake Deployment %s: %s", pool.DeploymentName, scale.Blind)
	case scale.BacklogAge == 0 && scale.Reason != v1alpha1.PoolPinnedWorkflows && (!routed || max(scale.Pods, pool.Wants(b.Progress.IsCurrent)) == 0):
		return Cause{}
	}
	if cause := cmp.Or(p.whyNoPods(pool), p.whyNotScaled(b, pool)); cause.IsSet() {
		return cause
	}
	// A worker whose slots for activities are full stops polling for those, but not for workflow tasks.
	if i := slices.IndexFunc(scale.Queues, func(q Queue) bool { return b.serves(pool, q.Name) && q.unattended(slowPatience) }); i >= 0 && pool.ReadyPods > 0 && pool.Since.Unready.IsZero() {
		return Because(v1alpha1.ReasonWorkersNotPolling, "The pods of Deployment %s are ready, but none polls task queue %q. Read their logs", pool.DeploymentName, scale.Queues[i].Name)
	}
	return Cause{}
}

// whyNoPods names what keeps Kubernetes from running the pods that a Deployment asks for, or KEDA from asking for any.
func (p *planner) whyNoPods(pool Pool) Cause {
	scale, _ := pool.Scale.Get()
	since, name := cmp.Or(pool.Since.Unready, pool.Since.Unscaled), pool.DeploymentName
	waits := scale.BacklogAge >= faultPatience
	if since.IsZero() || (!waits && !p.lasted(since, faultPatience)) {
		return Cause{}
	}
	broken := slices.DeleteFunc(slices.Clone(pool.Diagnosis.Pods), func(pod Pod) bool { return !pod.ReadySince.IsZero() && !p.keepsCrashing(pod) })
	working := int32(len(pool.Diagnosis.Pods) - len(broken))
	// A pool that lacks some pods, and keeps up with its work, is not degraded.
	if p.recheckIn(whileRamps); !pool.Diagnosis.Taken || working >= max(pool.Replicas, 1) || (working >= pool.Scaling.MinCount && !waits) {
		return Cause{}
	}
	find := func(match func(Pod) bool) (Pod, bool) {
		if i := slices.IndexFunc(broken, match); i >= 0 {
			return broken[i], true
		}
		return Pod{}, false
	}
	if missing := pool.Diagnosis.Missing; len(missing) > 0 {
		return Because(v1alpha1.ReasonConfigMissing, "Deployment %s cannot start pods, as %s does not exist. Create it again", name, missing[0])
	}
	if pool.CreateError != "" && pool.LivePods < pool.Replicas {
		return Because(v1alpha1.ReasonPodsRefused, "Kubernetes refuses the pods of Deployment %s: %s", name, pool.CreateError)
	}
	if pod, ok := find(p.keepsCrashing); ok {
		return Because(v1alpha1.ReasonPodsCrashing, "The pods of Deployment %s keep crashing: %s", name, pod.Crash)
	}
	if pod, ok := find(func(pod Pod) bool { return pod.CannotStart }); ok {
		return Because(v1alpha1.ReasonPodsCannotStart, "The pods of Deployment %s cannot start: %s", name, pod.Problem)
	}
	if pod, ok := find(func(pod Pod) bool { return pod.Unschedulable && p.now.Sub(pod.StartedAt) >= slowPatience }); ok {
		return Because(v1alpha1.ReasonInsufficientCapacity, "The cluster has no room for the pods of Deployment %s: %s", name, pod.Problem)
	}
	if pod, ok := find(func(pod Pod) bool { return p.now.Sub(pod.StartedAt) >= startPatience }); ok {
		return Because(v1alpha1.ReasonPodsNotReady, "Pod %s has not been ready for over %s. Its events say why", pod.Name, startPatience)
	}
	if pool.Replicas > 0 && len(pool.Diagnosis.Pods) == 0 && p.lasted(since, slowPatience) {
		return Because(v1alpha1.ReasonPodsNotReady, "Deployment %s asks for pods, and has none. Check that it is not paused, and that Kubernetes' controllers run", name)
	}
	return Cause{}
}

func (p *planner) keepsCrashing(pod Pod) bool { return pod.Restarts >= 2 && p.justCrashed(pod) }

// whyNotScaled names what keeps a Deployment from asking for the pods that its work needs.
func (p *planner) whyNotScaled(b *Build, pool Pool) Cause {
	scale, _ := pool.Scale.Get()
	since, name, wants := pool.Since.Unscaled, pool.DeploymentName, pool.Wants(b.Progress.IsCurrent)
	waits := scale.BacklogAge >= faultPatience
	if since.IsZero() || (pool.Replicas > 0 && !waits) {
		return Cause{}
	}
	word := "Check that KEDA's operator and metrics server run, and can reach Neaptide"
	if pool.KEDAError != "" {
		word = "KEDA says: " + pool.KEDAError
	}
	// Before Kubernetes 1.35 the HPA ignores a difference of a tenth, and under maxScaleUp it is meant to lag.
	hpaLags := pool.Replicas > 0 && 10*int64(wants) > 11*int64(pool.Replicas) && pool.Scaling.MaxScaleUp == nil
	switch {
	case pool.NoGrowth != "" && (waits || p.lasted(since, faultPatience)):
		return Because(v1alpha1.ReasonScalingPaused, "ScaledObject %s is paused at %d pods. Remove its annotation %s", name, pool.Replicas, pool.NoGrowth)
	case pool.Replicas == 0 && p.lasted(since, kedaPatience):
		return Because(v1alpha1.ReasonKEDANotScaling, "KEDA does not wake Deployment %s. %s", name, word)
	case hpaLags && p.lasted(since, hpaPatience):
		return Because(v1alpha1.ReasonHPANotScaling, "The HPA leaves Deployment %s at %d pods, which is too few. %s", name, pool.Replicas, word)
	}
	return Cause{}
}

// lasted reports whether a state has held for some time, and asks for a pass when it will have.
func (p *planner) lasted(since time.Time, span time.Duration) bool {
	if since.IsZero() {
		return false
	}
	at := p.observed(since).Add(span)
	if p.now.Before(at) {
		p.recheckAt(at)
	}
	return !p.now.Before(at)
}
