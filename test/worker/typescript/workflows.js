// These match the Go worker's workflows, so that the same tests can drive either.
const { condition, defineQuery, defineSignal, defineUpdate, proxyActivities, proxyLocalActivities, setHandler } = require('@temporalio/workflow');

const nanosecondsPerMillisecond = 1e6;
// How long after its due end an activity counts as lost.
const lossTimeoutMs = 30_000;

function sleep({ Duration, ActivityQueue, Local, Attempts }) {
  const options = {
    startToCloseTimeout: Duration / nanosecondsPerMillisecond + lossTimeoutMs,
    retry: { initialInterval: '1s', backoffCoefficient: 1, maximumAttempts: Attempts || undefined },
  };
  const activities = Local ? proxyLocalActivities(options) : proxyActivities({ ...options, taskQueue: ActivityQueue || undefined });
  return activities.Sleep(Duration);
}

exports.Job = async function Job(input) {
  return sleep(input);
};

exports.Wait = async function Wait() {
  let finished = false;
  setHandler(defineSignal('finish'), () => {
    finished = true;
  });
  await condition(() => finished);
  // A workflow cannot read its worker's environment. Its activity runs on the same build.
  return sleep({ Duration: 0 });
};

exports.Echo = async function Echo(input) {
  let updated = false;
  setHandler(defineQuery('size'), () => input.length);
  setHandler(defineUpdate('double'), (n) => {
    updated = true;
    return 2 * n;
  });
  const output = await proxyActivities({ scheduleToCloseTimeout: '1m' }).Echo(input);
  await condition(() => updated);
  return output;
};
