package render

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const (
	// configAnnotation on a Deployment holds its build's Config, in case the revision is lost.
	configAnnotation = "neaptide.dev/config"
	// CopyOfAnnotation on a copy names its original.
	CopyOfAnnotation = "neaptide.dev/copy-of"
)

// ConfigKind is a kind of object from which containers get variables or files.
type ConfigKind string

// The kinds.
const (
	ConfigMap ConfigKind = "ConfigMap"
	Secret    ConfigKind = "Secret"
)

// ConfigName names one such object in the rollout's namespace.
type ConfigName struct {
	Kind ConfigKind `json:"kind"`
	Name string     `json:"name"`
}

func (n ConfigName) String() string { return string(n.Kind) + " " + n.Name }

// ConfigRef is an object that pods name.
type ConfigRef struct {
	ConfigName
	// Optional means that they start without it.
	Optional bool
}

// Copy is a build's copy of an object. Revisions store it.
type Copy struct {
	ConfigName
	// Version tells the contents of the original from others. For a ConfigMap it is a hash. A hash would let others guess
	// a Secret, so there it is the UID and resource version. It is empty for an optional object that did not exist.
	Version string `json:"version,omitempty"`
}

// Config is the copies of one build, in order. A build with a nil one is from before there were copies, or was adopted, and shares everything.
type Config struct {
	Copies []Copy `json:"copies,omitempty"`
}

// List takes nil.
func (c *Config) List() []Copy { return ptr.Deref(c, Config{}).Copies }

// CopyName returns the name of the copy. Other contents get another name, so pods that use it are replaced.
func (c Copy) CopyName(rollout, buildID string) string {
	return withHash(c.Name, hash([]string{rollout, buildID, c.Name, c.Version}, 10), validation.DNS1123LabelMaxLength)
}

// CopyMeta returns the metadata of a copy. It has none of the original's, by which Helm or Argo CD would prune it.
func CopyMeta(rollout *v1alpha1.WorkerRollout, revision metav1.Object, buildID string, c Copy) metav1.ObjectMeta {
	meta := BuildMeta(rollout, buildID, c.CopyName(rollout.Name, buildID))
	meta.Annotations[CopyOfAnnotation], meta.OwnerReferences = c.Name, owners(rollout, revision)
	return meta
}

// ConfigRefs returns, in order, the objects that some pods name. One that any of them needs is not optional.
func ConfigRefs(pods ...*corev1.PodSpec) (refs []ConfigRef) {
	optional := map[ConfigName]bool{}
	for _, pod := range pods {
		visitConfig(pod, func(kind ConfigKind, name *string, isOptional *bool) {
			soFar, seen := optional[ConfigName{kind, *name}]
			optional[ConfigName{kind, *name}] = (soFar || !seen) && ptr.Deref(isOptional, false)
		})
	}
	for name, isOptional := range optional {
		// Kubernetes refuses a pod with any other name, and says why.
		if len(validation.IsDNS1123Subdomain(name.Name)) == 0 {
			refs = append(refs, ConfigRef{name, isOptional})
		}
	}
	slices.SortFunc(refs, func(a, b ConfigRef) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), strings.Compare(a.Name, b.Name)) })
	return refs
}

type configVisitor func(kind ConfigKind, name *string, optional *bool)

// visitConfig leaves out the Secrets that only the kubelet reads, such as those for pulling images.
func visitConfig(pod *corev1.PodSpec, visit configVisitor) {
	for _, c := range slices.Concat(pod.InitContainers, pod.Containers) {
		visit.container(c)
	}
	for _, v := range pod.Volumes {
		visit.volume(v)
	}
}

func (visit configVisitor) container(c corev1.Container) {
	for _, from := range c.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			visit(ConfigMap, &ref.Name, ref.Optional)
		}
		if ref := from.SecretRef; ref != nil {
			visit(Secret, &ref.Name, ref.Optional)
		}
	}
	for _, variable := range c.Env {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if ref := from.ConfigMapKeyRef; ref != nil {
			visit(ConfigMap, &ref.Name, ref.Optional)
		}
		if ref := from.SecretKeyRef; ref != nil {
			visit(Secret, &ref.Name, ref.Optional)
		}
	}
}

func (visit configVisitor) volume(v corev1.Volume) {
	if ref := v.ConfigMap; ref != nil {
		visit(ConfigMap, &ref.Name, ref.Optional)
	}
	if ref := v.Secret; ref != nil {
		visit(Secret, &ref.SecretName, ref.Optional)
	}
	for _, source := range ptr.Deref(v.Projected, corev1.ProjectedVolumeSource{}).Sources {
		if ref := source.ConfigMap; ref != nil {
			visit(ConfigMap, &ref.Name, ref.Optional)
		}
		if ref := source.Secret; ref != nil {
			visit(Secret, &ref.Name, ref.Optional)
		}
	}
}

func rename(pod *corev1.PodSpec, names map[ConfigName]string) {
	visitConfig(pod, func(kind ConfigKind, name *string, _ *bool) { *name = cmp.Or(names[ConfigName{kind, *name}], *name) })
}

// useCopies makes a pod name its build's copies in place of the originals.
func (p Pool) useCopies(pod *corev1.PodSpec) {
	names := map[ConfigName]string{}
	for _, c := range p.Config.List() {
		names[c.ConfigName] = c.CopyName(p.Rollout.Name, p.BuildID)
	}
	rename(pod, names)
}

// SplitConfig returns a Deployment's template with the names of the originals, and its build's Config.
func SplitConfig(d *appsv1.Deployment) (template corev1.PodTemplateSpec, config *Config) {
	if json.Unmarshal([]byte(d.Annotations[configAnnotation]), &config) != nil {
		return d.Spec.Template, nil
	}
	template, names := *d.Spec.Template.DeepCopy(), map[ConfigName]string{}
	for _, c := range config.List() {
		names[ConfigName{c.Kind, c.CopyName(d.Annotations[v1alpha1.RolloutAnnotation], d.Annotations[v1alpha1.BuildIDAnnotation])}] = c.Name
	}
	rename(&template.Spec, names)
	return template, config
}
