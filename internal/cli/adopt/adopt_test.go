package adopt

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

func TestKillingAfterEachWriteGivesTheSameEnd(t *testing.T) {
	whole := newCluster(t)
	require.NoError(t, whole.adopt())
	want, writes := whole.dump(), whole.writes
	require.Equal(t, 15, writes)
	require.NoError(t, whole.adopt())
	require.Equal(t, writes, whole.writes, "a second run has nothing to do")

	for n := 1; n <= writes; n++ {
		c := newCluster(t)
		c.killAt = n
		require.ErrorIs(t, c.adopt(), errKilled)
		require.NoError(t, c.adopt(), "after write %d", n)
		require.Equal(t, want, c.dump(), "after write %d", n)
	}
}

func TestRevisionsHoldEachBuildAsItWas(t *testing.T) {
	c := newCluster(t)
	require.NoError(t, c.adopt())
	var list appsv1.ControllerRevisionList
	require.NoError(t, c.List(t.Context(), &list))
	slices.SortFunc(list.Items, func(a, b appsv1.ControllerRevision) int { return int(a.Revision - b.Revision) })
	draining, current, target := list.Items[0], list.Items[1], list.Items[2]

	const progress = "neaptide.dev/progress"
	require.JSONEq(t, `{"served": true, "replacedAt": "2026-02-28T23:00:00Z"}`, draining.Annotations[progress])
	require.JSONEq(t, `{"isCurrent": true}`, current.Annotations[progress])
	require.JSONEq(t, `{"attempt": {"startedAt": "2026-03-01T00:00:00Z", "passedPercent": 49, "gatedPercent": 50}, "custody": {"adopted": true}}`,
		target.Annotations[progress], "the ramp goes on from where it is")

	require.NotContains(t, string(current.Data.Raw), "dnsPolicy", "its manifest would map to it again")
	require.Contains(t, string(draining.Data.Raw), "--old")
	require.NotContains(t, string(draining.Data.Raw), "TEMPORAL_")
	require.NotContains(t, string(draining.Data.Raw), "temporal.io")

	var d appsv1.Deployment
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "orders-v2-cccc"}, &d))
	require.Equal(t, c.deployment("v2-cccc", 0).Spec, d.Spec)
	require.Len(t, d.OwnerReferences, 1)
	require.Equal(t, current.UID, d.OwnerReferences[0].UID)
}

func TestWithoutAStatusTheTargetIsTheBuildThatRunsTheSpec(t *testing.T) {
	c := newCluster(t)
	delete(c.worker.Object, "status")
	require.NoError(t, c.Update(t.Context(), c.worker))
	plan, err := NewPlan(t.Context(), c, Options{Worker: client.ObjectKeyFromObject(c.worker)})
	require.NoError(t, err)
	require.True(t, slices.ContainsFunc(plan.Steps, func(s Step) bool { return strings.Contains(s.Description, "v3-bbbb as its target") }))
}

func controller(replicas int32, watched string) *appsv1.Deployment {
	d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: "manager", Labels: map[string]string{"app.kubernetes.io/component": "manager"}}}
	d.Spec.Replicas = &replicas
	d.Spec.Template.Spec.Containers = []corev1.Container{{Env: []corev1.EnvVar{{Name: "CONTROLLER_IDENTITY"}, {Name: "WATCH_NAMESPACES", Value: watched}}}}
	return d
}

func lease(age time.Duration) *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: "system", Name: controllerLease}, Spec: coordinationv1.LeaseSpec{
		LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NewMicroTime(time.Now().Add(-age))),
	}}
}

func TestRefusalsWriteNothing(t *testing.T) {
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "shop", Name: name} }
	edited, hooked := newCluster(t), newCluster(t)
	require.NoError(t, unstructured.SetNestedField(edited.worker.Object, "other", "spec", "template", "spec", "serviceAccountName"))
	require.NoError(t, edited.Update(t.Context(), edited.worker))
	hooked.webhookErr = errors.New("failed calling webhook")

	for want, c := range map[string]*cluster{
		"scale deployment manager --replicas 0": newCluster(t, controller(2, "")),
		"still manages WorkerDeployment":        newCluster(t, controller(1, "mail, shop")),
		"holds Lease system/":                   newCluster(t, controller(0, ""), lease(0)),
		"no adoption made it":                   newCluster(t, &stored.WorkerRollout{WorkerRollout: v1alpha1.WorkerRollout{ObjectMeta: named("orders")}}),
		"the workers use temporal:7233":         newCluster(t, &stored.WorkerConnection{WorkerConnection: v1alpha1.WorkerConnection{ObjectMeta: named("temporal")}}),
		"do not run the spec":                   edited,
		"ValidatingWebhookConfiguration":        hooked,
	} {
		require.ErrorContains(t, c.adopt(), want)
		require.Zero(t, c.writes, want)
	}
}

func TestAControllerThatIsStoppedOrElsewhereIsNoObstacle(t *testing.T) {
	require.NoError(t, newCluster(t, controller(0, ""), lease(2*time.Hour)).adopt())
	require.NoError(t, newCluster(t, controller(2, "mail"), lease(0)).adopt())
}

func TestAPodTemplateThatCannotBeDecodedStopsOnlyItsOwnAdoption(t *testing.T) {
	for container, field := range map[string]string{
		`ports: [{containerPort: 80808080808}]`:         "ports[0].containerPort",
		`resources: {limits: {memory: "1e1.5"}}`:        "resources.limits.memory",
		`resources: {limits: {memory: "1e-999999999"}}`: "resources.limits.memory",
	} {
		other := controllersObject(t, strings.NewReplacer("name: orders", "name: other", "name: worker", "name: worker, "+container).Replace(workerManifest))
		other.SetUID("other")
		c := newCluster(t, other)
		_, err := NewPlan(t.Context(), c, Options{Worker: client.ObjectKeyFromObject(other)})
		require.ErrorContains(t, err, "spec.template.spec.containers[0]."+field)
		require.NoError(t, c.adopt())
	}
}

func TestAnUnreadableObjectMattersOnlyIfTheAdoptionNeedsItWhole(t *testing.T) {
	scaling := func(deployment string) *stored.ScaledObject {
		so := &stored.ScaledObject{}
		so.Namespace, so.Name, so.Spec.ScaleTargetRef = "shop", "by-hand", &kedav1alpha1.ScaleTarget{Name: deployment}
		return so
	}
	connection := &stored.WorkerConnection{}
	connection.Namespace, connection.Name = "shop", "temporal"
	for want, o := range map[string]client.Object{"ScaledObject shop/by-hand": scaling("orders-v3-bbbb"), "WorkerConnection shop/temporal": connection} {
		c := newCluster(t, o)
		c.unreadable = o.GetName()
		require.ErrorContains(t, c.adopt(), want+" cannot be read: spec.size")
		require.Zero(t, c.writes)
	}
	for _, name := range []string{"by-hand", "copy"} {
		c := newCluster(t, scaling("unrelated"))
		c.unreadable = name
		require.NoError(t, c.adopt(), name)
	}
}

func TestTheBackupHoldsAHandWrittenScaledObject(t *testing.T) {
	so := &stored.ScaledObject{}
	so.Namespace, so.Name, so.Spec.ScaleTargetRef = "shop", "by-hand", &kedav1alpha1.ScaleTarget{Name: "orders-v3-bbbb"}
	c := newCluster(t, so)
	require.NoError(t, c.adopt())
	var backup corev1.ConfigMap
	require.NoError(t, c.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "orders-before-neaptide"}, &backup))
	require.Contains(t, backup.Data["manifests"], `---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: by-hand
  namespace: shop
spec:
  scaleTargetRef:
    name: orders-v3-bbbb
`)
}
