package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// triggerSource is a trigger's way to Temporal, and the Kubernetes namespace that it stands in.
type triggerSource struct {
	kubeNamespace string
	temporal.Source
}

func (e *examination) triggerSources() []triggerSource {
	var sources []triggerSource
	for _, so := range e.scaledObjects.Items {
		for _, t := range so.Spec.Triggers {
			if parsed, err := trigger.ParseWritten(t.Metadata); err == nil && trigger.IsOurs(t.Type, t.Metadata) && t.Metadata["endpointFromEnv"] == "" {
				sources = append(sources, triggerSource{so.Namespace, parsed.Source})
			}
		}
	}
	return sources
}

func (e *examination) checkConnections(ctx context.Context) {
	sources := e.triggerSources()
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
			e.probe(ctx, subject, &c.WorkerConnection, temporalNamespace)
		case ready.Status != metav1.ConditionTrue:
			e.report(Problem, subject, ready.Message, fmt.Sprintf("Correct it or its Secrets (%s): kubectl -n %s edit workerconnection %s", ready.Reason, c.Namespace, c.Name))
		default:
			e.checkServer(subject, temporal.Server{Version: c.Status.Server.Version, WorkerHeartbeats: c.Status.Server.WorkerHeartbeats})
		}
	}
	endpoints := map[string]string{} // to a Temporal namespace
	for _, s := range sources {
		if s.Endpoint != "" {
			endpoints[s.Endpoint] = s.Namespace
		}
	}
	for _, address := range slices.Sorted(maps.Keys(endpoints)) {
		e.probe(ctx, "Temporal at "+address, &v1alpha1.WorkerConnection{Spec: v1alpha1.WorkerConnectionSpec{Address: address}}, endpoints[address])
	}
}

func (e *examination) probe(ctx context.Context, subject string, c *v1alpha1.WorkerConnection, temporalNamespace string) {
	server, err := e.Probe(ctx, c, temporalNamespace)
	if err != nil {
		e.report(Skipped, subject, fmt.Sprintf("It fails from here, which may differ from the cluster: %v", err), "Run this from inside the cluster's network")
		return
	}
	e.checkServer(subject, server)
}

// checkServer says what the server cannot do for us.
func (e *examination) checkServer(subject string, server temporal.Server) {
	before := len(e.findings)
	// Temporal Cloud may give no version, and has all that the newest has.
	if v, err := version.ParseGeneric(server.Version); err == nil && v.LessThan(version.MajorMinor(1, 29)) {
		e.report(Problem, subject, "Temporal "+server.Version+" is too old for Neaptide", "Upgrade the server to 1.29 or later")
		return
	}
	if !temporal.CapabilitiesOf(server.Version).ReportsProblems {
		e.report(Warning, subject, "Temporal "+server.Version+" reports no failing workflow tasks, so a build that panics is not rolled back",
			"Upgrade the server to 1.30 or later, or give each rollout a gate")
	}
	if server.WorkerHeartbeats != nil && !*server.WorkerHeartbeats {
		e.report(Warning, subject, "Temporal keeps no worker heartbeats, so a version stays awake while it has open workflows",
			"Turn on frontend.WorkerHeartbeatsEnabled and frontend.ListWorkersEnabled in the server's dynamic configuration")
	}
	if len(e.findings) == before {
		e.report(OK, subject, fmt.Sprintf("Temporal %s answers", server.Version), "")
	}
}
