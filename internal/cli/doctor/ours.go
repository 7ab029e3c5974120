package doctor

import (
	"context"
	"net"
	"regexp"
	"slices"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// serviceHost matches NAME.NAMESPACE, with or without the rest of a Service's DNS name.
var serviceHost = regexp.MustCompile(`^([a-z0-9][a-z0-9-]*)\.([a-z0-9-]+)(\.svc(\..*)?)?$`)

// address is a scalerAddress, as far as it can be followed.
type address struct {
	// port is empty if the address has none.
	host, port string
	// service is the Service that it names, if it has that form or is one of Neaptide's.
	service client.ObjectKey
}

func (e *examination) parseAddress(text string) (a address) {
	text = strings.ToLower(strings.TrimPrefix(strings.TrimSpace(text), "dns:///"))
	var err error
	if a.host, a.port, err = net.SplitHostPort(text); err != nil {
		a.host = text
	}
	a.host = strings.TrimSuffix(a.host, ".")
	if match := serviceHost.FindStringSubmatch(a.host); match != nil {
		a.service = client.ObjectKey{Name: match[1], Namespace: match[2]}
	}
	for _, s := range e.services {
		// KEDA looks for a bare name in its own namespace, which is where the chart is meant to go.
		if a.host == s.Name || slices.Contains(s.Spec.ClusterIPs, a.host) {
			a.service = client.ObjectKeyFromObject(&s)
		}
	}
	return a
}

// scaler is the same for all spellings of one scaler's address. A Service's port is no part of it, so that a wrong one is reported.
func (a address) scaler() string {
	if a.service.Name != "" {
		return a.service.String()
	}
	return net.JoinHostPort(a.host, a.port)
}

func isExternal(t kedav1alpha1.ScaleTriggers) bool {
	return t.Type == "external" || t.Type == "external-push"
}

func isNeaptide(s corev1.Service) bool {
	return s.Labels["app.kubernetes.io/name"] == "neaptide" || strings.HasPrefix(s.Labels["helm.sh/chart"], "neaptide-")
}

// findScalers decides which addresses are Neaptide's: those of its Services, of its rollouts' triggers, and those that were given.
// Any other address counts only if a trigger with Neaptide's keys names it, and there is no sign that it is someone else's.
func (e *examination) findScalers(ctx context.Context) {
	var services corev1.ServiceList
	_ = e.Cluster.List(ctx, &services, client.HasLabels{"app.kubernetes.io/name"}) // Those who may not list them can still get one by name.
	e.services = slices.DeleteFunc(services.Items, func(s corev1.Service) bool { return !isNeaptide(s) })
	e.scalers = map[string]bool{}
	for _, s := range e.services {
		e.scalers[client.ObjectKeyFromObject(&s).String()] = true
	}
	if e.ScalerAddress != "" {
		e.scalers[e.parseAddress(e.ScalerAddress).scaler()] = true
	}

	var lookAlikes []string
	for _, o := range e.scalables() {
		for _, t := range o.triggers {
			if !isExternal(t) {
				continue
			}
			a := e.parseAddress(t.Metadata["scalerAddress"])
			service, _ := e.service(ctx, a.service)
			if isNeaptide(service) || o.GetLabels()[v1alpha1.RolloutLabel] != "" && t.Metadata["workerDeploymentName"] != "" {
				e.scalers[a.scaler()] = true
			} else if trigger.IsOurs(t.Type, t.Metadata) {
				lookAlikes = append(lookAlikes, t.Metadata["scalerAddress"])
			}
		}
	}
	anyKnown := len(e.scalers) > 0
	for _, text := range slices.Compact(slices.Sorted(slices.Values(lookAlikes))) {
		switch a := e.parseAddress(text); {
		case e.scalers[a.scaler()]:
		case a.service.Name == "" && a.port != "" && e.IsOtherScaler(ctx, net.JoinHostPort(a.host, a.port)):
		case a.service.Name != "" && anyKnown && e.checkAddress(ctx, text).Level == OK:
			e.report(Skipped, scalerAt(text), "A trigger with keys like Neaptide's names it, but it is not known to be Neaptide",
				"If it is, run this again with --scaler-address")
		default:
			e.scalers[a.scaler()] = true
		}
	}
}

// ours returns those of an object's triggers that KEDA sends to Neaptide.
func (e *examination) ours(triggers []kedav1alpha1.ScaleTriggers) []kedav1alpha1.ScaleTriggers {
	return slices.DeleteFunc(slices.Clone(triggers), func(t kedav1alpha1.ScaleTriggers) bool {
		return !isExternal(t) || !e.scalers[e.parseAddress(t.Metadata["scalerAddress"]).scaler()]
	})
}

// scalable is a ScaledObject or a ScaledJob.
type scalable struct {
	client.Object
	triggers []kedav1alpha1.ScaleTriggers
}

func (e *examination) scalables() (all []scalable) {
	for i, so := range e.scaledObjects.Items {
		all = append(all, scalable{&e.scaledObjects.Items[i], so.Spec.Triggers})
	}
	return append(all, e.scaledJobs...)
}

type serviceRead struct {
	service corev1.Service
	err     error
}

// service reads a Service once, however many triggers name it. An empty key gives an empty Service.
func (e *examination) service(ctx context.Context, key client.ObjectKey) (corev1.Service, error) {
	read, ok := e.serviceReads[key]
	if !ok && key.Name != "" {
		read.err = e.Cluster.Get(ctx, key, &read.service)
		e.serviceReads[key] = read
	}
	return read.service, read.err
}
