package doctor

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// triggerSource is a trigger's way to Temporal, and the Kubernetes namespace that it stands in.
type triggerSource struct {
	kubeNamespace string
	temporal.Source
}

// usesBySource groups the triggers by their way to Temporal, and lists those ways in order.
func (e *examination) usesBySource() (sources []triggerSource, uses map[triggerSource][]use) {
	uses = map[triggerSource][]use{}
	for _, u := range e.uses {
		source := triggerSource{u.owner.Namespace, u.Source}
		if uses[source] == nil {
			sources = append(sources, source)
		}
		uses[source] = append(uses[source], u)
	}
	return sources, uses
}

func (e *examination) checkConnections(ctx context.Context) {
	sources, _ := e.usesBySource()
	usable := map[client.ObjectKey]bool{}
	for i := range e.connections.Items {
		c := &e.connections.Items[i]
		subject, ready := nameOf("WorkerConnection", c), meta.FindStatusCondition(c.Status.Conditions, v1alpha1.ConditionReady)
		switch {
		case c.Unreadable != nil:
			e.reportUnreadable("WorkerConnection", c, c.Unreadable)
		case ready == nil || ready.ObservedGeneration < c.Generation:
			// With --scaler-only nothing writes its status.
			var temporalNamespace string
			if j := slices.IndexFunc(sources, func(s triggerSource) bool { return s.kubeNamespace == c.Namespace && s.Connection == c.Name }); j >= 0 {
				temporalNamespace = sources[j].Namespace
			}
			server, err := e.Probe(ctx, &c.WorkerConnection, temporalNamespace)
			usable[client.ObjectKeyFromObject(c)] = e.reportProbe(subject, server, err)
		case ready.Status != metav1.ConditionTrue:
			e.report(Problem, subject, ready.Message, fmt.Sprintf("Correct it or its Secrets (%s): kubectl -n %s edit workerconnection %s", ready.Reason, c.Namespace, c.Name))
		default:
			usable[client.ObjectKeyFromObject(c)] = true
			e.checkServer(subject, temporal.Server{Version: c.Status.Server.Version, WorkerHeartbeats: c.Status.Server.WorkerHeartbeats})
		}
	}
	answers := map[temporal.Source]bool{}
	for _, s := range sources {
		if _, probed := answers[s.Source]; s.Endpoint != "" && !probed {
			answers[s.Source] = e.probeEndpoint(ctx, s)
		}
		e.failed[s] = !answers[s.Source] && !usable[client.ObjectKey{Namespace: s.kubeNamespace, Name: s.Connection}]
	}
}

func (e *examination) probeEndpoint(ctx context.Context, s triggerSource) bool {
	var server temporal.Server
	c, err := e.Dial(ctx, s.kubeNamespace, s.Source)
	if err == nil {
		server, err = c.Probe(ctx)
	}
	return e.reportProbe("Temporal at "+s.Endpoint, server, err)
}

// reportProbe returns whether the server answered.
func (e *examination) reportProbe(subject string, server temporal.Server, err error) bool {
	if err != nil {
		e.report(Skipped, subject, fmt.Sprintf("It fails from here, which may differ from the cluster: %v", err), "Run this from inside the cluster's network")
		return false
	}
	e.checkServer(subject, server)
	return true
}

// checkServer says what the server cannot do for us.
func (e *examination) checkServer(subject string, server temporal.Server) {
	// Temporal Cloud may give no version, and has all that the newest has.
	if v, err := version.ParseGeneric(server.Version); err == nil && v.LessThan(version.MajorMinor(1, 29)) {
		e.report(Problem, subject, "Temporal "+server.Version+" is too old for Neaptide", "Upgrade the server to 1.29 or later")
		return
	}
	reportsProblems, lacksHeartbeats := temporal.CapabilitiesOf(server.Version).ReportsProblems, server.WorkerHeartbeats != nil && !*server.WorkerHeartbeats
	if !reportsProblems {
		e.report(Warning, subject, "Temporal "+server.Version+" reports no failing workflow tasks, so a build that panics is not rolled back",
			"Upgrade the server to 1.30 or later, or give each rollout a gate")
	}
	if lacksHeartbeats {
		e.report(Warning, subject, "Temporal keeps no worker heartbeats, so a version stays awake while it has open workflows",
			"Turn on frontend.WorkerHeartbeatsEnabled and frontend.ListWorkersEnabled in the server's dynamic configuration")
	}
	if reportsProblems && !lacksHeartbeats {
		e.report(OK, subject, fmt.Sprintf("Temporal %s answers", server.Version), "")
	}
}
