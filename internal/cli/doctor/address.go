package doctor

import (
	"context"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const fixAddress = "Set scalerAddress, or Neaptide's --advertise, to SERVICE.NAMESPACE:PORT of its Service, such as neaptide.keda:9090"

// checkAddresses checks each address at which KEDA is told to find the scaler.
func (e *examination) checkAddresses(ctx context.Context) {
	addresses := map[string]bool{}
	for _, so := range e.scaledObjects.Items {
		for _, t := range e.ours(so.Spec.Triggers) {
			addresses[t.Metadata["scalerAddress"]] = true
		}
	}
	if len(addresses) == 0 {
		e.report(Skipped, "Scaler", "No ScaledObject here names it", "Apply a WorkerRollout, or look in all namespaces with -A")
	}
	for _, address := range slices.Sorted(maps.Keys(addresses)) {
		finding := e.checkAddress(ctx, address)
		e.report(finding.Level, scalerAt(address), finding.Message, finding.Fix)
	}
}

func scalerAt(address string) string { return "Scaler at " + strconv.Quote(address) }

func (e *examination) checkAddress(ctx context.Context, text string) Finding {
	a := e.parseAddress(text)
	if a.port == "" {
		return Finding{Level: Problem, Message: "That is no HOST:PORT", Fix: fixAddress}
	}
	if a.service.Name != "" {
		return e.checkService(ctx, a.service, a.port)
	}
	if err := e.CheckPort(ctx, net.JoinHostPort(a.host, a.port)); err != nil {
		return Finding{Level: Warning, Message: fmt.Sprintf("It names no Service with its namespace, and does not answer from here: %v", err), Fix: fixAddress}
	}
	return Finding{Level: OK, Message: "It answers from here"}
}

func (e *examination) checkService(ctx context.Context, key client.ObjectKey, port string) Finding {
	var endpoints discoveryv1.EndpointSliceList
	service, err := e.service(ctx, key)
	if err == nil {
		err = e.Cluster.List(ctx, &endpoints, client.InNamespace(key.Namespace), client.MatchingLabels{discoveryv1.LabelServiceName: key.Name})
	}
	ready := func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(endpoint discoveryv1.Endpoint) bool { return ptr.Deref(endpoint.Conditions.Ready, true) })
	}
	switch {
	case apierrors.IsNotFound(err):
		return Finding{Level: Problem, Message: "There is no Service " + key.String(), Fix: fixAddress}
	case err != nil:
		return Finding{Level: Skipped, Message: err.Error(), Fix: "Run this as someone who may read Services and EndpointSlices in namespace " + key.Namespace}
	case !slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return fmt.Sprint(p.Port) == port }):
		return Finding{Level: Problem, Message: fmt.Sprintf("Service %s has no port %s", key, port), Fix: fixAddress}
	case service.Spec.Type != corev1.ServiceTypeExternalName && !slices.ContainsFunc(endpoints.Items, ready):
		return Finding{
			Level: Problem, Message: fmt.Sprintf("Service %s has no ready pod, so nothing wakes or shrinks", key),
			Fix: fmt.Sprintf("Find out why with: kubectl -n %s describe deployment %s", key.Namespace, key.Name),
		}
	}
	return Finding{Level: OK, Message: fmt.Sprintf("Service %s has ready pods", key)}
}
