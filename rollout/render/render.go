package render

import (
	"cmp"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

const (
	// templateHashAnnotation on a Deployment identifies the pod template that Neaptide last gave it.
	templateHashAnnotation = "neaptide.dev/template-hash"
	// AdoptedAnnotation is true on a Deployment whose pods someone else configured.
	// They are left as they are until the template or the connection changes.
	AdoptedAnnotation = "neaptide.dev/adopted"
)

// Pool is all that goes into the objects of one pool of one build.
type Pool struct {
	Rollout    *v1alpha1.WorkerRollout
	Connection *v1alpha1.WorkerConnection
	Scaler     Scaler
	// Revision is the build's ControllerRevision.
	Revision metav1.Object
	BuildID  string
	// Name is that of the pool's objects.
	Name string
	Spec v1alpha1.Pool
	// Sidecar is nil if the build has none.
	Sidecar *Sidecar
	Config  *Config
	// Shared is true if the build has other pools.
	Shared   bool
	Decision plan.PoolDecision
	// Selector is that of an existing Deployment, which cannot change.
	Selector *metav1.LabelSelector
}

// Scaler says how KEDA reaches Neaptide.
type Scaler struct {
	Address string
	TLS     bool
	// Authentication names the ClusterTriggerAuthentication with KEDA's side of TLS, if any.
	Authentication string
}

// RolloutLabels select all objects of a rollout.
func RolloutLabels(rollout string) map[string]string {
	return map[string]string{v1alpha1.RolloutLabel: LabelValue(rollout)}
}

// BuildMeta returns the metadata that every object of a build has.
func BuildMeta(rollout *v1alpha1.WorkerRollout, buildID, name string) metav1.ObjectMeta {
	labels := RolloutLabels(rollout.Name)
	labels[v1alpha1.BuildIDLabel] = LabelValue(buildID)
	labels["app.kubernetes.io/managed-by"] = "neaptide"
	return metav1.ObjectMeta{
		Name: name, Namespace: rollout.Namespace, Labels: labels,
		Annotations: map[string]string{v1alpha1.RolloutAnnotation: rollout.Name, v1alpha1.BuildIDAnnotation: buildID},
	}
}

func (p Pool) meta() metav1.ObjectMeta {
	meta := BuildMeta(p.Rollout, p.BuildID, p.Name)
	meta.Labels[v1alpha1.PoolLabel] = p.Spec.Name
	maps.Copy(meta.Labels, p.Rollout.Spec.DeploymentLabels)
	meta.OwnerReferences = owners(p.Rollout, p.Revision)
	return meta
}

// owners gives an object two owners. The garbage collector spares an object
// while any owner remains, and nothing owns the revision. So a foreground
// deletion of the rollout cannot take workers from under their work.
func owners(rollout *v1alpha1.WorkerRollout, revision metav1.Object) []metav1.OwnerReference {
	refs := []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ControllerRevision", Name: revision.GetName(), UID: revision.GetUID()}}
	if rollout.UID != "" && rollout.DeletionTimestamp == nil {
		refs = append(refs, metav1.OwnerReference{
			APIVersion: v1alpha1.GroupVersion.String(), Kind: "WorkerRollout", Name: rollout.Name, UID: rollout.UID,
			Controller: new(true),
		})
	}
	return refs
}

// PodSelector selects the pool's pods.
func (p Pool) PodSelector() *metav1.LabelSelector {
	if p.Selector != nil {
		return p.Selector.DeepCopy()
	}
	labels := RolloutLabels(p.Rollout.Name)
	labels[v1alpha1.BuildIDLabel], labels[v1alpha1.PoolLabel] = LabelValue(p.BuildID), p.Spec.Name
	return &metav1.LabelSelector{MatchLabels: labels}
}

// Object is a Kubernetes object.
type Object interface {
	metav1.Object
	runtime.Object
}

// Objects returns all that the pool consists of, in the order of creation.
func (p Pool) Objects() []Object {
	objects := []Object{p.Deployment(), &stored.ScaledObject{ScaledObject: *p.ScaledObject()}}
	if budget := p.DisruptionBudget(); budget != nil {
		objects = append(objects, budget)
	}
	return objects
}

// Deployment returns the pool's Deployment. Its replicas are for creation only.
func (p Pool) Deployment() *appsv1.Deployment {
	template, selector, replacement := p.podTemplate(), p.PodSelector(), p.Spec.PodReplacement
	if template.Labels == nil {
		template.Labels = map[string]string{}
	}
	maps.Copy(template.Labels, selector.MatchLabels)
	meta := p.meta()
	meta.Annotations[templateHashAnnotation] = hash(template, 16)
	if p.Config != nil {
		meta.Annotations[configAnnotation] = string(mustJSON(p.Config))
	}
	// The API server fills each of the two from the other, so an apply can remove the account only if it has set both.
	template.Spec.DeprecatedServiceAccount = cmp.Or(template.Spec.ServiceAccountName, template.Spec.DeprecatedServiceAccount)
	return &appsv1.Deployment{
		ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{
			Replicas: new(p.Decision.InitialReplicas),
			Selector: selector,
			Template: template,
			Strategy: appsv1.DeploymentStrategy{
				Type: appsv1.RollingUpdateDeploymentStrategyType,
				RollingUpdate: &appsv1.RollingUpdateDeployment{
					MaxSurge: replacement.MaxSurge, MaxUnavailable: replacement.MaxUnavailable,
				},
			},
			MinReadySeconds: replacement.MinReadySeconds,
			// Kubernetes wants this above minReadySeconds. Nothing here acts on it.
			ProgressDeadlineSeconds: new(replacement.MinReadySeconds + 600),
			RevisionHistoryLimit:    new(int32(1)),
		},
	}
}

// DisruptionBudget returns nil if the pool has none.
func (p Pool) DisruptionBudget() *policyv1.PodDisruptionBudget {
	budget := p.Spec.PodReplacement.DisruptionBudget
	if budget == nil {
		return nil
	}
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: p.meta(),
		Spec: policyv1.PodDisruptionBudgetSpec{
			Selector: p.PodSelector(), MinAvailable: budget.MinAvailable, MaxUnavailable: budget.MaxUnavailable,
			// A build that crashes must not block the draining of a node.
			UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow),
		},
	}
}
