// These match the Go worker's workflows, so that the same tests can drive either.
const { condition, defineSignal, proxyActivities, setHandler } = require('@temporalio/workflow');

const nanosecondsPerMillisecond = 1e6;
// How long after its due end an activity counts as lost.
const lossTimeoutMs = 30_000;

function activities(durationMs, taskQueue) {
  return proxyActivities({
    taskQueue,
    startToCloseTimeout: durationMs + lossTimeoutMs,
    retry: { initialInterval: '1s', backoffCoefficient: 1 },
  });
}

exports.Job = async function Job(input) {
  return activities(input.Duration / nanosecondsPerMillisecond, input.ActivityQueue || undefined).Sleep(input.Duration);
};

exports.Wait = async function Wait() {
  let finished = false;
  setHandler(defineSignal('finish'), () => {
    finished = true;
  });
  await condition(() => finished);
  // A workflow cannot read its worker's environment. Its activity runs on the same build.
  return activities(0).Sleep(0);
};
