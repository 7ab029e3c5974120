package adopt

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/twc"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const (
	workerManifest = `{kind: WorkerDeployment, metadata: {name: orders, finalizers: [temporal.io/delete-protection]},
  spec: {
    workerOptions: {connectionRef: {name: temporal}, temporalNamespace: default},
    rollout: {strategy: Progressive, steps: [{rampPercentage: 10, pauseDuration: 1m}, {rampPercentage: 50, pauseDuration: 1m}]},
    template: {spec: {containers: [{name: worker, image: "orders:v3"}]}}},
  status: {
    targetVersion: {buildID: v3-bbbb, status: Ramping, rampPercentage: 50},
    currentVersion: {buildID: v2-cccc, status: Current},
    deprecatedVersions: [{buildID: v1-dddd, status: Draining}]}}`
	connectionManifest = `{kind: Connection, metadata: {name: temporal, finalizers: [temporal.io/delete-protection]}, spec: {hostPort: "temporal:7233"}}`
	templateManifest   = `{kind: WorkerResourceTemplate, metadata: {name: scaler},
  spec: {workerDeploymentRef: {name: orders}, template: {kind: ScaledObject, spec: {maxReplicaCount: 7}}}}`
)

var errKilled = errors.New("killed")

// cluster holds a worker in mid-ramp whose controller has stopped. The
// end-to-end suite runs the same adoption against a real API server.
type cluster struct {
	client.Client
	t      *testing.T
	worker *unstructured.Unstructured
	// The process dies just after write number killAt, which lands.
	writes, killAt int
	webhookErr     error
	// unreadable names an object of which a field cannot be decoded.
	unreadable string
}

func controllersObject(t *testing.T, manifest string) *unstructured.Unstructured {
	o := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &o.Object))
	o.SetAPIVersion(twc.GroupVersion.String())
	o.SetNamespace("shop")
	o.SetUID(types.UID(o.GetKind()))
	return o
}

func ownedBy(owner *unstructured.Unstructured, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}}
}

// deployment is a build as the controller and the API server leave it.
func (c *cluster) deployment(buildID string, age time.Duration, args ...string) *appsv1.Deployment {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "worker", Image: "orders:" + buildID[:2], Args: args}}}}
	text, err := json.Marshal(template)
	require.NoError(c.t, err)
	template.Labels = map[string]string{workerLabel: "orders", buildIDLabel: buildID}
	template.Annotations = map[string]string{templateHashAnnotation: fmt.Sprintf("%x", sha256.Sum256(text))}
	template.Spec.DNSPolicy = corev1.DNSClusterFirst
	template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TEMPORAL_ADDRESS", Value: "old:7233"}, {Name: "TEMPORAL_API_KEY", Value: "old"}}
	d := &appsv1.Deployment{ObjectMeta: ownedBy(c.worker, "orders-"+buildID), Spec: appsv1.DeploymentSpec{
		Template: template, Selector: &metav1.LabelSelector{MatchLabels: template.Labels},
	}}
	d.Labels, d.CreationTimestamp = template.Labels, metav1.NewTime(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).Add(-age))
	return d
}

func newCluster(t *testing.T, objects ...client.Object) *cluster {
	c := &cluster{t: t, worker: controllersObject(t, workerManifest)}
	template := controllersObject(t, templateManifest)
	c.Client = fake.NewClientBuilder().WithScheme(stored.NewScheme()).WithInterceptorFuncs(c.interceptors()).
		WithIndex(&coordinationv1.Lease{}, "metadata.name", func(o client.Object) []string { return []string{o.GetName()} }).
		WithObjects(c.worker, template, controllersObject(t, connectionManifest),
			c.deployment("v1-dddd", 2*time.Hour, "--old"), c.deployment("v2-cccc", time.Hour), c.deployment("v3-bbbb", 0),
			&stored.ScaledObject{ScaledObject: kedav1alpha1.ScaledObject{ObjectMeta: ownedBy(template, "copy"), Spec: kedav1alpha1.ScaledObjectSpec{
				ScaleTargetRef: &kedav1alpha1.ScaleTarget{Name: "orders-v2-cccc"}, Advanced: &kedav1alpha1.AdvancedConfig{RestoreToOriginalReplicaCount: true},
			}}}).
		WithObjects(objects...).Build()
	return c
}

func (c *cluster) interceptors() interceptor.Funcs {
	wrote := func(err error) error {
		if c.writes++; c.writes == c.killAt {
			return errKilled
		}
		return err
	}
	return interceptor.Funcs{
		Get: func(ctx context.Context, inner client.WithWatch, key client.ObjectKey, o client.Object, options ...client.GetOption) error {
			return cmp.Or(inner.Get(ctx, key, o, options...), c.markUnreadable(o))
		},
		List: func(ctx context.Context, inner client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
			return cmp.Or(inner.List(ctx, list, options...), meta.EachListItem(list, c.markUnreadable))
		},
		Create: func(ctx context.Context, inner client.WithWatch, o client.Object, options ...client.CreateOption) error {
			if slices.Contains(options, client.CreateOption(client.DryRunAll)) {
				return nil
			}
			o.SetUID(types.UID(o.GetName()))
			if r, ok := o.(*stored.WorkerRollout); ok {
				r.Status.Versions = []v1alpha1.VersionStatus{{}} // Neaptide takes it up at once.
			}
			return wrote(inner.Create(ctx, o, options...))
		},
		Patch: func(ctx context.Context, inner client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			if len(options) > 0 {
				return nil
			}
			return wrote(inner.Patch(ctx, o, patch))
		},
		Delete: func(ctx context.Context, inner client.WithWatch, o client.Object, options ...client.DeleteOption) error {
			if slices.Contains(options, client.DeleteOption(client.DryRunAll)) {
				return c.webhookErr
			}
			return wrote(inner.Delete(ctx, o, options...))
		},
	}
}

// markUnreadable stands in for a bad field, which the fake client cannot store.
func (c *cluster) markUnreadable(o runtime.Object) error {
	mark := func(name string, unreadable *error) {
		if name == c.unreadable {
			*unreadable = errors.New("spec.size is 1e1.5")
		}
	}
	switch o := o.(type) {
	case *stored.ScaledObject:
		mark(o.Name, &o.Unreadable)
	case *stored.WorkerConnection:
		mark(o.Name, &o.Unreadable)
	}
	return nil
}

func (c *cluster) adopt() error {
	plan, err := NewPlan(c.t.Context(), c, Options{Worker: client.ObjectKeyFromObject(c.worker), Timeout: time.Minute})
	if err != nil {
		return err
	}
	return plan.Run(c.t.Context(), func(Step) {})
}

// dump returns every object, without its resourceVersion.
func (c *cluster) dump() string {
	lists := []client.ObjectList{
		&appsv1.DeploymentList{}, &appsv1.ControllerRevisionList{}, &corev1.ConfigMapList{}, &stored.ScaledObjectList{},
		&stored.WorkerRolloutList{}, &stored.WorkerConnectionList{},
	}
	for _, kind := range []string{twc.KindWorker, twc.KindConnection, twc.KindTemplate} {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(twc.GroupVersion.WithKind(kind + "List"))
		lists = append(lists, list)
	}
	var objects []runtime.Object
	for _, list := range lists {
		require.NoError(c.t, c.List(c.t.Context(), list))
		require.NoError(c.t, meta.EachListItem(list, func(o runtime.Object) error {
			objects = append(objects, o)
			return meta.NewAccessor().SetResourceVersion(o, "")
		}))
	}
	text, err := yaml.Marshal(objects)
	require.NoError(c.t, err)
	return string(text)
}
