package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// glosses put the reasons for a pool's pods into a newcomer's words.
var glosses = map[string]string{
	"RolloutTarget":     "kept up for its promotion",
	"RegisteringQueues": "it has queues still to poll",
	"Work":              "not yet known to be idle",
	"Cooldown":          "idle, and about to sleep",
	"Unknown":           "Temporal has not been read yet",
}

// timeline prints each change of the WorkerRollout's status, and each of its events.
type timeline struct {
	kube   client.Client
	screen *screen
	start  time.Time

	rollout v1alpha1.WorkerRollout // As last read.
	shown   map[string]string      // The latest text, by subject.
}

func newTimeline(kube client.Client, screen *screen) *timeline {
	return &timeline{kube: kube, screen: screen, start: time.Now(), shown: map[string]string{}}
}

func (t *timeline) note(look style, label, format string, args ...any) {
	t.screen.entry(time.Since(t.start), look, label, fmt.Sprintf(format, args...))
}

func (t *timeline) noteChange(subject string, look style, label, text string) {
	if t.shown[subject] != text {
		t.shown[subject] = text
		t.note(look, label, "%s", text)
	}
}

func (t *timeline) refresh(ctx context.Context) error {
	var rollout v1alpha1.WorkerRollout
	if err := t.kube.Get(ctx, client.ObjectKey{Namespace: namespace, Name: rolloutName}, &rollout); err != nil {
		return fmt.Errorf("read WorkerRollout: %w", err)
	}
	t.rollout = rollout
	if err := t.showEvents(ctx); err != nil {
		return err
	}
	t.showPods()
	if ready := t.ready(); ready.Status == metav1.ConditionFalse {
		t.noteChange("ready", yellow, "status", ready.Message)
	}
	return nil
}

func (t *timeline) showEvents(ctx context.Context) error {
	var events eventsv1.EventList
	if err := t.kube.List(ctx, &events, client.InNamespace(namespace), client.MatchingFields{"regarding.uid": string(t.rollout.UID)}); err != nil {
		return fmt.Errorf("list events: %w", err)
	}
	slices.SortFunc(events.Items, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	for _, event := range events.Items {
		look := plain
		if event.Type == corev1.EventTypeWarning {
			look = yellow
		}
		t.noteChange(event.Name, look, "event", event.Note)
	}
	return nil
}

func (t *timeline) showPods() {
	for _, version := range t.rollout.Status.Versions {
		for _, pool := range version.Pools {
			t.noteChange(pool.Deployment, cyan, "pods", describePool(version, pool))
		}
	}
}

func describePool(version v1alpha1.VersionStatus, pool v1alpha1.PoolStatus) string {
	pods := fmt.Sprintf("%d/%d ready", pool.ReadyReplicas, pool.Replicas)
	if pool.Replicas == 0 {
		pods = "no pods"
	}
	text := fmt.Sprintf("%s (%s): %s, %s", version.BuildID, version.Status, pods, pool.Reason)
	if gloss, ok := glosses[pool.Reason]; ok {
		text += ": " + gloss
	}
	return text
}

// ready returns the Ready condition, or the zero value if there is none for this spec.
func (t *timeline) ready() metav1.Condition {
	ready := meta.FindStatusCondition(t.rollout.Status.Conditions, v1alpha1.ConditionReady)
	if ready == nil || ready.ObservedGeneration != t.rollout.Generation {
		return metav1.Condition{}
	}
	return *ready
}

// pool returns the status of a build's only pool, or the zero value.
func (t *timeline) pool(buildID string) v1alpha1.PoolStatus {
	for _, version := range t.rollout.Status.Versions {
		if version.BuildID == buildID && len(version.Pools) > 0 {
			return version.Pools[0]
		}
	}
	return v1alpha1.PoolStatus{}
}

func (t *timeline) current() string { return t.rollout.Status.CurrentBuildID }
