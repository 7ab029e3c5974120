package render

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// withSidecar has every kind of credential.
func withSidecar() Pool {
	p := gang()
	p.Rollout.Spec.Sidecar = &v1alpha1.Sidecar{Enabled: true, DrainTimeout: v1alpha1.NewDuration(90500 * time.Millisecond)}
	p.Sidecar = NewSidecar(&p.Rollout.Spec, SidecarImage{Name: "example.com/neaptide:1", PullPolicy: corev1.PullAlways, PullSecrets: []string{"ours", "shared"}})
	p.Connection.Spec.TLS = &v1alpha1.TLS{ServerName: "$(NAME)", ClientCertSecretRef: &v1alpha1.SecretRef{Name: "cert"}, CASecretRef: &v1alpha1.SecretRef{Name: "ca"}}
	p.Connection.Spec.APIKeySecretRef = &v1alpha1.SecretKeyRef{SecretRef: v1alpha1.SecretRef{Name: "keys"}, Key: "worker"}
	p.Connection.Spec.Controller = &v1alpha1.ControllerCredentials{ClientCertSecretRef: &v1alpha1.SecretRef{Name: "admin-cert"}}
	return p
}

func TestOnlyTheSidecarGetsTheConnection(t *testing.T) {
	p := withSidecar()
	proxy := corev1.EnvVar{Name: "HTTPS_PROXY", Value: "proxy.example.com:3128"}
	p.Spec.Template.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "TEMPORAL_TLS", Value: "true"}, {Name: "TEMPORAL_API_KEY"}, {Name: "TEMPORAL_TLS_SERVER_NAME"}, proxy}
	before := p.Spec.DeepCopy()
	pod := p.Deployment().Spec.Template.Spec
	require.Equal(t, *before, p.Spec, "the stored template stays as it is")

	require.Equal(t, []corev1.EnvVar{
		{Name: "TEMPORAL_ADDRESS", Value: "127.0.0.1:17233"}, {Name: "TEMPORAL_NAMESPACE", Value: "prod"},
		{Name: "TEMPORAL_DEPLOYMENT_NAME", Value: "shop/orders"}, {Name: "TEMPORAL_WORKER_BUILD_ID", Value: "v2"}, proxy,
	}, pod.Containers[0].Env)
	require.Empty(t, pod.Containers[0].VolumeMounts)

	sidecar := pod.InitContainers[0]
	require.Equal(t, []string{
		"sidecar", "--address=temporal.example.com:7233", "--namespace=prod", "--drain-timeout=1m30.5s", "--tls=true", "--tls-server-name=$$(NAME)",
		"--tls-ca-file=/etc/neaptide/ca/ca.crt", "--tls-cert-file=/etc/neaptide/tls/tls.crt", "--tls-key-file=/etc/neaptide/tls/tls.key",
		"--api-key-file=/etc/neaptide/api-key/key",
	}, sidecar.Args)
	require.Equal(t, []corev1.EnvVar{proxy}, sidecar.Env)
	mounted := map[string]string{}
	for i, mount := range sidecar.VolumeMounts {
		require.Equal(t, corev1.VolumeMount{Name: pod.Volumes[i].Name, MountPath: mount.MountPath}, mount)
		mounted[mount.MountPath] = pod.Volumes[i].Secret.SecretName
	}
	require.Equal(t, map[string]string{"/etc/neaptide/ca": "ca", "/etc/neaptide/tls": "cert", "/etc/neaptide/api-key": "keys"}, mounted)
	require.Equal(t, []corev1.KeyToPath{{Key: "worker", Path: "key"}}, pod.Volumes[2].Secret.Items)
	require.NotContains(t, pod.String(), "admin-cert")

	p.Connection.Spec.TLS.CASecretRef = nil
	require.Subset(t, p.Deployment().Spec.Template.Spec.InitContainers[0].Args, []string{"--tls-ca-file=/etc/neaptide/tls/ca.crt", "--tls-ca-optional=true"})
}

func TestSidecarFitsIntoTheUsersPod(t *testing.T) {
	p := withSidecar()
	require.EqualValues(t, 91+30, *p.Deployment().Spec.Template.Spec.TerminationGracePeriodSeconds)
	require.EqualValues(t, 65532, *p.Deployment().Spec.Template.Spec.InitContainers[0].SecurityContext.RunAsUser)

	own, postStart := &p.Spec.Template.Spec, &corev1.LifecycleHandler{Sleep: &corev1.SleepAction{Seconds: 1}}
	own.InitContainers = []corev1.Container{{Name: "mesh"}}
	own.Containers = append(own.Containers, corev1.Container{Name: "second", Lifecycle: &corev1.Lifecycle{PostStart: postStart}})
	own.TerminationGracePeriodSeconds, own.SecurityContext = new(int64(100)), &corev1.PodSecurityContext{RunAsUser: new(int64(1000))}
	own.ImagePullSecrets = []corev1.LocalObjectReference{{Name: "shared"}}
	pod := p.Deployment().Spec.Template.Spec
	require.EqualValues(t, 91+100, *pod.TerminationGracePeriodSeconds)
	require.Equal(t, "neaptide-sidecar", pod.InitContainers[1].Name)
	require.Nil(t, pod.InitContainers[1].SecurityContext.RunAsUser)
	require.Equal(t, []corev1.LocalObjectReference{{Name: "shared"}, {Name: "ours"}}, pod.ImagePullSecrets)
	require.Equal(t, postStart, pod.Containers[1].Lifecycle.PostStart)
	for _, c := range pod.Containers {
		require.Equal(t, "/drained", c.Lifecycle.PreStop.HTTPGet.Path)
	}
}

func TestBuildThatIsMadeAgainFromItsDeploymentKeepsItsPods(t *testing.T) {
	p := withSidecar()
	live := p.Deployment()
	p.Spec.Template, p.Sidecar = SplitSidecar(WithoutInjection(live.Spec.Template))
	require.Equal(t, live.Spec.Template, p.Deployment().Spec.Template)

	_, none := SplitSidecar(gang().Deployment().Spec.Template)
	require.Nil(t, none)
}

func TestHPAHasNoWindowWherePackingIsSafe(t *testing.T) {
	p := gang()
	window := func() int32 {
		return *p.ScaledObject().Spec.Advanced.HorizontalPodAutoscalerConfig.Behavior.ScaleDown.StabilizationWindowSeconds
	}
	require.EqualValues(t, 16, window())
	p.Spec.Scaling.AllowPacking = true
	require.Zero(t, window())
	p.Decision.Triggers, p.Spec.Scaling.ScaleDownWindow = []v1alpha1.Trigger{{Type: "cron"}}, v1alpha1.NewDuration(time.Minute)
	require.EqualValues(t, 60, window())
}

// Never edit the ID: a build that had lost its revision would be rolled out again.
func TestSidecarBuildIDIsPinned(t *testing.T) {
	pools := []v1alpha1.Pool{poolOf("default", "example.com/orders:v2")}
	require.Equal(t, "v2-2131c23a", SidecarBuildID(pools))
	require.NotEqual(t, BuildID(pools), SidecarBuildID(pools))
}
