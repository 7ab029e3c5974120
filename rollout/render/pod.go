package render

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// These are the names and paths that temporal-worker-controller uses, so that worker images run unchanged.
const (
	clientCertVolume = "temporal-tls"
	clientCertPath   = "/etc/temporal/tls"
	caVolume         = "temporal-tls-ca"
	caPath           = "/etc/temporal/tls-ca"
)

// injection is what the connection adds to a pod.
type injection struct {
	env     []corev1.EnvVar
	volumes []corev1.Volume
	mounts  []corev1.VolumeMount
}

func (in *injection) set(name, value string) {
	in.env = append(in.env, corev1.EnvVar{Name: name, Value: literal(value)})
}

// literal escapes a variable's value or an argument. Kubernetes would expand $(NAME), and turn $$ into $.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func (in *injection) mount(volume, secret, at string) {
	in.volumes = append(in.volumes, corev1.Volume{
		Name: volume, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}},
	})
	in.mounts = append(in.mounts, corev1.VolumeMount{Name: volume, MountPath: at})
}

func (p Pool) injection() injection {
	var in injection
	spec := p.Connection.Spec
	if p.Sidecar != nil {
		spec = v1alpha1.WorkerConnectionSpec{Address: fmt.Sprint("127.0.0.1:", sidecarapi.ListenPort)}
	}
	in.set("TEMPORAL_ADDRESS", spec.Address)
	in.set("TEMPORAL_NAMESPACE", p.Rollout.Spec.Temporal.Namespace)
	in.set("TEMPORAL_DEPLOYMENT_NAME", p.Rollout.DeploymentName())
	in.set("TEMPORAL_WORKER_BUILD_ID", p.BuildID)
	if tls := spec.TLS; tls != nil {
		if tls.ServerName != "" {
			in.set("TEMPORAL_TLS_SERVER_NAME", tls.ServerName)
		}
		in.set("TEMPORAL_TLS", "true")
		if ref := tls.ClientCertSecretRef; ref != nil {
			in.set("TEMPORAL_TLS_CLIENT_KEY_PATH", path.Join(clientCertPath, corev1.TLSPrivateKeyKey))
			in.set("TEMPORAL_TLS_CLIENT_CERT_PATH", path.Join(clientCertPath, corev1.TLSCertKey))
			in.mount(clientCertVolume, ref.Name, clientCertPath)
		}
		if ref := tls.CASecretRef; ref != nil {
			in.set("TEMPORAL_TLS_SERVER_CA_CERT_PATH", path.Join(caPath, "ca.crt"))
			in.mount(caVolume, ref.Name, caPath)
		}
	}
	if ref := spec.APIKeySecretRef; ref != nil {
		in.env = append(in.env, corev1.EnvVar{Name: "TEMPORAL_API_KEY", ValueFrom: &corev1.EnvVarSource{
			SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: corev1.LocalObjectReference{Name: ref.Name}, Key: ref.Key},
		}})
	}
	return in
}

// podTemplate adds the connection to the user's template. What it adds replaces
// the user's entries of the same name, and comes first, so that their variables can refer to it.
func (p Pool) podTemplate() corev1.PodTemplateSpec {
	template, in := *p.Spec.Template.DeepCopy(), p.injection()
	p.useCopies(&template.Spec)
	template.Spec.Volumes = override(template.Spec.Volumes, in.volumes, func(v corev1.Volume) string { return v.Name })
	for i := range template.Spec.Containers {
		c := &template.Spec.Containers[i]
		c.Env = override(c.Env, in.env, func(e corev1.EnvVar) string { return e.Name })
		c.VolumeMounts = override(c.VolumeMounts, in.mounts, func(m corev1.VolumeMount) string { return m.MountPath })
	}
	if p.Sidecar != nil {
		p.addSidecar(&template.Spec)
	}
	return template
}

// injectedVariables are all that a connection can add.
var injectedVariables = []string{
	"TEMPORAL_ADDRESS", "TEMPORAL_NAMESPACE", "TEMPORAL_DEPLOYMENT_NAME", "TEMPORAL_WORKER_BUILD_ID", "TEMPORAL_API_KEY", "TEMPORAL_TLS",
	"TEMPORAL_TLS_SERVER_NAME", "TEMPORAL_TLS_CLIENT_KEY_PATH", "TEMPORAL_TLS_CLIENT_CERT_PATH", "TEMPORAL_TLS_SERVER_CA_CERT_PATH",
}

// WithoutInjection returns a Deployment's template less what its connection has added.
// Left in, an old credential would outlive the next change to the connection.
func WithoutInjection(live corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	template := *live.DeepCopy()
	delete(template.Annotations, restartedAt)
	injected := func(volume string) bool { return volume == clientCertVolume || volume == caVolume }
	template.Spec.Volumes = slices.DeleteFunc(template.Spec.Volumes, func(v corev1.Volume) bool { return injected(v.Name) })
	for i := range template.Spec.Containers {
		c := &template.Spec.Containers[i]
		c.VolumeMounts = slices.DeleteFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return injected(m.Name) })
		c.Env = withoutConnection(c.Env)
	}
	return template
}

// withoutConnection removes the run of injected variables that begins at the last
// TEMPORAL_ADDRESS. Elsewhere, one of those names is the user's own.
func withoutConnection(env []corev1.EnvVar) []corev1.EnvVar {
	for start, variable := range slices.Backward(env) {
		if variable.Name == injectedVariables[0] {
			end := start
			for end < len(env) && slices.Contains(injectedVariables, env[end].Name) {
				end++
			}
			return slices.Delete(env, start, end)
		}
	}
	return env
}

func override[T any](own, added []T, key func(T) string) []T {
	return slices.Concat(added, slices.DeleteFunc(own, func(o T) bool {
		return slices.ContainsFunc(added, func(a T) bool { return key(a) == key(o) })
	}))
}
