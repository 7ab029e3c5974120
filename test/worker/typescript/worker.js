#!/usr/bin/env node
// A versioned worker that leaves slots, heartbeats and stopping at the SDK's defaults.
const { Context } = require('@temporalio/activity');
const { NativeConnection, Worker } = require('@temporalio/worker');

const env = process.env;

async function Sleep(nanoseconds) {
  const context = Context.current();
  const started = new Date();
  await context.sleep(nanoseconds / 1e6);
  return { BuildID: env.TEMPORAL_WORKER_BUILD_ID, Pod: env.HOSTNAME, Attempt: context.info.attempt, Started: started };
}

async function main() {
  const connection = await NativeConnection.connect({ address: env.TEMPORAL_ADDRESS });
  const worker = await Worker.create({
    connection,
    namespace: env.TEMPORAL_NAMESPACE,
    taskQueue: 'jobs',
    // This is the default in a container. Local pods share the machine's host name.
    identity: `${process.pid}@${env.HOSTNAME}`,
    workflowBundle: { codePath: `${__dirname}/workflows.bundle` },
    activities: { Sleep },
    workerDeploymentOptions: {
      useWorkerVersioning: true,
      version: { deploymentName: env.TEMPORAL_DEPLOYMENT_NAME, buildId: env.TEMPORAL_WORKER_BUILD_ID },
      defaultVersioningBehavior: 'PINNED',
    },
  });
  await worker.run();
  await connection.close();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
