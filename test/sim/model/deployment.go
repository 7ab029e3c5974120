package model

import (
	"cmp"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"
)

// deployment plays the Deployment and ReplicaSet controllers. A new template replaces all pods at once.
type deployment struct {
	*appsv1.Deployment
	world    *World
	template *corev1.PodTemplateSpec // of the pods
	pods     []*pod
}

func (w *World) deploymentStored(stored *appsv1.Deployment) {
	if i := slices.IndexFunc(w.deployments, func(d *deployment) bool { return d.UID == stored.UID }); i >= 0 {
		w.deployments[i].Deployment = stored
	} else {
		w.deployments = append(w.deployments, &deployment{Deployment: stored, world: w, template: &stored.Spec.Template})
	}
}

func (d *deployment) tick() {
	if !d.world.ClusterDown && d.Status.ObservedGeneration != d.Generation {
		if !equality.Semantic.DeepEqual(d.template, &d.Spec.Template) {
			d.template = &d.Spec.Template
			d.shrinkTo(0, Kubernetes)
		}
		d.shrinkTo(d.replicas(), HPA)
	}
	for !d.world.ClusterDown && len(d.pods) < d.replicas() {
		d.pods = append(d.pods, d.world.newPod(d.Deployment))
	}
	var ready int32
	for _, p := range d.pods {
		if p.tick(); p.worker != nil {
			ready++
		}
	}
	count := int32(len(d.pods))
	if s := d.Status; !d.world.ClusterDown && (s.ObservedGeneration != d.Generation || s.Replicas != count || s.ReadyReplicas != ready) {
		set(d.world.API, Kubernetes, d.Deployment, func(stored *appsv1.Deployment) {
			stored.Status = appsv1.DeploymentStatus{ObservedGeneration: d.Generation, Replicas: count, UpdatedReplicas: count, ReadyReplicas: ready}
		})
	}
}

func (d *deployment) replicas() int { return int(ptr.Deref(d.Spec.Replicas, 1)) }

// shrinkTo takes pods that are not ready first, then those of the lowest deletion cost, and otherwise any.
func (d *deployment) shrinkTo(replicas int, blamed Actor) {
	if len(d.pods) <= replicas {
		return
	}
	worth := func(p *pod) int {
		if p.worker == nil {
			return -1 << 40
		}
		cost, _ := strconv.Atoi(p.stored().Annotations[corev1.PodDeletionCost])
		return cost
	}
	d.world.random.Shuffle(len(d.pods), func(i, j int) { d.pods[i], d.pods[j] = d.pods[j], d.pods[i] })
	slices.SortStableFunc(d.pods, func(a, b *pod) int { return cmp.Compare(worth(b), worth(a)) })
	for _, p := range d.pods[replicas:] {
		p.remove(blamed, true)
	}
	d.pods = d.pods[:replicas]
}

// LosePod ends a pod without warning, as the loss of its node does.
func (w *World) LosePod(actor Actor, lost *corev1.Pod) {
	for _, d := range w.deployments {
		if i := slices.IndexFunc(d.pods, func(p *pod) bool { return p.UID == lost.UID }); i >= 0 {
			d.pods[i].remove(actor, false)
			d.pods = slices.Delete(d.pods, i, i+1)
		}
	}
}
