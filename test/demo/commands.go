package main

import (
	"fmt"

	"github.com/neaptide-dev/neaptide/test/worker"
)

// suggestCommands prints commands that can be pasted into a shell as they are.
func (d *demo) suggestCommands() {
	buildID, address := d.timeline.current(), d.neaptide.GRPC
	trigger := fmt.Sprintf(`{"namespace":%q,"name":"by-hand","scalerMetadata":{"endpoint":%q,"workerDeploymentName":%q,"workerDeploymentBuildId":%q}}`,
		namespace, d.server.Address, deploymentName, buildID)

	d.screen.heading("Things to try in another terminal")
	d.suggest("Look at the cluster",
		"export KUBECONFIG="+d.Kubeconfig,
		"kubectl get workerrollouts,scaledobjects,deployments,pods",
		"kubectl describe workerrollout "+rolloutName)
	d.suggest("Check the scaler's health, and list its services",
		"grpcurl -plaintext "+address+" grpc.health.v1.Health/Check",
		"grpcurl -plaintext "+address+" list")
	d.suggest("Ask it what KEDA asks",
		"TRIGGER='"+trigger+"'",
		`grpcurl -plaintext -emit-defaults -d "$TRIGGER" `+address+" externalscaler.ExternalScaler/IsActive",
		`grpcurl -plaintext -emit-defaults -d "{\"scaledObjectRef\":$TRIGGER}" `+address+" externalscaler.ExternalScaler/GetMetrics")
	d.suggest("Ask it why",
		fmt.Sprintf(`grpcurl -plaintext -d '{"name":%q}' %s neaptide.v1alpha1.Inspector/Explain`, d.timeline.pool(buildID).Deployment, address))
	d.suggest("Wake the worker, with Temporal's CLI",
		fmt.Sprintf("temporal workflow execute --address %s --task-queue %s --type %s", d.server.Address, promptQueue, worker.Job))
	d.suggest("Deploy v3",
		fmt.Sprintf(`kubectl patch workerrollout %s --type=json -p '[{"op":"replace","path":"/spec/template/spec/containers/0/image","value":%q}]'`,
			rolloutName, template("v3").Spec.Containers[0].Image))
	d.suggest("Read the logs", "ls "+d.LogDir)
}

func (d *demo) suggest(purpose string, commands ...string) {
	d.screen.say(d.screen.paint(dim, "  # "+purpose))
	for _, command := range commands {
		d.screen.say("  " + command)
	}
}
