package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/plan"
)

func (p *pass) startGates(ctx context.Context, runs []plan.GateRun) error {
	if len(runs) == 0 {
		return nil
	}
	spec, target := p.rollout.Spec.Rollout.Gate, p.builds[0]
	input, err := p.gateInput(ctx, spec)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if err := p.temporal.StartGate(ctx, Gate{
			GateRun: run, DeploymentName: p.rollout.DeploymentName(), BuildID: target.id, Identity: p.memory.identity,
			WorkflowType: spec.WorkflowType, Timeout: spec.Timeout.Value(),
			Input: input, Encoding: spec.Encoding, MessageType: spec.MessageType,
		}); err != nil {
			return err
		}
		p.tell(ctx, target, normal("GateStarted", "Started gate %s on task queue %q as workflow %s", spec.WorkflowType, run.TaskQueue, run.WorkflowID))
	}
	return nil
}

func (p *pass) gateInput(ctx context.Context, gate *v1alpha1.Gate) ([]byte, error) {
	if gate.InputFrom == nil {
		if gate.Input == nil {
			return nil, nil
		}
		return gate.Input.Raw, nil
	}
	input, where, found, err := p.readInput(ctx, gate.InputFrom)
	switch {
	case apierrors.IsNotFound(err) || (err == nil && !found):
		return nil, waitFor(reasonGateInputMissing, "spec.rollout.gate.inputFrom names %s, which does not exist. Create it", where)
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", where, err)
	case strings.HasPrefix(string(gate.Encoding), "json/") && !json.Valid(input):
		return nil, waitFor(reasonGateInputMissing,
			"spec.rollout.gate.inputFrom names %s, which is not JSON. Correct it, or set the encoding binary/plain", where)
	}
	return append([]byte{}, input...), nil
}

func (p *pass) readInput(ctx context.Context, from *v1alpha1.InputSource) (input []byte, where string, found bool, err error) {
	if ref := from.SecretKeyRef; ref != nil {
		var secret corev1.Secret
		err = p.Reader.Get(ctx, client.ObjectKey{Namespace: p.rollout.Namespace, Name: ref.Name}, &secret)
		input, found = secret.Data[ref.Key]
		return input, fmt.Sprintf("key %q of Secret %s", ref.Key, ref.Name), found, err
	}
	ref := from.ConfigMapKeyRef
	var configMap corev1.ConfigMap
	err = p.Reader.Get(ctx, client.ObjectKey{Namespace: p.rollout.Namespace, Name: ref.Name}, &configMap)
	input, found = configMap.BinaryData[ref.Key]
	if text, ok := configMap.Data[ref.Key]; ok {
		input, found = []byte(text), true
	}
	return input, fmt.Sprintf("key %q of ConfigMap %s", ref.Key, ref.Name), found, err
}
