// Bundles the workflows once, as a production image would, so that a worker starts quickly.
const { writeFileSync } = require('node:fs');
const { bundleWorkflowCode } = require('@temporalio/worker');

for (const name of ['workflows', 'broken']) {
  bundleWorkflowCode({ workflowsPath: require.resolve(`./${name}`) }).then(({ code }) => {
    writeFileSync(`${__dirname}/${name}.bundle`, code);
  });
}
