// The workflows of a worker with --panic. An error that is not one of Temporal's fails the workflow's task.
exports.Job = async function Job() {
  throw new TypeError('this build is broken on purpose');
};
