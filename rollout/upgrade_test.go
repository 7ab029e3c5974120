package rollout

import (
	"cmp"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/workload"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// restoreFirstRelease stores what release 858a0fa had in mid-ramp, and gives Temporal and the clock the state to match.
func (f *fixture) restoreFirstRelease() {
	text, err := os.ReadFile("revision/testdata/858a0fa.yaml")
	require.NoError(f.t, err)
	decoder := serializer.NewCodecFactory(f.cluster.Scheme()).UniversalDeserializer()
	for _, document := range strings.Split(string(text), "---\n")[1:] {
		decoded, _, err := decoder.Decode([]byte(document), nil, nil)
		require.NoError(f.t, err)
		o, _ := decoded.(client.Object)
		if rollout, ok := o.(*stored.WorkerRollout); ok {
			f.rollout = rollout.DeepCopy()
		}
		o.SetResourceVersion("")
		f.create(o)
	}
	status := f.rollout.Status
	f.create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: f.rollout.Namespace, UID: types.UID(path.Base(status.ManagerIdentity))}})
	f.temporal.Deployment = temporal.Deployment{Exists: true, Versions: map[string]temporal.Version{}, Routing: temporal.Routing{
		Current: status.CurrentBuildID, Ramping: status.RampingBuildID, Percent: float32(status.RampPercentage), Manager: status.ManagerIdentity,
	}}
	for _, v := range status.Versions {
		f.temporal.Versions[v.BuildID] = temporal.Version{Status: temporal.Status(v.Status), EverRouted: true}
	}
	time.Sleep(time.Until(status.Conditions[0].LastTransitionTime.Add(time.Minute)))
}

// withDefaults fills in a pod as an API server does after each write. The fake one does not.
func withDefaults(spec appsv1.DeploymentSpec) appsv1.DeploymentSpec {
	pod, c := &spec.Template.Spec, &spec.Template.Spec.Containers[0]
	pod.DNSPolicy, pod.RestartPolicy = cmp.Or(pod.DNSPolicy, corev1.DNSClusterFirst), cmp.Or(pod.RestartPolicy, corev1.RestartPolicyAlways)
	pod.SchedulerName, pod.SecurityContext = cmp.Or(pod.SchedulerName, corev1.DefaultSchedulerName), cmp.Or(pod.SecurityContext, &corev1.PodSecurityContext{})
	pod.TerminationGracePeriodSeconds = cmp.Or(pod.TerminationGracePeriodSeconds, new(int64(corev1.DefaultTerminationGracePeriodSeconds)))
	c.ImagePullPolicy = cmp.Or(c.ImagePullPolicy, corev1.PullIfNotPresent)
	c.TerminationMessagePath = cmp.Or(c.TerminationMessagePath, corev1.TerminationMessagePathDefault)
	c.TerminationMessagePolicy = cmp.Or(c.TerminationMessagePolicy, corev1.TerminationMessageReadFile)
	return spec
}

func TestUpgradeChangesNoBuildIDAndNoPod(t *testing.T) {
	withEmptyCluster(t, func(t *testing.T, f *fixture) {
		f.restoreFirstRelease()
		type build struct {
			id, revision string
			deployment   appsv1.DeploymentSpec
			trigger      trigger.Trigger
		}
		builds := func() (all []build) {
			for _, v := range f.rollout.Status.Versions {
				all = append(all, build{v.BuildID, f.revision(v.BuildID).Name, withDefaults(f.deployment(v.BuildID).Spec), f.trigger(v.BuildID)})
			}
			return all
		}
		before := builds()
		require.Len(t, before, 4)

		f.reconcile(2)
		require.Equal(t, before, builds())
		require.Empty(t, f.temporal.routes)
		require.EqualValues(t, 1, f.rollout.Status.Step.Number)
		for _, b := range before {
			require.Contains(t, workload.Find[*stored.ScaledObject](f.objects(b.id), "").Annotations, v1alpha1.CooldownAnnotation, "the pacer takes it up")
		}

		f.writes = nil
		f.reconcile(1)
		require.Empty(t, f.writes)
	})
}
