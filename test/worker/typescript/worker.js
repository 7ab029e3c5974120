#!/usr/bin/env node
// A worker that leaves slots, heartbeats and stopping at the SDK's defaults. It reads the Go
// worker's environment, and so is unversioned without a deployment name.
const { parseArgs } = require('node:util');
const { Context } = require('@temporalio/activity');
const { WorkflowExecutionAlreadyStartedError } = require('@temporalio/client');
const { NativeConnection, Runtime, Worker } = require('@temporalio/worker');
const nexus = require('nexus-rpc');

const env = process.env;
const { values: flags } = parseArgs({
  options: {
    queues: { type: 'string', default: 'jobs' }, // Only one.
    address: { type: 'string', default: env.TEMPORAL_ADDRESS },
    heartbeat: { type: 'string' },
    slots: { type: 'string' },
    'activities-only': { type: 'boolean' },
    tuner: { type: 'boolean' },
    nexus: { type: 'boolean' },
    'fail-activities': { type: 'boolean' },
    panic: { type: 'boolean' },
  },
});

async function Sleep(nanoseconds) {
  if (flags['fail-activities']) throw new Error('the activity failed on purpose');
  const context = Context.current();
  const started = new Date();
  await context.sleep(nanoseconds / 1e6);
  return { BuildID: env.TEMPORAL_WORKER_BUILD_ID, Pod: env.HOSTNAME, Attempt: context.info.attempt, Started: started };
}

const SERVING = 1;

// Returns its input after two calls of its own: a health check, which is of a service that the sidecar
// does not know, and a second start of its workflow, which must be refused with an error of the right type.
async function Echo(input) {
  const { client, info } = Context.current();
  const { status } = await client.connection.healthService.check({ service: 'temporal.api.workflowservice.v1.WorkflowService' });
  if (status !== SERVING) throw new Error(`Temporal's health is ${status}`);
  const refusal = await client.workflow.start('Echo', { workflowId: info.workflowExecution.workflowId, taskQueue: info.taskQueue }).catch((error) => error);
  if (!(refusal instanceof WorkflowExecutionAlreadyStartedError)) throw new Error(`a second start was not refused as a duplicate: ${refusal}`);
  return input;
}

const builds = nexus.serviceHandler(nexus.service('builds', { build: nexus.operation() }), {
  build: async () => env.TEMPORAL_WORKER_BUILD_ID,
});

function deploymentOptions() {
  if (!env.TEMPORAL_DEPLOYMENT_NAME) return undefined;
  return {
    useWorkerVersioning: true,
    version: { deploymentName: env.TEMPORAL_DEPLOYMENT_NAME, buildId: env.TEMPORAL_WORKER_BUILD_ID },
    defaultVersioningBehavior: 'PINNED',
  };
}

async function main() {
  if (flags.heartbeat) Runtime.install({ workerHeartbeatInterval: flags.heartbeat });
  const connection = await NativeConnection.connect({ address: flags.address });
  const worker = await Worker.create({
    connection,
    namespace: env.TEMPORAL_NAMESPACE,
    taskQueue: flags.queues,
    // This is the default in a container. Local pods share the machine's host name.
    identity: `${process.pid}@${env.HOSTNAME}`,
    workflowBundle: flags['activities-only'] ? undefined : { codePath: `${__dirname}/${flags.panic ? 'broken' : 'workflows'}.bundle` },
    activities: { Sleep, Echo },
    nexusServices: flags.nexus ? [builds] : undefined,
    maxConcurrentActivityTaskExecutions: flags.slots ? Number(flags.slots) : undefined,
    workerDeploymentOptions: deploymentOptions(),
    tuner: flags.tuner ? { tunerOptions: { targetMemoryUsage: 0.9, targetCpuUsage: 0.9 } } : undefined,
  });
  await worker.run();
  await connection.close();
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
