package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// use is one trigger as the scaler gets it, with the values of its variables.
type use struct {
	trigger.Trigger
	owner *stored.ScaledObject
}

func (e *examination) checkTrigger(ctx context.Context, subject string, so *stored.ScaledObject, written kedav1alpha1.ScaleTriggers) {
	e.checkLink(ctx, subject, so, written)
	if written.MetricType == autoscalingv2.ValueMetricType {
		e.report(Problem, subject, "Its metricType is Value, so the HPA multiplies the pods wanted by the pods there are", "Remove metricType")
	}
	t, err := trigger.ParseWritten(written.Metadata)
	if err == nil {
		if sent, ok := e.fillIn(ctx, subject, so, written.Metadata); ok {
			if t, err = trigger.Parse(sent); err == nil {
				e.uses = append(e.uses, use{t, so})
			}
		}
	}
	if err != nil {
		e.report(Problem, subject, "The scaler refuses its trigger", "Correct "+err.Error())
		return
	}
	isGang := t.MinCount > 1 && !isPaced(so)
	if isGang && (ptr.Deref(so.Spec.MinReplicaCount, 0) < t.MinCount || ptr.Deref(so.Spec.IdleReplicaCount, 0) != 0) {
		e.report(Problem, subject, fmt.Sprintf("Its minCount is %d, but KEDA can give it fewer pods", t.MinCount),
			fmt.Sprintf("Set spec.idleReplicaCount to 0 and spec.minReplicaCount to %d", t.MinCount))
	} else if isGang && so.Spec.IdleReplicaCount == nil {
		e.report(Warning, subject, "Its gang never sleeps, as it has a minReplicaCount and no idleReplicaCount", "Set spec.idleReplicaCount to 0")
	}
	if t.Connection != "" && !slices.ContainsFunc(e.connections.Items, func(c stored.WorkerConnection) bool {
		return c.Namespace == so.Namespace && c.Name == t.Connection
	}) {
		e.report(Problem, subject, fmt.Sprintf("Its trigger names WorkerConnection %q, which does not exist", t.Connection), "Create it in namespace "+so.Namespace)
	}
}

// fillIn returns a trigger's metadata as KEDA sends it. If a variable is empty or cannot be read, it reports that instead.
func (e *examination) fillIn(ctx context.Context, subject string, so *stored.ScaledObject, written map[string]string) (sent map[string]string, ok bool) {
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(written)), func(key string) bool { return !strings.HasSuffix(key, "FromEnv") })
	if len(keys) == 0 {
		return written, true
	}
	sent, ok = maps.Clone(written), true
	container, err := e.container(ctx, so)
	for _, key := range keys {
		if err == nil {
			sent[key], err = e.variable(ctx, so.Namespace, container, written[key])
		}
		switch plain := strings.TrimSuffix(key, "FromEnv"); {
		case err != nil:
			e.report(Skipped, subject, fmt.Sprintf("The value of its key %q is unknown: %v", key, err), "Make sure that KEDA can find a value for each FromEnv key")
			return nil, false
		case strings.TrimSpace(sent[key]) != "":
		case written[plain] != "":
			delete(sent, key)
		default:
			ok = false
			e.report(Problem, subject, fmt.Sprintf("KEDA drops its key %q, since variable %q of container %s is missing or empty", key, written[key], container.Name),
				"Give the variable a value, or take it from a ConfigMap or a Secret. KEDA reads no fieldRef")
		}
	}
	return sent, ok
}
