package rollout

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/rollout/revision"
)

func configMap(name, color string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: named(name), Data: map[string]string{"color": color}}
}

func secret(name, token string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(name), Data: map[string][]byte{"token": []byte(token)}}
}

// usesConfig makes the worker read ConfigMap app and Secret key, under the default build ID.
func usesConfig(s *v1alpha1.WorkerRolloutSpec) {
	s.UnsafeBuildID, s.Rollout.Strategy, s.Rollout.Steps = "", v1alpha1.AllAtOnce, nil
	s.Template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{
		{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "app"}}},
		{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "key"}}},
	}
}

// settle returns the target once the config has stood still.
func (f *fixture) settle() string {
	f.reconcile(1)
	time.Sleep(15 * time.Second)
	f.reconcile(2)
	return f.rollout.Status.TargetBuildID
}

// withConfig has a Current build that reads the color red.
func withConfig(t *testing.T, edit func(*v1alpha1.WorkerRolloutSpec), test func(t *testing.T, f *fixture, red string)) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.create(configMap("app", "red"), secret("key", "hunter2"))
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) { usesConfig(s); edit(s) })
		red := f.settle()
		f.startWorkers(red)
		f.reconcile(5)
		require.Equal(t, red, f.temporal.Routing.Current)
		test(t, f, red)
	})
}

func asItIs(*v1alpha1.WorkerRolloutSpec) {}

// reads returns what a pod of the build would read if it started now.
func (f *fixture) reads(buildID string) string {
	f.t.Helper()
	from, m, s := f.deployment(buildID).Spec.Template.Spec.Containers[0].EnvFrom, &corev1.ConfigMap{}, &corev1.Secret{}
	require.NoError(f.t, f.cluster.Get(f.t.Context(), client.ObjectKey{Namespace: "shop", Name: from[0].ConfigMapRef.Name}, m))
	require.NoError(f.t, f.cluster.Get(f.t.Context(), client.ObjectKey{Namespace: "shop", Name: from[1].SecretRef.Name}, s))
	return m.Data["color"] + " " + string(s.Data["token"])
}

func (f *fixture) copies() []corev1.ConfigMap {
	var list corev1.ConfigMapList
	require.NoError(f.t, f.cluster.List(f.t.Context(), &list, client.HasLabels{v1alpha1.BuildIDLabel}))
	return list.Items
}

func TestEditedConfigMapMakesABuildAndTheOldOneKeepsItsOwn(t *testing.T) {
	withConfig(t, asItIs, func(t *testing.T, f *fixture, red string) {
		f.update(configMap("app", "blue"))
		f.reconcile(1)
		require.Equal(t, v1alpha1.ReasonConfigSettling, f.reason())
		blue := f.settle()
		f.update(secret("key", "rotated"))
		require.Equal(t, blue, f.settle(), "a Secret is shared")
		require.Equal(t, []string{"red rotated", "blue rotated"}, []string{f.reads(red), f.reads(blue)})

		f.update(configMap("app", "red"))
		f.reconcile(1)
		require.Equal(t, red, f.rollout.Status.TargetBuildID, "going back needs no wait")
		f.delete(configMap("app", ""))
		require.Equal(t, red, f.settle())
		require.Equal(t, v1alpha1.ReasonLive, f.reason())

		f.writes = nil
		f.restart()
		f.reconcile(2)
		require.NotContains(t, f.writes, "ConfigMap "+red)
	})
}

func TestImageAndConfigOfOneReleaseMakeOneBuild(t *testing.T) {
	image := func(f *fixture) {
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Template.Spec.Containers[0].Image = "example.com/orders:v2" })
	}
	config := func(f *fixture) { f.update(configMap("app", "blue")) }
	for _, order := range [][]func(*fixture){{image, config}, {config, image}} {
		withConfig(t, asItIs, func(t *testing.T, f *fixture, _ string) {
			before := len(f.rollout.Status.History)
			for _, change := range order {
				change(f)
				f.reconcile(10)
			}
			require.Equal(t, "blue hunter2", f.reads(f.settle()))
			require.Len(t, f.rollout.Status.History, before+1)
		})
	}
}

func TestMissingConfigMapIsAWaitThatNamesIt(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.edit(usesConfig)
		require.Equal(t, "v1", f.settle())
		require.Equal(t, v1alpha1.ReasonConfigMissing, f.reason())
		require.Contains(t, f.ready().Message, "ConfigMap app")
		f.create(configMap("app", "red"))
		require.NotEqual(t, "v1", f.settle())
	})
}

func TestOptionalConfigMapThatAppearsMakesABuild(t *testing.T) {
	withLiveRollout(t, func(t *testing.T, f *fixture) {
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) {
			usesConfig(s)
			s.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Optional = new(true)
		})
		without := f.settle()
		require.NotEqual(t, "app", f.deployment(without).Spec.Template.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name)
		f.create(configMap("app", "red"))
		require.NotEqual(t, without, f.settle())
	})
}

func TestLiveConfigMapsAndTrustBundlesStayShared(t *testing.T) {
	withConfig(t, func(s *v1alpha1.WorkerRolloutSpec) { s.Config.Live = []string{"a*"} }, func(t *testing.T, f *fixture, red string) {
		f.update(configMap("app", "blue"))
		require.Equal(t, red, f.settle())
		require.Equal(t, "blue hunter2", f.reads(red))

		bundle := configMap("app", "rotated")
		bundle.Labels = map[string]string{"trust.cert-manager.io/bundle": "app"}
		f.update(bundle)
		f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Config.Live = nil })
		require.Equal(t, red, f.settle())
		require.Empty(t, f.copies())
	})
}

func TestFrozenSecretBelongsToItsBuildAndShowsNowhere(t *testing.T) {
	frozen := func(s *v1alpha1.WorkerRolloutSpec) { s.Config.FrozenSecrets = []string{"key"} }
	var ids []string
	for range 2 {
		withConfig(t, frozen, func(t *testing.T, f *fixture, red string) {
			ids = append(ids, red)
			require.NotRegexp(t, "hunter2|aHVudGVyMg", f.revision(red).String()+string(f.revision(red).Data.Raw)+f.deployment(red).String())
			relabelled := secret("key", "hunter2")
			relabelled.Labels = map[string]string{"team": "shop"}
			f.update(relabelled)
			require.Equal(t, red, f.settle())

			f.update(configMap("app", "blue"))
			require.Equal(t, "blue hunter2", f.reads(f.settle()))
			f.update(secret("key", "rotated"))
			require.Equal(t, []string{"blue rotated", "red hunter2"}, []string{f.reads(f.settle()), f.reads(red)})
		})
	}
	require.NotEqual(t, ids[0], ids[1], "the ID is no hash of the contents")
}

func TestCopiesGoWithTheirBuildAndOutliveItsRevision(t *testing.T) {
	withConfig(t, asItIs, func(t *testing.T, f *fixture, red string) {
		f.update(configMap("app", "blue"))
		f.startWorkers(f.settle())
		f.reconcile(5)
		template := f.deployment(red).Spec.Template
		f.delete(f.revision(red))
		f.reconcile(2)
		require.Equal(t, template, f.deployment(red).Spec.Template)
		for _, c := range f.copies() {
			require.Equal(t, f.revision(c.Annotations[v1alpha1.BuildIDAnnotation]).UID, c.OwnerReferences[0].UID)
		}

		asleep := f.deployment(red)
		asleep.Spec.Replicas = new(int32(0))
		f.update(asleep)
		f.temporal.Versions[red] = temporal.Version{Status: temporal.Drained, EverRouted: true, DrainedAt: time.Now()}
		f.reconcile(5)
		require.Len(t, f.copies(), 1)
		require.Equal(t, "blue", f.copies()[0].Data["color"])
	})
}

func TestConfigUnderAFixedBuildIDIsReplacedInPlace(t *testing.T) {
	withConfig(t, func(s *v1alpha1.WorkerRolloutSpec) { s.UnsafeBuildID = "fixed" }, func(t *testing.T, f *fixture, _ string) {
		f.update(configMap("app", "blue"))
		require.Equal(t, "blue hunter2", f.reads(f.settle()))
		require.Len(t, f.copies(), 1)
	})
}

func TestNoPodStartsBeforeItsCopyExists(t *testing.T) {
	withConfig(t, asItIs, func(t *testing.T, f *fixture, _ string) {
		f.refuses = func(write string) bool { return len(write) > 10 && write[:10] == "ConfigMap " }
		f.update(configMap("app", "blue"))
		blue := f.settle()
		require.Nil(t, f.deployment(blue))
		require.Contains(t, f.ready().Message, "copy ConfigMap app")
		f.refuse()
		f.reconcile(1)
		require.Equal(t, "blue hunter2", f.reads(blue))
	})
}

func TestBuildFromBeforeCopiesKeepsItsIDAndPods(t *testing.T) {
	withNewRollout(t, func(t *testing.T, f *fixture) {
		f.edit(usesConfig)
		pools := f.rollout.Spec.ResolvedPools()
		id := render.BuildID(pools)
		f.create(configMap("app", "red"), secret("key", "hunter2"), revision.New(&f.rollout.WorkerRollout, id, pools, 1, plan.Progress{}))
		require.Equal(t, id, f.settle())
		f.update(configMap("app", "blue"))
		require.Equal(t, id, f.settle())
		require.Equal(t, "blue hunter2", f.reads(id))
	})
}

func TestRolloutThatNeverReachedTemporalCanBeCorrectedOrDeleted(t *testing.T) {
	revisions := func(f *fixture) int {
		var list appsv1.ControllerRevisionList
		require.NoError(f.t, f.cluster.List(f.t.Context(), &list))
		return len(list.Items)
	}
	for name, end := range map[string]func(*testing.T, *fixture){
		"corrected": func(t *testing.T, f *fixture) {
			f.temporal.readErr = nil
			f.edit(func(s *v1alpha1.WorkerRolloutSpec) { s.Temporal.Namespace = "right" })
			f.reconcile(2)
			require.Equal(t, v1alpha1.ReasonLive, f.reason())
			require.Equal(t, 1, revisions(f))
		},
		"deleted": func(t *testing.T, f *fixture) {
			f.delete(f.rollout)
			f.reconcile(1)
			require.Error(t, f.cluster.Get(t.Context(), client.ObjectKeyFromObject(f.rollout), f.rollout))
			require.Zero(t, revisions(f))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withNewRollout(t, func(t *testing.T, f *fixture) {
				f.temporal.readErr = temporal.Errorf(temporal.NamespaceNotFound, "no such namespace")
				f.reconcile(2)
				end(t, f)
			})
		})
	}
}
