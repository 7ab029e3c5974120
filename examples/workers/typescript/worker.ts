// A versioned Temporal worker, as Neaptide runs it.
import { NativeConnection, Worker } from '@temporalio/worker';
import * as activities from './activities';

async function run() {
  // Neaptide sets these four variables in each container.
  const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
  const worker = await Worker.create({
    connection,
    namespace: process.env.TEMPORAL_NAMESPACE,
    taskQueue: 'greetings',
    workflowsPath: require.resolve('./workflows'),
    activities,
    workerDeploymentOptions: {
      useWorkerVersioning: true,
      version: {
        deploymentName: process.env.TEMPORAL_DEPLOYMENT_NAME!,
        buildId: process.env.TEMPORAL_WORKER_BUILD_ID!,
      },
      defaultVersioningBehavior: 'PINNED',
    },
    // What one pod can really run at once.
    maxConcurrentActivityTaskExecutions: 20,
    // Without the sidecar, this lets activities finish after SIGTERM.
    shutdownGraceTime: '25s',
  });
  await worker.run();
  await connection.close();
}

run().catch((error) => {
  console.error(error);
  process.exit(1);
});
