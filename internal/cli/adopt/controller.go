package adopt

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// controllerLease is the name under which the controller elects its leader.
const controllerLease = "98e39f52.temporal.io"

// checkController refuses while the controller runs for the worker's namespace,
// or could come back. Its Deployment shows the second, and its lease the first, however it was installed.
func (a *adoption) checkController(ctx context.Context) error {
	var deployments appsv1.DeploymentList
	var leases coordinationv1.LeaseList
	where := client.InNamespace(a.ControllerNamespace)
	if err := cmp.Or(a.cluster.List(ctx, &deployments, where, client.MatchingLabels{"app.kubernetes.io/component": "manager"}),
		a.cluster.List(ctx, &leases, where, client.MatchingFields{"metadata.name": controllerLease})); err != nil {
		return fmt.Errorf("cannot tell whether temporal-worker-controller runs: %w. Name its namespace with --controller-namespace", err)
	}
	var elsewhere []string // where controllers run for other namespaces only
	for _, d := range deployments.Items {
		switch watched, isController := watchedBy(d.Spec.Template.Spec); {
		case !isController:
		case len(watched) > 0 && !slices.Contains(watched, a.Worker.Namespace) && d.Status.UpdatedReplicas == d.Status.Replicas:
			elsewhere = append(elsewhere, d.Namespace)
		case ptr.Deref(d.Spec.Replicas, 1) > 0 || d.Status.Replicas > 0:
			return fmt.Errorf("temporal-worker-controller still manages %s. Stop it first:\n  kubectl -n %s scale deployment %s --replicas 0",
				document(a.worker), d.Namespace, d.Name)
		}
	}
	for _, lease := range leases.Items {
		life := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
		if renewed := lease.Spec.RenewTime; renewed != nil && time.Since(renewed.Time) < life && !slices.Contains(elsewhere, lease.Namespace) {
			return fmt.Errorf("temporal-worker-controller still manages %s: it holds Lease %s/%s. Stop it, and wait %s",
				document(a.worker), lease.Namespace, lease.Name, life)
		}
	}
	return nil
}

// watchedBy returns the namespaces that a controller is limited to. None means all.
func watchedBy(pod corev1.PodSpec) (namespaces []string, isController bool) {
	for _, c := range pod.Containers {
		for _, variable := range c.Env {
			switch variable.Name {
			case "CONTROLLER_IDENTITY":
				isController = true
			case "WATCH_NAMESPACES":
				namespaces = strings.Fields(strings.ReplaceAll(variable.Value, ",", " "))
			}
		}
	}
	return namespaces, isController
}

// checkWebhooks tries the last steps first. The controller's webhooks refuse every request while it is stopped.
func (a *adoption) checkWebhooks(ctx context.Context) error {
	errs := []error{a.cluster.Patch(ctx, a.worker.DeepCopy(), client.MergeFrom(a.worker), client.DryRunAll)}
	for _, template := range a.templates {
		errs = append(errs, client.IgnoreNotFound(a.cluster.Delete(ctx, template.DeepCopy(), client.DryRunAll)))
	}
	if err := cmp.Or(errs...); err != nil {
		return fmt.Errorf("the old resources could not be removed: %w\nIf that names the controller's webhook, delete its ValidatingWebhookConfiguration", err)
	}
	return nil
}
