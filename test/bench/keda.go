package main

import (
	"context"
	"fmt"
	"strconv"
	"time"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/test/rig"
)

// targetQueueSize is the default of both scalers.
const targetQueueSize = 5

// keda runs a fleet under KEDA's own temporal scaler, and deploys as its users do.
type keda struct {
	name string
	// tuned means polls each 5 s, and no limit on a step up.
	tuned bool
	// countsWorkflows sets includeRunningWorkflowCount, which keeps a pod for any open workflow.
	countsWorkflows bool
}

func (k keda) String() string { return k.name }

// release holds the new build at one pod until it polls, sets it Current, and lets go.
// The old build is left to its own ScaledObject.
func (k keda) release(ctx context.Context, f *fleet, buildID string) (string, error) {
	version := rig.Version{Address: f.server.Address, TemporalNamespace: f.namespace(), DeploymentName: f.name, BuildID: buildID}
	deployment := rig.Deployment(f.namespace(), f.name+"-"+buildID, version, f.workerArgs()...)
	deployment.Spec.Template.Labels[fleetLabel] = f.name
	held := k.scaledObject(f, deployment.Name, buildID)
	for _, object := range []client.Object{deployment, held} {
		if err := f.Kube.Create(ctx, object); err != nil {
			return "", fmt.Errorf("create objects: %w", err)
		}
	}
	if err := f.awaitRegistration(ctx, buildID); err != nil {
		return "", err
	}
	if err := f.setCurrent(ctx, buildID); err != nil {
		return "", err
	}
	free := held.DeepCopy()
	free.Spec.MinReplicaCount = new(int32(0))
	if err := f.Kube.Patch(ctx, free, client.MergeFrom(held)); err != nil {
		return "", fmt.Errorf("lower minimum: %w", err)
	}
	return buildID, nil
}

func (k keda) scaledObject(f *fleet, name, buildID string) *kedav1alpha1.ScaledObject {
	cooldownSeconds := int32(f.cooldown() / time.Second)
	spec := kedav1alpha1.ScaledObjectSpec{
		ScaleTargetRef:  &kedav1alpha1.ScaleTarget{Name: name},
		MinReplicaCount: new(int32(1)),
		MaxReplicaCount: new(int32(maxPods)),
		CooldownPeriod:  &cooldownSeconds,
		// Without this, a build that has had no backlog yet loses its pod the moment it is let go.
		InitialCooldownPeriod: &cooldownSeconds,
		Triggers: []kedav1alpha1.ScaleTriggers{{Type: "temporal", Metadata: map[string]string{
			"endpoint":                    f.server.Address,
			"namespace":                   f.namespace(),
			"taskQueue":                   f.name,
			"workerDeploymentName":        f.name,
			"workerDeploymentBuildId":     buildID,
			"targetQueueSize":             strconv.Itoa(targetQueueSize),
			"includeRunningWorkflowCount": strconv.FormatBool(k.countsWorkflows),
		}}},
	}
	if k.tuned {
		spec.PollingInterval = new(int32(5))
		spec.Advanced = &kedav1alpha1.AdvancedConfig{
			HorizontalPodAutoscalerConfig: &kedav1alpha1.HorizontalPodAutoscalerConfig{Behavior: tunedBehavior(f.followsLoad)},
		}
	}
	return &kedav1alpha1.ScaledObject{ObjectMeta: f.objectMeta(name), Spec: spec}
}

func tunedBehavior(followsLoad bool) *autoscalingv2.HorizontalPodAutoscalerBehavior {
	behavior := &autoscalingv2.HorizontalPodAutoscalerBehavior{ScaleUp: &autoscalingv2.HPAScalingRules{
		StabilizationWindowSeconds: new(int32(0)),
		Policies:                   []autoscalingv2.HPAScalingPolicy{{Type: autoscalingv2.PodsScalingPolicy, Value: maxPods, PeriodSeconds: 1}},
	}}
	if followsLoad {
		// The HPA's own 5 minutes would hold each peak for most of a workload.
		behavior.ScaleDown = &autoscalingv2.HPAScalingRules{StabilizationWindowSeconds: new(int32(30))}
	}
	return behavior
}
