//go:build e2e

package packaging

import (
	"slices"
	"strings"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
)

const everything = "testdata/everything.yaml"

func TestChartPassesLint(t *testing.T) {
	run(t, "helm", "lint", "--strict", chart)
	run(t, "helm", "lint", "--strict", chart, "--values="+everything)
}

func TestDefaultsNeedNothingButKubernetes(t *testing.T) {
	m := render(t, "")
	assert.ElementsMatch(t, []string{
		"CustomResourceDefinition//workerconnections.neaptide.dev", "CustomResourceDefinition//workerrollouts.neaptide.dev",
		"Deployment/system/neaptide", "Service/system/neaptide", "PodDisruptionBudget/system/neaptide", "NetworkPolicy/system/neaptide",
		"ServiceAccount/system/neaptide", "ClusterRole//neaptide", "ClusterRoleBinding//neaptide",
		"Role/system/neaptide-leader", "RoleBinding/system/neaptide-leader", "ClusterRole//neaptide-view", "ClusterRole//neaptide-edit",
	}, m.keys(""))
	assert.EqualValues(t, 2, *get[appsv1.Deployment](t, m, "Deployment/system/neaptide").Spec.Replicas)
	assert.Empty(t, get[corev1.Service](t, m, "Service/system/neaptide").Spec.ClusterIP, "a headless Service would spread KEDA's calls")
	assert.Equal(t, "neaptide:dev", m.container(t).Image)
	assert.Subset(t, m.container(t).Args, []string{"--replicas=2", "--leader-elect=true", "--advertise=neaptide.system.svc.cluster.local:9090"})
}

func TestSidecarComesFromWhereNeaptideDoes(t *testing.T) {
	const own = "image: {registry: example.com, tag: v1, pullPolicy: Always}, imagePullSecrets: [{name: a}, {name: b}]"
	for sidecar, want := range map[string][]string{
		"{}": {"=example.com/neaptide:v1", "-pull-policy=Always", "-pull-secrets=a", "-pull-secrets=b"},
		"{image: example.com/mirror:v2, imagePullPolicy: Never, imagePullSecrets: [{name: c}]}": {"=example.com/mirror:v2", "-pull-policy=Never", "-pull-secrets=c"},
		"{imagePullSecrets: []}": {"=example.com/neaptide:v1", "-pull-policy=Always"},
	} {
		var got []string
		for _, arg := range render(t, "{"+own+", sidecar: "+sidecar+"}").container(t).Args {
			if rest, ok := strings.CutPrefix(arg, "--sidecar-image"); ok {
				got = append(got, rest)
			}
		}
		assert.Equal(t, want, got, sidecar)
	}
}

func TestEverythingOptionalCanBeLeftOut(t *testing.T) {
	m := render(t, `{crds: {install: false}, rbac: {create: false}, serviceAccount: {create: false, name: own},
		networkPolicy: {enabled: false}, podDisruptionBudget: {enabled: false}, preStopSleepSeconds: 0,
		resources: null, podSecurityContext: null, securityContext: null, nodeSelector: null, topologySpreadConstraints: []}`)
	assert.ElementsMatch(t, []string{"Deployment/system/neaptide", "Service/system/neaptide"}, m.keys(""))
	assert.Equal(t, "own", m.pod(t).Spec.ServiceAccountName)
	assert.Nil(t, m.container(t).Lifecycle)
}

func TestWatchNamespacesBindsNoClusterRole(t *testing.T) {
	m := render(t, "watchNamespaces: [orders, system]")
	assert.Empty(t, m.keys("ClusterRoleBinding/"))
	assert.ElementsMatch(t,
		[]string{"RoleBinding/orders/neaptide", "RoleBinding/system/neaptide", "RoleBinding/system/neaptide-leader"}, m.keys("RoleBinding/"))
	assert.Equal(t,
		get[rbacv1.ClusterRole](t, render(t, ""), "ClusterRole//neaptide").Rules, get[rbacv1.Role](t, m, "Role/orders/neaptide").Rules)
	assert.Contains(t, m.container(t).Args, "--watch-namespaces=orders,system")
}

func TestScalerOnlyMayOnlyReadAndMark(t *testing.T) {
	m := render(t, "scalerOnly: true")
	assert.Empty(t, m.keys("Role/"))
	beyondGet := map[string][]string{}
	for _, rule := range get[rbacv1.ClusterRole](t, m, "ClusterRole//neaptide").Rules {
		if !slices.Equal(rule.Verbs, []string{"get"}) {
			beyondGet[strings.Join(rule.Resources, ",")] = rule.Verbs
		}
	}
	assert.Equal(t, map[string][]string{"pods": {"list", "patch"}, "scaledobjects": {"get", "list", "patch"}}, beyondGet)
	assert.Contains(t, m.container(t).Args, "--scaler-only=true")
}

func TestSecretsCannotBeListedAndNoRuleHasAWildcard(t *testing.T) {
	for values, want := range map[string][]string{"": {"get", "create", "patch", "delete"}, "rbac: {copySecrets: false}": {"get"}} {
		var verbs []string
		for _, rule := range get[rbacv1.ClusterRole](t, render(t, values), "ClusterRole//neaptide").Rules {
			assert.NotContains(t, rule.String(), "*")
			if strings.Contains(rule.String(), "secrets") {
				verbs = append(verbs, rule.Verbs...)
			}
		}
		assert.Equal(t, want, verbs)
	}
}

func TestOnlyKEDAReachesGRPC(t *testing.T) {
	m := render(t, "keda: {namespace: autoscaling}")
	policy := get[networkingv1.NetworkPolicy](t, m, "NetworkPolicy/system/neaptide").Spec
	assert.Equal(t, []networkingv1.PolicyType{networkingv1.PolicyTypeIngress}, policy.PolicyTypes)
	require.Len(t, policy.Ingress, 2)
	grpc, metrics, ports := policy.Ingress[0], policy.Ingress[1], m.container(t).Ports

	assert.Equal(t, ports[0].ContainerPort, grpc.Ports[0].Port.IntVal)
	require.Len(t, grpc.From, 1, "two peers would admit either the namespace or the label")
	assert.Equal(t, map[string]string{corev1.LabelMetadataName: "autoscaling"}, grpc.From[0].NamespaceSelector.MatchLabels)
	assert.Equal(t, map[string]string{"app": "keda-operator"}, grpc.From[0].PodSelector.MatchLabels)

	assert.Equal(t, ports[1].ContainerPort, metrics.Ports[0].Port.IntVal)
	assert.Empty(t, metrics.From)
}

func TestKEDAGetsItsSideOfTLS(t *testing.T) {
	for values, parameters := range map[string][]string{
		"tls: {secretName: server, kedaSecretName: client}":                   {"caCert"},
		"tls: {secretName: server, kedaSecretName: client, clientAuth: true}": {"caCert", "tlsClientCert", "tlsClientKey"},
	} {
		m := render(t, values)
		assert.Contains(t, m.container(t).Args, "--trigger-authentication=neaptide")
		var got []string
		for _, ref := range get[kedav1alpha1.ClusterTriggerAuthentication](t, m, "ClusterTriggerAuthentication//neaptide").Spec.SecretTargetRef {
			assert.Equal(t, "client", ref.Name)
			got = append(got, ref.Parameter)
		}
		assert.Equal(t, parameters, got)
	}
	assert.Empty(t, render(t, "tls: {secretName: server}").keys("ClusterTriggerAuthentication/"), "a public CA needs none")
}

func TestUsersLabelsCannotBreakASelector(t *testing.T) {
	m := render(t, read(t, everything))
	pod := m.pod(t)
	for _, selector := range []map[string]string{
		get[appsv1.Deployment](t, m, "Deployment/system/neaptide").Spec.Selector.MatchLabels,
		get[corev1.Service](t, m, "Service/system/neaptide").Spec.Selector,
		get[policyv1.PodDisruptionBudget](t, m, "PodDisruptionBudget/system/neaptide").Spec.Selector.MatchLabels,
		get[networkingv1.NetworkPolicy](t, m, "NetworkPolicy/system/neaptide").Spec.PodSelector.MatchLabels,
		pod.Spec.TopologySpreadConstraints[0].LabelSelector.MatchLabels,
	} {
		assert.Len(t, selector, 2)
		assert.Subset(t, pod.Labels, selector)
	}
	assert.Subset(t, pod.Labels, map[string]string{"team": "platform", "sidecar": "false"})
}

func TestImageReference(t *testing.T) {
	digest := "sha256:" + strings.Repeat("a", 64)
	for values, want := range map[string]string{
		"image: {repository: 'localhost:5000/neaptide', tag: v1}":                "localhost:5000/neaptide:v1",
		"image: {registry: a.example, tag: v1, digest: '" + digest + "'}":        "a.example/neaptide@" + digest,
		"{image: {registry: a.example}, global: {image: {registry: b.example}}}": "b.example/neaptide:dev",
	} {
		assert.Equal(t, want, render(t, values).container(t).Image)
	}
}

func TestGoKeepsBelowTheMemoryLimit(t *testing.T) {
	limit := func(value string) []corev1.EnvVar { return []corev1.EnvVar{{Name: "GOMEMLIMIT", Value: value}} }
	for values, want := range map[string][]corev1.EnvVar{
		"":                                     limit("460MiB"),
		"resources: {limits: {memory: 1.5Gi}}": limit("1382MiB"),
		"resources: {limits: {memory: 1G}}":    limit("858MiB"),
		"resources: {limits: {memory: 1073741824}}": limit("921MiB"),
		"env: [{name: GOMEMLIMIT, value: 1GiB}]":    limit("1GiB"),
		"resources: {limits: null}":                 nil,
	} {
		assert.Equal(t, want, render(t, values).container(t).Env, values)
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	const credential = "{name: a, address: 'a:1', secretName: a, namespaces: [a]}"
	for values, message := range map[string]string{
		"replicas: 3":                          "replicas",
		"replicaCount: -1":                     "replicaCount",
		"watchNamespaces: orders":              "watchNamespaces",
		"watchNamespaces: ['a,b']":             "watchNamespaces",
		"watchNamespaces: [a, a]":              "watchNamespaces",
		"sampleInterval: 5":                    "sampleInterval",
		"sampleInterval: 21s":                  "sampleInterval",
		"sampleInterval: 99ms":                 "sampleInterval",
		"advertise: neaptide.keda":             "advertise",
		"temporal: {queueReads: 0}":            "queueReads",
		"allowedEndpoints: ['*.tmprl.cloud']":  "allowedEndpoints",
		"image: {tag: 1.10}":                   "tag",
		"image: {repository: 'neaptide:v1'}":   "repository",
		"logging: {level: verbose}":            "level",
		"extraArgs: [--log-level, debug]":      "extraArgs",
		"podLabels: {sidecar: false}":          "sidecar",
		"preStopSleepSeconds: 30":              "terminationGracePeriodSeconds",
		"tls: {enabled: true}":                 "enabled",
		"tls: {kedaSecretName: a}":             "tls.secretName",
		"tls: {secretName: a, clientAuth: on}": "tls.kedaSecretName",

		"credentials: [{name: a, address: 'a:1', secretName: a}]":                          "namespaces",
		"credentials: [{name: a, address: 'https://a:1', secretName: a, namespaces: [a]}]": "address",
		"credentials: [" + credential + ", " + credential + "]":                            "used twice",
		"prometheus: {prometheusRules: {enabled: true, disabled: [NeaptideDwon]}}":         "NeaptideDwon",
	} {
		output, err := template(t, "neaptide", values)
		if assert.Error(t, err, values) {
			assert.Contains(t, output, message, values)
		}
	}
}
