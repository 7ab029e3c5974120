//go:build e2e

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/rig"
)

func TestKustomizeWithAGeneratorAndAPrefixGoesLive(t *testing.T) {
	term := newTerminal(t, "kustomize")
	manifest := strings.NewReplacer(
		"temporal-frontend.temporal:7233", local.temporal.Address,
		"    connection: staging-temporal\n", "    connection: staging-temporal\n    namespace: kustomize\n",
	).Replace(term.run("kubectl kustomize examples/kustomize"))
	require.NotRegexp(t, `(?m): (settings|database|temporal)$`, manifest, "a name has not followed its object")
	output, err := term.try("kubectl apply --filename -; neaptide wait staging-greeter", manifest)
	require.NoError(t, err, output)
	assert.Contains(t, output, "Build v2-")
	assert.Contains(t, term.greet(), "Welcome, world")
}

func TestExampleChartDeploysAChangeOfConfig(t *testing.T) {
	term := newTerminal(t, "chart")
	const deploy = `helm upgrade --install greeter examples/chart --set temporal.address=$TEMPORAL_ADDRESS,temporal.namespace=$NAMESPACE,image.tag=v1 %s
		neaptide wait greeter`
	term.run(fmt.Sprintf(deploy, ""))
	assert.Contains(t, term.greet(), "Hello, world")
	term.run(fmt.Sprintf(deploy, "--set config.GREETING=Welcome"))
	assert.Contains(t, term.greet(), "Welcome, world")
	assert.Contains(t, term.run("neaptide history greeter"), "Helm revision 2")
}

// compileTypeScript uses the compiler that the SDK brings along. It checks no types.
const compileTypeScript = `for (const name of ['worker', 'workflows', 'activities']) {
	const type = name === 'workflows' ? 'es6' : 'commonjs';
	require('fs').writeFileSync(name + '.js', require('@swc/core').transformFileSync(name + '.ts', {module: {type}, jsc: {target: 'es2022'}}).code);
}`

func TestTypeScriptExampleServes(t *testing.T) {
	term := newTerminal(t, "typescript")
	installed, err := rig.Find(t.Context(), programs.TypeScriptWorker(programs.TypeScriptVersions[0]))
	require.NoError(t, err)
	dir := filepath.Join(local.Dir, "typescript")
	require.NoError(t, os.CopyFS(dir, os.DirFS(root+"/examples/workers/typescript")))
	require.NoError(t, os.Symlink(filepath.Join(filepath.Dir(installed), "node_modules"), filepath.Join(dir, "node_modules")))
	output, err := term.try(fmt.Sprintf("cd %q; node -", dir), compileTypeScript)
	require.NoError(t, err, output)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.js"), []byte("#!/usr/bin/env node\nrequire('./worker');\n"), 0o700))
	local.AddImage("example.com/typescript-greeter", filepath.Join(dir, "main.js"))

	term.run(`helm install greeter examples/chart --set temporal.address=$TEMPORAL_ADDRESS,temporal.namespace=$NAMESPACE \
		--set image.repository=example.com/typescript-greeter,image.tag=v1
		neaptide wait greeter`)
	assert.Contains(t, term.greet(), "Hello, world")
}
