package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// cluster is a fake API server with the objects of one pool.
type cluster struct {
	client.Client
	t       *testing.T
	pool    render.Pool
	answers Answers
	writes  int
	// webhook changes a Deployment after each of our writes.
	webhook func(*appsv1.Deployment)
	// beforePatch is what others do between our read and our patch.
	beforePatch func()
}

func newCluster(t *testing.T) *cluster {
	c := &cluster{t: t, answers: Answers{}, pool: render.Pool{
		Rollout: &v1alpha1.WorkerRollout{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders", UID: "rollout"},
			Spec:       v1alpha1.WorkerRolloutSpec{DeploymentLabels: map[string]string{"team": "shop"}},
		},
		Connection: &v1alpha1.WorkerConnection{Spec: v1alpha1.WorkerConnectionSpec{Address: "temporal.example.com:7233"}},
		Revision:   &metav1.ObjectMeta{Name: "orders-1", UID: "revision"},
		BuildID:    "v1", Name: "orders-v1", Decision: plan.PoolDecision{InitialReplicas: 3},
		Spec: v1alpha1.Pool{
			Name: v1alpha1.DefaultPool, Scaling: &v1alpha1.Scaling{MinCount: 1, MaxReplicas: 10}, PodReplacement: &v1alpha1.PodReplacement{},
			Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: "worker", Image: "example.com/orders:v1", Args: []string{"a", "b"}, Env: []corev1.EnvVar{{Name: "OWN", Value: "1"}},
			}}}},
		},
	}}
	c.Client = fake.NewClientBuilder().WithScheme(stored.NewScheme()).WithReturnManagedFields().WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, server client.WithWatch, o client.Object, options ...client.CreateOption) error {
			c.writes++
			o.SetUID(types.UID(fmt.Sprint("uid-", c.writes)))
			o.SetGeneration(1)
			return cmp.Or(server.Create(ctx, o, options...), c.admit(ctx, server, o))
		},
		Patch: func(ctx context.Context, server client.WithWatch, o client.Object, patch client.Patch, options ...client.PatchOption) error {
			c.writes++
			if c.beforePatch != nil {
				c.beforePatch()
			}
			return server.Patch(ctx, o, patch, options...)
		},
		Apply: func(ctx context.Context, server client.WithWatch, o runtime.ApplyConfiguration, options ...client.ApplyOption) error {
			c.writes++
			answer, _ := o.(client.Object)
			return cmp.Or(server.Apply(ctx, o, options...), c.admit(ctx, server, answer))
		},
	}).Build()
	return c
}

// admit runs the webhook, and puts its result into the server's answer.
func (c *cluster) admit(ctx context.Context, server client.Client, answer client.Object) error {
	if c.webhook == nil {
		return nil
	}
	d := c.deployment()
	c.webhook(d)
	if err := server.Update(ctx, d, client.FieldOwner(fieldManager)); err != nil {
		return err
	}
	text, err := json.Marshal(d)
	require.NoError(c.t, err)
	if u, ok := answer.(runtime.Unstructured); ok {
		content := u.UnstructuredContent()
		return json.Unmarshal(text, &content)
	}
	return json.Unmarshal(text, answer)
}

func (c *cluster) writer() Writer { return Writer{Client: c, Reader: c, Answers: c.answers} }

// apply applies an object, given what a cache would show of it.
func (c *cluster) apply(desired client.Object) Outcome {
	c.t.Helper()
	live := kindOf(desired).newObject()
	if err := c.Get(c.t.Context(), client.ObjectKeyFromObject(desired), live); apierrors.IsNotFound(err) {
		live = nil
	} else {
		TrimManagedFields(live)
	}
	outcome, err := c.writer().Apply(c.t.Context(), live, desired)
	require.NoError(c.t, err)
	return outcome
}

func (c *cluster) applyDeployment() Outcome { return c.apply(c.pool.Deployment()) }

func (c *cluster) applyScaledObject() Outcome {
	return c.apply(&stored.ScaledObject{ScaledObject: *c.pool.ScaledObject()})
}

func (c *cluster) requireAtRest(apply func() Outcome) {
	c.t.Helper()
	before := c.writes
	require.Equal(c.t, Routine, apply())
	require.Equal(c.t, before, c.writes, "it is written again")
}

func (c *cluster) create(manager string, o client.Object) {
	require.NoError(c.t, c.Create(c.t.Context(), o, client.FieldOwner(manager)))
}

func (c *cluster) deployment() *appsv1.Deployment { return get(c, &appsv1.Deployment{}) }

func (c *cluster) scaledObject() *stored.ScaledObject { return get(c, &stored.ScaledObject{}) }

func (c *cluster) container() *corev1.Container { return &c.pool.Spec.Template.Spec.Containers[0] }

func get[O client.Object](c *cluster, o O) O {
	require.NoError(c.t, c.Get(c.t.Context(), client.ObjectKey{Namespace: "shop", Name: c.pool.Name}, o))
	return o
}

func edit[O client.Object](c *cluster, manager string, o O, change func(O)) {
	change(o)
	require.NoError(c.t, c.Update(c.t.Context(), o, client.FieldOwner(manager)))
}
