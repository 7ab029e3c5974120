package convert

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// kedaCase is a ScaledObject with one temporal trigger. Each field holds more YAML for its place.
type kedaCase struct {
	kind, spec, trigger, metadata string
	// authentication is the spec of the object auth, which the trigger then names.
	authKind, authentication string
}

func (c kedaCase) String() (text string) {
	if c.authentication != "" {
		kind := cmp.Or(c.authKind, kindAuthentication)
		text = fmt.Sprintf("apiVersion: keda.sh/v1alpha1\nkind: %s\nmetadata: {name: auth}\nspec: {%s}\n---\n", kind, c.authentication)
		c.trigger += "authenticationRef: {name: auth, kind: " + kind + "}"
	}
	return text + fmt.Sprintf("apiVersion: keda.sh/v1alpha1\nkind: %s\nmetadata: {name: worker, namespace: shop}\n"+
		"spec: {triggers: [{type: temporal, metadata: {endpoint: 'temporal:7233', taskQueue: jobs, %s}, %s}], %s}\n",
		cmp.Or(c.kind, kindScaledObject), c.metadata, c.trigger, c.spec)
}

// run converts the case, and returns its trigger.
func (c kedaCase) run(t *testing.T) (Result, kedav1alpha1.ScaleTriggers) {
	result, err := convert(c.String(), Options{})
	require.NoError(t, err)
	spec, err := scalableOf(result.Others[len(result.Others)-1])
	require.NoError(t, err)
	converted := spec.Triggers[0]
	if converted.Type != temporalType {
		_, err := trigger.ParseWritten(converted.Metadata)
		require.NoError(t, err)
		require.Nil(t, converted.AuthenticationRef)
		require.NotContains(t, converted.Metadata, "enableTLS")
		require.NotContains(t, converted.Metadata, "unsafeSsl")
	}
	return result, converted
}

// requireLosses takes a part of each loss, in order.
func requireLosses(t *testing.T, result Result, want ...string) {
	t.Helper()
	losses := slices.DeleteFunc(slices.Clone(result.Notes), func(n Note) bool { return !n.Lost })
	require.Len(t, losses, len(want))
	for i, part := range want {
		require.Contains(t, losses[i].Text, part)
	}
}

func TestAPlainScaledObjectChangesByTwoLines(t *testing.T) {
	before, _, _ := strings.Cut(sample(t, "keda"), "---\n")
	result, err := convert(before, Options{})
	require.NoError(t, err)
	require.Empty(t, result.Notes)
	after, err := result.YAML()
	require.NoError(t, err)
	want := strings.NewReplacer("type: temporal", "type: external-push", "\"2\"\n", "\"2\"\n        scalerAddress: neaptide.keda:9090\n").Replace(before)
	require.Equal(t, "---\n"+want, string(after))
}

func TestKeysKeepTheMeaningThatKEDAGaveThem(t *testing.T) {
	for written, c := range map[string]struct{ changed, loss string }{
		`taskQueue: 'a,b\c'`:                                         {changed: `taskQueue: 'a\,b\\c'`},
		`taskQueue: "", taskQueueFromEnv: Q`:                         {changed: `taskQueue: null, taskQueueFromEnv: Q`},
		`taskQueueFromEnv: Q, namespace: ""`:                         {},
		`endpoint: "dns:///other:7233"`:                              {changed: `endpoint: "other:7233"`},
		`selectUnversioned: "true"`:                                  {changed: `selectUnversioned: "true"`},
		`includeRunningWorkflowCount: "true"`:                        {changed: `includeRunningWorkflowCount: "true"`},
		`workerDeploymentName: d, workerDeploymentBuildIdFromEnv: B`: {changed: `workerDeploymentName: d, workerDeploymentBuildIdFromEnv: B`},
		`enableTLS: "true", tlsServerName: name, unsafeSsl: "true"`:  {},
		`apiKeyFromEnv: KEY, tlsServerName: name`:                    {changed: `apiKeyFromEnv: KEY, tlsServerName: name`},
		`apiKeyFromEnv: KEY, unsafeSsl: "true"`:                      {`apiKeyFromEnv: KEY`, "metadata.unsafeSsl"},
		`targetQueueSize: "0"`:                                       {`targetQueueSize: "1"`, "metadata.targetQueueSize"},
		`floor: "3"`:                                                 {loss: `metadata["floor"]`},
		`apiKey: hush`:                                               {loss: `metadata["apiKey"]`},
	} {
		t.Run(written, func(t *testing.T) {
			result, got := kedaCase{metadata: written}.run(t)
			var want map[string]string
			require.NoError(t, yaml.Unmarshal([]byte(`{scalerAddress: "neaptide.keda:9090", endpoint: "temporal:7233", taskQueue: jobs, `+c.changed+"}"), &want))
			if want["taskQueue"] == "" {
				delete(want, "taskQueue")
			}
			require.Equal(t, kedav1alpha1.ScaleTriggers{Type: "external-push", Metadata: want}, got)
			requireLosses(t, result, slices.DeleteFunc([]string{c.loss}, func(s string) bool { return s == "" })...)
			require.NotContains(t, fmt.Sprint(result.Notes), "hush")
		})
	}
}

const (
	apiKeyInSecret = "secretTargetRef: [{parameter: apiKey, name: cloud, key: token}]"
	clientCert     = "secretTargetRef: [{parameter: cert, name: client, key: tls.crt}, {parameter: key, name: client, key: tls.key}]"
)

func TestATriggerThatWouldBreakStaysWithKEDA(t *testing.T) {
	for why, c := range map[string]kedaCase{
		"Jobs cannot be scaled in": {kind: kindScaledJob, authentication: apiKeyInSecret},
		"scalingModifiers":         {spec: `advanced: {scalingModifiers: {formula: "jobs / 2", target: "1"}}, fallback: {replicas: 1}`},
		"metadata.buildId":         {metadata: "buildIdFromEnv: BUILD"},
		"version is blank":         {metadata: `workerDeploymentName: "", workerDeploymentBuildId: " "`},
		"plain text":               {metadata: `enableTLS: "false"`, authentication: apiKeyInSecret},
		"from a variable":          {metadata: `endpoint: "", endpointFromEnv: ADDRESS`, authentication: clientCert},
	} {
		t.Run(why, func(t *testing.T) {
			result, _ := c.run(t)
			requireLosses(t, result, why)
			out, err := result.YAML()
			require.NoError(t, err)
			require.Equal(t, "---\n"+strings.NewReplacer(", }", "}", ", ]", "]").Replace(c.String()), string(out))
		})
	}
}

func TestCredentialsBecomeAConnection(t *testing.T) {
	const mutualTLS = "tls: {clientCertSecretRef: {name: client}}"
	for name, c := range map[string]struct {
		kedaCase
		want   string
		losses []string
	}{
		"API key":        {kedaCase{authentication: apiKeyInSecret, metadata: "apiKeyFromEnv: IGNORED"}, "apiKeySecretRef: {name: cloud, key: token}", nil},
		"mutual TLS":     {kedaCase{authentication: clientCert, metadata: `enableTLS: "false"`}, mutualTLS, nil},
		"other keys":     {kedaCase{authentication: strings.ReplaceAll(clientCert, "tls.", "")}, mutualTLS, []string{`in key "tls.crt" of Secret "client"`, `"tls.key"`}},
		"two Secrets":    {kedaCase{authentication: strings.Replace(clientCert, "client", "public", 1)}, mutualTLS, []string{`of Secret "public"`}},
		"key password":   {kedaCase{authentication: clientCert + ", env: [{parameter: keyPassword, name: P}]"}, mutualTLS, []string{"keyPassword"}},
		"idle parameter": {kedaCase{authentication: clientCert + ", env: [{parameter: endpoint, name: E}]"}, mutualTLS, []string{`parameter "endpoint"`}},
		"cluster-wide":   {kedaCase{authentication: clientCert, authKind: kindClusterAuthentication}, mutualTLS, []string{"KEDA's namespace", "KEDA's namespace"}},
		"Vault": {
			kedaCase{authentication: "hashiCorpVault: {secrets: [{parameter: apiKey, path: p, key: k}]}"},
			"apiKeySecretRef: {name: auth, key: apiKey}", []string{"HashiCorp Vault"},
		},
		"CA in a ConfigMap": {
			kedaCase{authentication: apiKeyInSecret + ", configMapTargetRef: [{parameter: ca, name: trust, key: ca.crt}]"},
			"apiKeySecretRef: {name: cloud, key: token}, tls: {caSecretRef: {name: auth}}", []string{`ConfigMap "trust"`},
		},
		"certificate and variable": {
			kedaCase{authentication: clientCert, metadata: "apiKeyFromEnv: KEY"},
			mutualTLS + ", apiKeySecretRef: {name: auth, key: apiKey}", []string{`variable "KEY"`},
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, got := c.run(t)
			want := v1alpha1.WorkerConnectionSpec{Address: "temporal:7233"}
			require.NoError(t, yaml.UnmarshalStrict([]byte("{"+c.want+"}"), &want))
			require.Len(t, result.Connections, 1)
			require.Equal(t, want, result.Connections[0].Spec)
			require.Equal(t, "shop", result.Connections[0].Namespace)
			require.Equal(t, map[string]string{"scalerAddress": DefaultScalerAddress, "connection": "auth", "taskQueue": "jobs"}, got.Metadata)
			requireLosses(t, result, c.losses...)
			require.Equal(t, c.authKind != "", len(result.Others) == 2, "only a cluster-wide one stays")
		})
	}
}

func TestAnAPIKeyInTheWorkersEnvironmentNeedsNoConnection(t *testing.T) {
	result, got := kedaCase{authentication: "env: [{parameter: apiKey, name: KEY}]"}.run(t)
	require.Equal(t, "KEY", got.Metadata["apiKeyFromEnv"])
	require.Empty(t, result.Connections)
	requireLosses(t, result)
}

func TestAMissingAuthenticationNeverMeansPlainText(t *testing.T) {
	result, got := kedaCase{trigger: "authenticationRef: {name: elsewhere}"}.run(t)
	require.Equal(t, "elsewhere", got.Metadata["connection"])
	requireLosses(t, result, "write a WorkerConnection elsewhere for temporal:7233")
}

func TestTriggersShareAConnectionOnlyIfItIsTheSame(t *testing.T) {
	named := kedaCase{trigger: "authenticationRef: {name: auth}"}
	elsewhere := kedaCase{trigger: named.trigger, metadata: `endpoint: "other:7233"`}
	redis := strings.Replace(named.String(), "type: temporal", "type: redis", 1)
	const taken = "apiVersion: neaptide.dev/v1alpha1\nkind: WorkerConnection\nmetadata: {name: auth-2, namespace: shop}\n"
	result, err := convert(strings.Join([]string{kedaCase{authentication: apiKeyInSecret}.String(), named.String(), elsewhere.String(), redis, taken}, "---\n"), Options{})
	require.NoError(t, err)
	addresses := map[string]string{}
	for _, c := range result.Connections {
		addresses[c.Name] = c.Spec.Address
	}
	require.Equal(t, map[string]string{"auth": "temporal:7233", "auth-3": "other:7233"}, addresses)
	require.Equal(t, kindAuthentication, result.Others[0].Kind, "another scaler still needs it")
}

func TestAnObjectFromAClusterCanBeAppliedAgain(t *testing.T) {
	text := strings.Replace(kedaCase{spec: "cooldownPeriod: 315360000"}.String(), "namespace: shop", `namespace: shop, uid: u, resourceVersion: "7",
  annotations: {kubectl.kubernetes.io/last-applied-configuration: old, team: "yes"}`, 1) + "status: {hpaName: h}\n"
	result, err := convert(text, Options{})
	require.NoError(t, err)
	out, err := result.YAML()
	require.NoError(t, err)
	require.NotRegexp(t, "uid|resourceVersion|last-applied|status", string(out))
	require.Regexp(t, `(?s)team: "yes".*cooldownPeriod: 315360000\n`, string(out))
}

func TestAnAnchorDoesNotSpreadTheChange(t *testing.T) {
	result, err := convert(`apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: worker}
spec:
  triggers:
  - {type: temporal, metadata: &shared {endpoint: "temporal:7233", taskQueue: a}}
  - {type: temporal, metadata: {<<: *shared, taskQueue: b}}
  - {type: other, metadata: *shared}
`, Options{})
	require.NoError(t, err)
	out, err := result.YAML()
	require.NoError(t, err)
	require.Equal(t, 2, strings.Count(string(out), "scalerAddress"))
	require.Equal(t, 3, strings.Count(string(out), "temporal:7233"))
}

func TestABadTriggerIsRefusedByItsField(t *testing.T) {
	for want, c := range map[string]kedaCase{
		"spec.triggers[0].metadata.targetQueueSize": {metadata: "targetQueueSize: 5"},
		"metadata.taskQueue is missing":             {metadata: `taskQueue: ""`},
		"kind ScaledObject":                         {kind: "Scaledobject"},
		"queueTypes":                                {metadata: "queueTypes: timers"},
		"workerDeploymentBuildId":                   {metadata: "workerDeploymentName: orders"},
		"is not a host:port":                        {metadata: "endpoint: temporal", authentication: apiKeyInSecret},
		"only one of the parameters cert and key":   {authentication: "env: [{parameter: cert, name: C}]"},
		"spec.secretTargetRef":                      {authentication: "secretTargetRef: {}"},
	} {
		_, err := convert(c.String(), Options{})
		require.ErrorContains(t, err, want)
	}
}
