// Package contract holds tests that run on package model and on the real programs alike, so that the two cannot drift apart.
package contract

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/connection"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/test/rig"
	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// Timings are those that Temporal must have. They keep every trap, and take seconds.
var Timings = model.Timings{StatsCache: 5 * time.Second, LongPoll: 8 * time.Second, PollerLife: 25 * time.Second, DrainageCheck: 8 * time.Second}

// Cases are the tests, by name.
var Cases = map[string]func(Rig){
	"backlog": backlog, "lingering": lingering, "routing": routing, "drainage": drainage, "records": records, "stuck": stuck,
	"gang": gang, "errors": scalerErrors, "store": store, "orphans": orphans, "apply": apply, "forced": forced, "steps": steps,
	"unversioned": unversioned, "activity": versionedActivity, "share": unversionedShare, "full": full, "hidden": hidden, "limit": rateLimit,
	"retries": retries, "overrides": overrides,
}

// Rig is one test's part of a model, or of the real programs.
type Rig struct {
	*testing.T
	// Kube has the scheme of package stored.
	Kube     client.Client
	Temporal interface {
		scaler.Temporal
		connection.Temporal
	}
	// Namespace is that of both Kubernetes and Temporal.
	Namespace, DeploymentName      string
	TemporalAddress, ScalerAddress string
	// Answer sets what the scaler tells KEDA.
	Answer func(pods int32, err error)
	// Start starts a workflow, and returns a way to signal it.
	Start func(model.Workflow) (signal func())
	// SpoilSummary leaves the deployment's summary of a drained version as a crash of Temporal can.
	SpoilSummary func(buildID string)
	// Pause lets about a second pass.
	Pause func()
}

const patience = 200 * time.Second

func (r Rig) await(what string, check func() bool) {
	r.Helper()
	for end := time.Now().Add(patience); !check(); r.Pause() {
		require.True(r, time.Now().Before(end), "waited for %s", what)
	}
}

func (r Rig) throughout(span time.Duration, what string, check func() bool) {
	r.Helper()
	for end := time.Now().Add(span); time.Now().Before(end); r.Pause() {
		require.True(r, check(), what)
	}
}

// worker returns a Deployment of the example worker, with the build's name.
func (r Rig) worker(buildID string, replicas int32, args ...string) *appsv1.Deployment {
	version := rig.Version{Address: r.TemporalAddress, TemporalNamespace: r.Namespace, DeploymentName: r.DeploymentName, BuildID: buildID}
	d := rig.Deployment(r.Namespace, buildID, version, args...)
	d.Spec.Replicas = &replicas
	return d
}

func (r Rig) run(buildID string, replicas int32, args ...string) {
	require.NoError(r, r.Kube.Create(r.Context(), r.worker(buildID, replicas, args...)))
}

func (r Rig) key(name string) client.ObjectKey {
	return client.ObjectKey{Namespace: r.Namespace, Name: name}
}

func edit[O client.Object](r Rig, name string, o O, change func(O)) {
	require.NoError(r, r.Kube.Get(r.Context(), r.key(name), o))
	before, _ := o.DeepCopyObject().(client.Object)
	change(o)
	require.NoError(r, r.Kube.Patch(r.Context(), o, client.MergeFrom(before)))
}

func (r Rig) pods(buildID string) []corev1.Pod {
	var list corev1.PodList
	require.NoError(r, r.Kube.List(r.Context(), &list, client.InNamespace(r.Namespace), client.MatchingLabels{"app": buildID}))
	return list.Items
}

func (r Rig) deployment(buildID string) *appsv1.Deployment {
	d := &appsv1.Deployment{}
	require.NoError(r, r.Kube.Get(r.Context(), r.key(buildID), d))
	return d
}

// scale returns once the pods are as many.
func (r Rig) scale(buildID string, replicas int32) {
	edit(r, buildID, &appsv1.Deployment{}, func(d *appsv1.Deployment) { d.Spec.Replicas = &replicas })
	r.await("the pods", func() bool { return len(r.pods(buildID)) == int(replicas) })
}
