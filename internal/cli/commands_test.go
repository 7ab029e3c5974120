package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const manifests = "convert/testdata/"

func execute(t *testing.T, stdin string, commandLine ...string) (stdout, stderr string, err error) {
	var out, errOut strings.Builder
	root := NewCommand("1.2.3", commandLine)
	root.SetIn(strings.NewReader(stdin))
	root.SetOut(&out)
	root.SetErr(&errOut)
	if err = root.ExecuteContext(t.Context()); err != nil {
		err = withAdvice(err)
	}
	return out.String(), errOut.String(), err
}

func TestConvertReadsFilesFoldersAndStandardInput(t *testing.T) {
	text, err := os.ReadFile(manifests + "hpa.yaml")
	require.NoError(t, err)
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "worker.YML"), text, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "README.md"), []byte("{{"), 0o600))
	want, notes, err := execute(t, string(text), "neaptide", "convert")
	require.NoError(t, err)
	require.Contains(t, want, "kind: WorkerRollout")
	require.Contains(t, notes, "not carried over: spec.drainingDeployment")

	for _, args := range [][]string{{"-"}, {"-f", "-"}, {manifests + "hpa.yaml"}, {"-f", folder}} {
		got, _, err := execute(t, string(text), append([]string{"neaptide", "convert"}, args...)...)
		require.NoError(t, err)
		require.Equal(t, want, got, args)
	}
}

func TestConvertPointsKEDAsTriggersAtTheGivenAddress(t *testing.T) {
	for want, args := range map[string][]string{"neaptide.keda:9090": nil, "scaler.ops:80": {"--scaler-address", "scaler.ops:80"}} {
		out, _, err := execute(t, "", append([]string{"neaptide", "convert", manifests + "keda.yaml"}, args...)...)
		require.NoError(t, err)
		require.Equal(t, 2, strings.Count(out, "scalerAddress: "+want+"\n"))
	}
}

func TestEveryErrorSaysWhatToDoNext(t *testing.T) {
	withoutKubeconfig(t)
	for args, want := range map[string]string{
		"status":                             "--kubeconfig or --context",
		"status a b":                         "Use: neaptide status [NAME]",
		"status a -A":                        "use -n in place of -A",
		"status -o wide":                     "use json or yaml",
		"stats":                              "Did you mean",
		"wait":                               "Use: neaptide wait NAME",
		"wait a --timeout -1s":               "such as 30m",
		"wait a --timeout 5":                 "--help",
		"promote a b":                        "Use: neaptide promote NAME",
		"wake a":                             "Use: neaptide wake NAME BUILD",
		"wake a b --for -1m":                 "such as 10m",
		"adopt":                              "Use: neaptide adopt NAME",
		"doctor":                             "--kubeconfig or --context",
		"convert":                            "Give the manifests",
		"convert absent.yaml":                "Check the path",
		"convert --task-queues a":            "as in mail=outbox,inbox",
		"convert --scaler-address neaptide":  "as in neaptide.keda:9090",
		"doctor --scaler-address http://a:1": "as in neaptide.keda:9090",
		"serve --log-format pretty":          "json or text",

		"convert --strict " + manifests + "hpa.yaml": "leave out --strict",
	} {
		out, _, err := execute(t, "", strings.Fields("neaptide "+args)...)
		require.ErrorContains(t, err, want, args)
		require.Empty(t, out, args)
	}
}

func TestItServesAsAPluginOfKubectl(t *testing.T) {
	help, _, err := execute(t, "", "/usr/local/bin/kubectl-neaptide", "status", "--help")
	require.NoError(t, err)
	require.Contains(t, help, "kubectl neaptide status [NAME]")
	completions, _, err := execute(t, "", "kubectl_complete-neaptide", "pro")
	require.NoError(t, err)
	require.True(t, strings.HasPrefix(completions, "promote\t"), completions)
}

func TestVersionIsTheLinkers(t *testing.T) {
	out, _, err := execute(t, "", "neaptide", "--version")
	require.NoError(t, err)
	require.Equal(t, "neaptide version 1.2.3\n", out)
}

func TestNamesAndMessagesCannotSteerTheTerminal(t *testing.T) {
	_, _, err := execute(t, `{apiVersion: temporal.io/v1alpha1, kind: WorkerDeployment, metadata: {name: "a\e[2Jb"}}`, "neaptide", "convert")
	require.Error(t, err)
	var shown strings.Builder
	printError(&shown, err)
	require.Contains(t, shown.String(), "WorkerDeployment a [2Jb")

	s := newAPIServer(t)
	s.add("orders", "image: worker")
	s.merge("orders", `{status: {conditions: [{type: Ready, status: "True", reason: Live, message: "Build \e[2J is Current"}]}}`)
	out, err := s.run("wait orders")
	require.NoError(t, err)
	require.Contains(t, out, "Build  [2J is Current")
}
