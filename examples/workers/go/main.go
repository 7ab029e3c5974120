// Command greeter is a versioned Temporal worker, as Neaptide runs it.
package main

import (
	"log"
	"os"
	"time"

	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	// Neaptide sets these four variables in each container.
	c, err := client.Dial(client.Options{
		HostPort:  os.Getenv("TEMPORAL_ADDRESS"),
		Namespace: os.Getenv("TEMPORAL_NAMESPACE"),
	})
	if err != nil {
		return err
	}
	defer c.Close()

	w := worker.New(c, "greetings", worker.Options{
		DeploymentOptions: worker.DeploymentOptions{
			UseVersioning: true,
			Version: worker.WorkerDeploymentVersion{
				DeploymentName: os.Getenv("TEMPORAL_DEPLOYMENT_NAME"),
				BuildID:        os.Getenv("TEMPORAL_WORKER_BUILD_ID"),
			},
			DefaultVersioningBehavior: workflow.VersioningBehaviorPinned,
		},
		// What one pod can really run at once.
		MaxConcurrentActivityExecutionSize: 20,
		// Without the sidecar, this lets activities finish after SIGTERM.
		WorkerStopTimeout: 25 * time.Second,
	})
	w.RegisterWorkflow(Greet)
	w.RegisterActivity(Compose)
	return w.Run(worker.InterruptCh())
}
