package act

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/observe"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

func (a Actor) startGates(ctx context.Context, w *observe.World, runs []plan.GateRun) error {
	if len(runs) == 0 {
		return nil
	}
	gate, target := a.Rollout.Spec.Rollout.Gate, w.Snapshot.Target
	input, err := gateInput(ctx, a.Reader, a.Rollout.Namespace, gate)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if err := w.Link.Temporal.StartPinned(ctx, temporal.PinnedWorkflow{
			ID: run.WorkflowID, Type: gate.WorkflowType, TaskQueue: run.TaskQueue, Timeout: gate.Timeout.Value(),
			DeploymentName: a.Rollout.DeploymentName(), BuildID: target, Identity: w.Snapshot.Identity,
			Input: input, Encoding: string(gate.Encoding), MessageType: gate.MessageType,
		}); err != nil {
			return err
		}
		a.Status.Tell(ctx, w.Builds[target].Revision.Object,
			plan.Normal(v1alpha1.ReasonGateStarted, "Started gate %s on task queue %q as workflow %s", gate.WorkflowType, run.TaskQueue, run.WorkflowID))
	}
	return nil
}

// gateInput reads the input only now, so that a secret is in no snapshot and no plan.
func gateInput(ctx context.Context, reader client.Reader, namespace string, gate *v1alpha1.Gate) ([]byte, error) {
	if gate.InputFrom == nil {
		if gate.Input == nil {
			return nil, nil
		}
		return gate.Input.Raw, nil
	}
	input, where, found, err := readInput(ctx, reader, namespace, gate.InputFrom)
	switch {
	case apierrors.IsNotFound(err) || (err == nil && !found):
		return nil, Refusal{Cause: plan.Because(v1alpha1.ReasonGateInputInvalid, "spec.rollout.gate.inputFrom names %s, which does not exist. Create it", where)}
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", where, err)
	case strings.HasPrefix(string(gate.Encoding), "json/") && !json.Valid(input):
		return nil, Refusal{Cause: plan.Because(v1alpha1.ReasonGateInputInvalid,
			"spec.rollout.gate.inputFrom names %s, which is not JSON. Correct it, or set the encoding binary/plain", where)}
	}
	return append([]byte{}, input...), nil
}

func readInput(ctx context.Context, reader client.Reader, namespace string, from *v1alpha1.InputSource) (input []byte, where string, found bool, err error) {
	if ref := from.SecretKeyRef; ref != nil {
		var secret corev1.Secret
		err = reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &secret)
		input, found = secret.Data[ref.Key]
		return input, fmt.Sprintf("key %q of Secret %s", ref.Key, ref.Name), found, err
	}
	ref := from.ConfigMapKeyRef
	var configMap corev1.ConfigMap
	err = reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: ref.Name}, &configMap)
	input, found = configMap.BinaryData[ref.Key]
	if text, ok := configMap.Data[ref.Key]; ok {
		input, found = []byte(text), true
	}
	return input, fmt.Sprintf("key %q of ConfigMap %s", ref.Key, ref.Name), found, err
}
