// Bundles the workflows once, as a production image would, so that a worker starts quickly.
const { writeFileSync } = require('node:fs');
const { bundleWorkflowCode } = require('@temporalio/worker');

bundleWorkflowCode({ workflowsPath: require.resolve('./workflows') }).then(({ code }) => {
  writeFileSync(`${__dirname}/workflows.bundle`, code);
});
