package render

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const (
	// sidecarProgram is where Neaptide's image has it.
	sidecarProgram = "/ko-app/neaptide"
	// sidecarUser is that image's. It is named, so that the kubelet can tell that it is not root on any base image.
	sidecarUser = 65532
	// leastExitSeconds is what a worker has to exit after the drain: Kubernetes' default grace period.
	leastExitSeconds = corev1.DefaultTerminationGracePeriodSeconds
)

// SidecarImage says where pods get the sidecar.
type SidecarImage struct {
	Name       string            `json:"name"`
	PullPolicy corev1.PullPolicy `json:"pullPolicy,omitempty"`
	// PullSecrets are in the pod's namespace.
	PullSecrets []string `json:"pullSecrets,omitempty"`
}

// Sidecar is the sidecar of one build. Revisions store it.
type Sidecar struct {
	Image        SidecarImage                `json:"image"`
	DrainTimeout v1alpha1.Duration           `json:"drainTimeout"`
	Resources    corev1.ResourceRequirements `json:"resources"`
}

// NewSidecar returns the sidecar that a spec asks for, or nil.
func NewSidecar(spec *v1alpha1.WorkerRolloutSpec, image SidecarImage) *Sidecar {
	if !spec.HasSidecar() {
		return nil
	}
	// There is no limit, because a sidecar that is throttled or killed holds up its worker.
	small := corev1.ResourceRequirements{Requests: corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("40Mi"),
	}}
	return &Sidecar{
		Image:        image,
		DrainTimeout: *cmp.Or(spec.Sidecar.DrainTimeout, v1alpha1.NewDuration(sidecarapi.DefaultDrainTimeout)),
		Resources:    *cmp.Or(spec.Sidecar.Resources, &small).DeepCopy(),
	}
}

func (s *Sidecar) drainSeconds() int64 {
	return int64((s.DrainTimeout.Value() + time.Second - 1) / time.Second)
}

// addSidecar makes a pod's containers reach Temporal through the sidecar, and wait for its drain.
func (p Pool) addSidecar(pod *corev1.PodSpec) {
	args, credentials := p.sidecarArgs()
	// Coming last, it starts after the pod's other sidecars, such as a mesh's proxy, and stops before them.
	pod.InitContainers = append(pod.InitContainers, p.Sidecar.container(pod, args, credentials.mounts))
	pod.Volumes = append(pod.Volumes, credentials.volumes...)
	for i := range pod.Containers {
		c := &pod.Containers[i]
		c.Env = slices.DeleteFunc(c.Env, func(e corev1.EnvVar) bool {
			return e.Name == "TEMPORAL_API_KEY" || e.Name == "TEMPORAL_TLS" || strings.HasPrefix(e.Name, "TEMPORAL_TLS_")
		})
		c.Lifecycle = cmp.Or(c.Lifecycle, &corev1.Lifecycle{})
		c.Lifecycle.PreStop = &corev1.LifecycleHandler{HTTPGet: sidecarGet(sidecarapi.DrainedPath)}
	}
	pod.TerminationGracePeriodSeconds = new(p.Sidecar.drainSeconds() + max(ptr.Deref(pod.TerminationGracePeriodSeconds, 0), leastExitSeconds))
	for _, name := range p.Sidecar.Image.PullSecrets {
		if ref := (corev1.LocalObjectReference{Name: name}); !slices.Contains(pod.ImagePullSecrets, ref) {
			pod.ImagePullSecrets = append(pod.ImagePullSecrets, ref)
		}
	}
}

func (s *Sidecar) container(pod *corev1.PodSpec, args []string, mounts []corev1.VolumeMount) corev1.Container {
	c := corev1.Container{
		Name: sidecarapi.ContainerName, Image: s.Image.Name, ImagePullPolicy: s.Image.PullPolicy,
		Args: args, VolumeMounts: mounts, Resources: *s.Resources.DeepCopy(),
		RestartPolicy: new(corev1.ContainerRestartPolicyAlways),
		StartupProbe: &corev1.Probe{
			ProbeHandler: corev1.ProbeHandler{HTTPGet: sidecarGet(sidecarapi.StartedPath)}, PeriodSeconds: 1, FailureThreshold: 120,
		},
		Lifecycle: &corev1.Lifecycle{PreStop: &corev1.LifecycleHandler{
			Exec: &corev1.ExecAction{Command: []string{sidecarProgram, "sidecar", "drain"}},
		}},
		SecurityContext: &corev1.SecurityContext{
			RunAsNonRoot: new(true), ReadOnlyRootFilesystem: new(true), AllowPrivilegeEscalation: new(false),
			Capabilities:   &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
			SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
	}
	// A cluster may allow only certain users, so the pod's own is left in force.
	if pod.SecurityContext == nil || ptr.Deref(pod.SecurityContext.RunAsUser, 0) == 0 {
		c.SecurityContext.RunAsUser = new(int64(sidecarUser))
	}
	// The sidecar makes the connection that the worker would have made.
	for _, e := range pod.Containers[0].Env {
		if strings.EqualFold(e.Name, "HTTPS_PROXY") || strings.EqualFold(e.Name, "NO_PROXY") {
			c.Env = append(c.Env, e)
		}
	}
	return c
}

func sidecarGet(path string) *corev1.HTTPGetAction {
	return &corev1.HTTPGetAction{Path: path, Port: intstr.FromInt32(sidecarapi.HTTPPort)}
}

// sidecarArgs also returns the Secrets that the arguments name. They have no subPath, so that a rotation reaches the pod.
func (p Pool) sidecarArgs() (args []string, credentials injection) {
	args = []string{"sidecar"}
	flag := func(name, value string) { args = append(args, fmt.Sprintf("--%s=%s", name, literal(value))) }
	mount := func(what, secret string) (dir string) {
		dir = path.Join("/etc/neaptide", what)
		credentials.mount(sidecarapi.ContainerName+"-"+what, secret, dir)
		return dir
	}
	spec := p.Connection.Spec
	flag(sidecarapi.FlagAddress, spec.Address)
	flag(sidecarapi.FlagNamespace, p.Rollout.Spec.Temporal.Namespace)
	flag(sidecarapi.FlagDrainTimeout, p.Sidecar.DrainTimeout.Value().String())
	if tls := spec.TLS; tls != nil {
		flag(sidecarapi.FlagTLS, "true")
		if tls.ServerName != "" {
			flag(sidecarapi.FlagServerName, tls.ServerName)
		}
		if ref := tls.CASecretRef; ref != nil {
			flag(sidecarapi.FlagCAFile, path.Join(mount("ca", ref.Name), "ca.crt"))
		}
		if ref := tls.ClientCertSecretRef; ref != nil {
			dir := mount("tls", ref.Name)
			flag(sidecarapi.FlagCertFile, path.Join(dir, corev1.TLSCertKey))
			flag(sidecarapi.FlagKeyFile, path.Join(dir, corev1.TLSPrivateKeyKey))
			if tls.CASecretRef == nil {
				flag(sidecarapi.FlagCAFile, path.Join(dir, "ca.crt"))
				flag(sidecarapi.FlagCAOptional, "true")
			}
		}
	}
	if ref := spec.APIKeySecretRef; ref != nil {
		flag(sidecarapi.FlagAPIKeyFile, path.Join(mount("api-key", ref.Name), "key"))
		credentials.volumes[len(credentials.volumes)-1].Secret.Items = []corev1.KeyToPath{{Key: ref.Key, Path: "key"}}
	}
	return args, credentials
}

// SplitSidecar returns a Deployment's template less its sidecar, and that sidecar or nil. Pull secrets stay with the template.
func SplitSidecar(live corev1.PodTemplateSpec) (corev1.PodTemplateSpec, *Sidecar) {
	i := slices.IndexFunc(live.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == sidecarapi.ContainerName })
	if i < 0 {
		return live, nil
	}
	template := *live.DeepCopy()
	pod, own := &template.Spec, template.Spec.InitContainers[i]
	s := &Sidecar{Image: SidecarImage{Name: own.Image, PullPolicy: own.ImagePullPolicy}, Resources: own.Resources}
	for _, arg := range own.Args {
		if text, ok := strings.CutPrefix(arg, "--"+sidecarapi.FlagDrainTimeout+"="); ok {
			timeout, _ := time.ParseDuration(text) // Zero is handled below.
			s.DrainTimeout = *v1alpha1.NewDuration(timeout)
		}
	}
	if s.DrainTimeout.Value() <= 0 {
		return live, nil // It is the user's own container.
	}
	pod.InitContainers = slices.Delete(pod.InitContainers, i, i+1)
	pod.Volumes = slices.DeleteFunc(pod.Volumes, func(v corev1.Volume) bool { return strings.HasPrefix(v.Name, sidecarapi.ContainerName+"-") })
	for _, c := range pod.Containers {
		if c.Lifecycle != nil {
			c.Lifecycle.PreStop = nil
		}
	}
	pod.TerminationGracePeriodSeconds = new(max(ptr.Deref(pod.TerminationGracePeriodSeconds, 0)-s.drainSeconds(), leastExitSeconds))
	return template, s
}
