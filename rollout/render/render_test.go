package render

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
	"github.com/neaptide-dev/neaptide/scaler/policy"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// gang is a target of three pods.
func gang() Pool {
	spec := poolOf("default", "example.com/orders:v2")
	spec.TaskQueues = []string{"jobs", "a,b"}
	spec.Scaling = &v1alpha1.Scaling{MinCount: 3, MaxReplicas: 10, TargetQueueSize: 7, TargetSlotUtilization: 60}
	spec.PodReplacement = &v1alpha1.PodReplacement{}
	return Pool{
		Rollout: &v1alpha1.WorkerRollout{
			ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "orders", UID: "rollout"},
			Spec:       v1alpha1.WorkerRolloutSpec{Temporal: v1alpha1.TemporalRef{Connection: "temporal", Namespace: "prod"}},
		},
		Connection: &v1alpha1.WorkerConnection{ObjectMeta: metav1.ObjectMeta{Name: "temporal"}, Spec: v1alpha1.WorkerConnectionSpec{Address: "temporal.example.com:7233"}},
		Scaler:     Scaler{Address: "neaptide.example.com:9090"},
		Revision:   &metav1.ObjectMeta{Name: "orders-1", UID: "revision"},
		BuildID:    "v2", Name: "orders-v2", Spec: spec,
		Decision: plan.PoolDecision{Target: true, Floor: 4, InitialReplicas: 4, Cooldown: time.Minute},
	}
}

func TestInjectedVariablesComeFirstAndWin(t *testing.T) {
	p := gang()
	p.BuildID = "$(HOME)$$"
	p.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TEMPORAL_ADDRESS", Value: "stale"}, {Name: "OWN", Value: "$(TEMPORAL_ADDRESS)"}}
	before := p.Spec.DeepCopy()
	require.Equal(t, []corev1.EnvVar{
		{Name: "TEMPORAL_ADDRESS", Value: "temporal.example.com:7233"},
		{Name: "TEMPORAL_NAMESPACE", Value: "prod"},
		{Name: "TEMPORAL_DEPLOYMENT_NAME", Value: "shop/orders"},
		{Name: "TEMPORAL_WORKER_BUILD_ID", Value: "$$(HOME)$$$$"},
		{Name: "OWN", Value: "$(TEMPORAL_ADDRESS)"},
	}, p.Deployment().Spec.Template.Spec.Containers[0].Env)
	require.Equal(t, *before, p.Spec, "the stored template stays as it is")
}

func TestPodsGetTheWorkersCredentialsOnly(t *testing.T) {
	p := gang()
	p.Connection.Spec.TLS = &v1alpha1.TLS{ClientCertSecretRef: &v1alpha1.SecretRef{Name: "cert"}, CASecretRef: &v1alpha1.SecretRef{Name: "ca"}}
	p.Connection.Spec.APIKeySecretRef = &v1alpha1.SecretKeyRef{SecretRef: v1alpha1.SecretRef{Name: "keys"}, Key: "worker"}
	p.Connection.Spec.Controller = &v1alpha1.ControllerCredentials{ClientCertSecretRef: &v1alpha1.SecretRef{Name: "admin-cert"}}
	pod := p.Deployment().Spec.Template.Spec
	env := pod.Containers[0].Env
	require.Subset(t, env, []corev1.EnvVar{
		{Name: "TEMPORAL_TLS", Value: "true"},
		{Name: "TEMPORAL_TLS_CLIENT_CERT_PATH", Value: "/etc/temporal/tls/tls.crt"},
		{Name: "TEMPORAL_TLS_CLIENT_KEY_PATH", Value: "/etc/temporal/tls/tls.key"},
		{Name: "TEMPORAL_TLS_SERVER_CA_CERT_PATH", Value: "/etc/temporal/tls-ca/ca.crt"},
	})
	require.Equal(t, "worker", env[len(env)-1].ValueFrom.SecretKeyRef.Key)
	require.Equal(t, "cert", pod.Volumes[0].Secret.SecretName)
	require.Equal(t, corev1.VolumeMount{Name: pod.Volumes[0].Name, MountPath: "/etc/temporal/tls"}, pod.Containers[0].VolumeMounts[0])
	require.NotContains(t, pod.String(), "admin-cert")
}

func TestDeploymentIsBornWholeAndSelectsOnlyItsOwnPods(t *testing.T) {
	d := gang().Deployment()
	require.EqualValues(t, 4, *d.Spec.Replicas)
	require.Equal(t, map[string]string{
		"neaptide.dev/rollout": "orders", "neaptide.dev/build-id": "v2", "neaptide.dev/pool": "default",
	}, d.Spec.Selector.MatchLabels)
	require.Subset(t, d.Spec.Template.Labels, d.Spec.Selector.MatchLabels)
	require.Len(t, d.OwnerReferences, 2, "the revision keeps it through a foreground deletion of the rollout")
}

func TestScaledObjectMakesAnExactGang(t *testing.T) {
	spec := gang().ScaledObject().Spec
	require.Equal(t, []int32{0, 4, 10}, []int32{*spec.IdleReplicaCount, *spec.MinReplicaCount, *spec.MaxReplicaCount})
	require.Nil(t, spec.Fallback)
	behavior := spec.Advanced.HorizontalPodAutoscalerConfig.Behavior
	require.Zero(t, *behavior.ScaleUp.StabilizationWindowSeconds)
	require.True(t, behavior.ScaleUp.Tolerance.IsZero() && behavior.ScaleDown.Tolerance.IsZero())

	require.Equal(t, "external-push", spec.Triggers[0].Type)
	require.Equal(t, "neaptide.example.com:9090", spec.Triggers[0].Metadata["scalerAddress"])
	parsed, err := trigger.Parse(spec.Triggers[0].Metadata)
	require.NoError(t, err)
	require.Equal(t, trigger.Trigger{
		Source: temporal.Source{Connection: "temporal", Namespace: "prod"}, DeploymentName: "shop/orders", BuildID: "v2",
		Settings: policy.Settings{
			AwaitTaskQueues: []string{"jobs", "a,b"}, TargetQueueSize: 7, TargetSlotUtilization: 60,
			MinCount: 3, Floor: 4, RolloutTarget: policy.TargetAlways, TargetTimeout: time.Hour,
		},
	}, parsed)
}

func TestCooldownSpansThreePolls(t *testing.T) {
	for _, seconds := range []int32{5, 8, 60, 86400} {
		p := gang()
		p.Decision.Cooldown = time.Duration(seconds) * time.Second
		spec := p.ScaledObject().Spec
		require.Positive(t, *spec.PollingInterval)
		require.LessOrEqual(t, 3**spec.PollingInterval, seconds)
	}
}

func TestCooldownIsHeldAndLeftToThePacer(t *testing.T) {
	so := gang().ScaledObject()
	require.Equal(t, v1alpha1.HeldCooldownSeconds, *so.Spec.CooldownPeriod)
	require.Equal(t, v1alpha1.HeldCooldownSeconds, *so.Spec.InitialCooldownPeriod)
	require.Equal(t, "1m0s", so.Annotations[v1alpha1.CooldownAnnotation])
}

func TestPoolsAndExtraTriggers(t *testing.T) {
	p := gang()
	p.Shared, p.Spec.Scaling.Triggers = true, []v1alpha1.Trigger{{Type: "cron"}}
	require.Equal(t, []string{"jobs", "a,b"}, p.Trigger().TaskQueues, "work wakes only its own pool")
	require.Len(t, p.ScaledObject().Spec.Triggers, 1)
	p.Decision.Triggers = p.Spec.Scaling.Triggers
	require.Equal(t, "cron", p.ScaledObject().Spec.Triggers[1].Type)
}

func TestTemplateChangesOnlyWhenItMust(t *testing.T) {
	for name, c := range map[string]struct {
		edit    func(*Pool)
		changes bool
	}{
		"the decision":     {func(p *Pool) { p.Decision = plan.PoolDecision{} }, false},
		"maxSurge":         {func(p *Pool) { p.Spec.PodReplacement.MaxSurge = new(intstr.FromInt32(2)) }, false},
		"deploymentLabels": {func(p *Pool) { p.Rollout.Spec.DeploymentLabels = map[string]string{"a": "b"} }, false},
		"the address":      {func(p *Pool) { p.Connection.Spec.Address = "other.example.com:7233" }, true},
		"the image":        {func(p *Pool) { p.Spec.Template.Spec.Containers[0].Image = "example.com/x" }, true},
	} {
		p := gang()
		c.edit(&p)
		require.Equal(t, c.changes, TemplateChanged(gang().Deployment(), p.Deployment()), name)
	}
}

func TestRolloutThatIsBeingDeletedOwnsNothing(t *testing.T) {
	p := gang()
	p.Rollout.DeletionTimestamp = new(metav1.Now())
	for _, o := range p.Objects() {
		require.Equal(t, []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ControllerRevision", Name: "orders-1", UID: "revision"}}, o.GetOwnerReferences())
	}
}

func TestMatchesAllowsDefaultsButNoOtherList(t *testing.T) {
	template := func(c corev1.Container) corev1.PodTemplateSpec {
		return corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{c}}}
	}
	asked := template(corev1.Container{Args: []string{"a", "b"}})
	for name, c := range map[string]struct {
		live             corev1.Container
		matches, carries bool
	}{
		"a default": {corev1.Container{Args: []string{"a", "b"}, ImagePullPolicy: corev1.PullAlways}, true, true},
		"appended":  {corev1.Container{Args: []string{"a", "b", "c"}}, false, true},
		"reordered": {corev1.Container{Args: []string{"b", "a"}}, false, true},
		"removed":   {corev1.Container{Args: []string{"a"}}, false, false},
	} {
		require.Equal(t, c.matches, Matches(template(c.live), asked), name)
		require.Equal(t, c.carries, Carries(template(c.live), asked), name)
	}
}

// The API server fills in either field from the other, so one that we did not apply would bring a removed account back.
func TestServiceAccountIsAppliedUnderBothItsNames(t *testing.T) {
	p := gang()
	p.Spec.Template.Spec.ServiceAccountName = "worker"
	require.Equal(t, "worker", p.Deployment().Spec.Template.Spec.DeprecatedServiceAccount)
}

func TestLimitsOnGrowthReachKEDAAndNoPod(t *testing.T) {
	p := gang()
	before := p.Deployment()
	p.Spec.Scaling.MaxScaleUp = &v1alpha1.ScaleUpLimit{Pods: 2, Period: v1alpha1.NewDuration(90500 * time.Millisecond)}
	p.Spec.Scaling.MaxTotalReplicas, p.Decision.Ceiling = 8, 5
	so := p.ScaledObject()
	require.EqualValues(t, 5, *so.Spec.MaxReplicaCount)
	require.Equal(t, []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: 2, PeriodSeconds: 91}},
		so.Spec.Advanced.HorizontalPodAutoscalerConfig.Behavior.ScaleUp.Policies)
	parsed, err := trigger.Parse(so.Spec.Triggers[0].Metadata)
	require.NoError(t, err)
	require.Equal(t, policy.Step{Pods: 2, Period: 90500 * time.Millisecond}, parsed.MaxScaleUp)
	require.Equal(t, before, p.Deployment())
}
