package workload

import (
	"slices"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

func TestEditsToThePodAreUndone(t *testing.T) {
	for name, change := range map[string]func(*corev1.PodSpec){
		"another image":  func(p *corev1.PodSpec) { p.Containers[0].Image = "example.com/x" },
		"appended args":  func(p *corev1.PodSpec) { p.Containers[0].Args = []string{"a", "b", "c"} },
		"reordered args": func(p *corev1.PodSpec) { p.Containers[0].Args = []string{"b", "a"} },
		"removed args":   func(p *corev1.PodSpec) { p.Containers[0].Args = nil },
		"an appended variable": func(p *corev1.PodSpec) {
			p.Containers[0].Env = append(p.Containers[0].Env, corev1.EnvVar{Name: "X", Value: "1"})
		},
		"reordered variables": func(p *corev1.PodSpec) { slices.Reverse(p.Containers[0].Env) },
		"a nodeSelector":      func(p *corev1.PodSpec) { p.NodeSelector = map[string]string{"disk": "ssd"} },
		"a sidecar":           func(p *corev1.PodSpec) { p.Containers = append(p.Containers, corev1.Container{Name: "debug"}) },
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			c.applyDeployment()
			for range 2 { // After the create, and after an apply.
				edit(c, "kubectl", c.deployment(), func(d *appsv1.Deployment) { change(&d.Spec.Template.Spec) })
				require.True(t, c.answers.TemplateEdited(c.deployment(), c.pool.Deployment()))
				require.Equal(t, EditUndone, c.applyDeployment())
				require.Equal(t, c.pool.Deployment().Spec.Template, c.deployment().Spec.Template)
				require.False(t, c.answers.TemplateEdited(c.deployment(), c.pool.Deployment()))
				c.requireAtRest(c.applyDeployment)
			}
		})
	}
}

func TestAdditionToAScaledObjectIsUndone(t *testing.T) {
	c := newCluster(t)
	c.applyScaledObject()
	edit(c, "kubectl", c.scaledObject(), func(so *stored.ScaledObject) { so.Spec.Fallback = &kedav1alpha1.Fallback{Replicas: 2} })
	require.Equal(t, EditUndone, c.applyScaledObject())
	require.Nil(t, c.scaledObject().Spec.Fallback)
	c.requireAtRest(c.applyScaledObject)
}

func TestRestartByKubectlStays(t *testing.T) {
	restarted := map[string]string{"kubectl.kubernetes.io/restartedAt": "noon"}
	c := newCluster(t)
	c.applyDeployment()
	edit(c, "kubectl-rollout", c.deployment(), func(d *appsv1.Deployment) { d.Spec.Template.Annotations = restarted })
	require.False(t, c.answers.TemplateEdited(c.deployment(), c.pool.Deployment()))
	c.requireAtRest(c.applyDeployment)

	c.container().Image = "example.com/orders:patched"
	c.applyDeployment()
	require.Equal(t, restarted, c.deployment().Spec.Template.Annotations)
}

func TestInheritedTemplateIsKeptUntilOursChanges(t *testing.T) {
	addVariable := func(d *appsv1.Deployment) {
		worker := &d.Spec.Template.Spec.Containers[0]
		worker.Env = append(worker.Env, corev1.EnvVar{Name: "THEIRS", Value: "1"})
	}
	for name, inherit := range map[string]func(*cluster){
		"adopted": func(c *cluster) {
			d := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: c.pool.Name}, Spec: c.pool.Deployment().Spec}
			addVariable(d)
			c.create("temporal-worker-controller", d)
			edit(c, fieldManager, d, c.pool.Adopt)
		},
		"the first release let an addition stand": func(c *cluster) {
			c.create(fieldManager, c.pool.Deployment())
			edit(c, "kubectl", c.deployment(), addVariable)
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCluster(t)
			inherit(c)
			inherited := c.deployment().Spec.Template
			for _, team := range []string{"a", "b"} {
				require.False(t, c.answers.TemplateEdited(c.deployment(), c.pool.Deployment()))
				c.pool.Rollout.Spec.DeploymentLabels["team"] = team
				require.Equal(t, Routine, c.applyDeployment())
				require.Equal(t, inherited, c.deployment().Spec.Template)
				c.requireAtRest(c.applyDeployment)
			}

			c.pool.Connection.Spec.Address = "other.example.com:7233"
			require.Equal(t, Routine, c.applyDeployment())
			require.Equal(t, c.pool.Deployment().Spec.Template, c.deployment().Spec.Template)
			c.requireAtRest(c.applyDeployment)

			edit(c, "kubectl", c.deployment(), addVariable)
			require.Equal(t, EditUndone, c.applyDeployment())
		})
	}
}

func TestWebhooksChangeCausesNoEndlessApplies(t *testing.T) {
	c := newCluster(t)
	c.webhook = func(d *appsv1.Deployment) { d.Spec.Template.Spec.Containers[0].Image = "mirror.example.com/orders:v1" }
	c.applyDeployment()
	c.requireAtRest(c.applyDeployment)

	c.answers = Answers{}
	require.Equal(t, Routine, c.applyDeployment(), "a new process applies once, and blames nobody")
	c.requireAtRest(c.applyDeployment)
	require.False(t, c.answers.TemplateEdited(c.deployment(), c.pool.Deployment()))
}
