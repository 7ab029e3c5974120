package doctor

import (
	"maps"
	"testing"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// unversioned makes the trigger one for the queue jobs.
func (p *installation) unversioned() {
	p.so.Spec.Triggers[0].Metadata = map[string]string{"scalerAddress": "neaptide.keda:9090", "endpoint": "temporal:7233", "taskQueue": "jobs"}
}

func (p *installation) add(t *testing.T, manifest string) {
	object := &unstructured.Unstructured{}
	require.NoError(t, yaml.Unmarshal([]byte(manifest), &object.Object))
	p.others = append(p.others, object)
}

func requireOne(t *testing.T, findings []Finding, level Level, text string) {
	t.Helper()
	require.Len(t, findings, 1)
	require.Equal(t, level, findings[0].Level, findings[0])
	require.Contains(t, findings[0].Subject+": "+findings[0].Message+". "+findings[0].Fix, text)
}

func TestATriggerWithNoKeysIsKnownByEverySpellingOfItsAddress(t *testing.T) {
	for _, address := range []string{
		"neaptide:9090", "neaptide.keda:9090", "neaptide.keda.svc:9090", "Neaptide.keda.svc.cluster.local.:9090",
		"dns:///neaptide.keda.svc.example.org:9090", "10.0.0.7:9090",
	} {
		t.Run(address, func(t *testing.T) {
			requireOne(t, examine(t, func(p *installation) { p.so.Spec.Triggers[0].Metadata = map[string]string{"scalerAddress": address} }), Problem, "refuses its trigger")
		})
	}
}

func TestAServiceThatTheChartDidNotMakeIsKnownByARolloutOrTheFlag(t *testing.T) {
	withNoKeys := func(change func(*installation)) []Finding {
		return examine(t, func(p *installation) {
			p.service.Labels, p.so.Spec.Triggers[0].Metadata = nil, map[string]string{"scalerAddress": "neaptide.keda.svc:9090"}
			change(p)
		})
	}
	requireOne(t, withNoKeys(func(*installation) {}), Skipped, "No ScaledObject here names it")
	requireOne(t, withNoKeys(func(p *installation) { p.scalerAddress = "neaptide.keda:9090" }), Problem, "refuses its trigger")
	requireOne(t, withNoKeys(func(p *installation) {
		pool := p.so.DeepCopy()
		pool.Name, pool.Labels = "pool", map[string]string{v1alpha1.RolloutLabel: "orders"}
		pool.Spec.Triggers[0].Metadata = map[string]string{
			"scalerAddress": "neaptide.keda:9090", "connection": "orders", "workerDeploymentName": "shop/orders", "workerDeploymentBuildId": "v1",
		}
		p.neighbours = append(p.neighbours, *pool)
	}), Problem, "refuses its trigger")
}

func TestSomeoneElsesScalerIsNotJudged(t *testing.T) {
	beside := func(keys map[string]string) []Finding {
		return examine(t, func(p *installation) {
			p.add(t, `{apiVersion: v1, kind: Service, metadata: {namespace: keda, name: other}, spec: {type: ExternalName, ports: [{port: 9090}]}}`)
			other := p.so.DeepCopy()
			other.Name, other.Spec.Fallback = "other", &kedav1alpha1.Fallback{}
			other.Spec.Triggers[0].Metadata = map[string]string{"scalerAddress": "other.keda:9090"}
			maps.Copy(other.Spec.Triggers[0].Metadata, keys)
			p.neighbours = append(p.neighbours, *other)
		})
	}
	require.Empty(t, beside(map[string]string{"hosts": "example.com"}))
	requireOne(t, beside(map[string]string{"endpoint": "temporal:7233", "taskQueue": "jobs"}), Skipped, "--scaler-address")
	require.Empty(t, beside(map[string]string{"scalerAddress": "192.0.2.1:9090", "endpoint": "temporal:7233", "taskQueue": "jobs"}))
}

func TestFaultsOfATriggerWithNoVersion(t *testing.T) {
	authenticate := func(p *installation, parameter string) {
		p.so.Spec.Triggers[0].AuthenticationRef = &kedav1alpha1.AuthenticationRef{Name: "auth"}
		p.add(t, `{apiVersion: keda.sh/v1alpha1, kind: TriggerAuthentication, metadata: {namespace: shop, name: auth},
			spec: {secretTargetRef: [{parameter: `+parameter+`, name: s, key: k}]}}`)
	}
	for name, c := range map[string]struct {
		level  Level
		text   string
		change func(*installation)
	}{
		"sound":                {OK, "", func(*installation) {}},
		"blank version":        {Problem, "workerDeploymentName", func(p *installation) { p.metadata()["workerDeploymentName"] = "" }},
		"missing variable":     {Problem, `variable "NAME"`, func(p *installation) { p.metadata()["namespaceFromEnv"] = "NAME" }},
		"fallback":             {Problem, "Remove spec.fallback", func(p *installation) { p.so.Spec.Fallback = &kedav1alpha1.Fallback{} }},
		"metric of type Value": {Problem, "Remove metricType", func(p *installation) { p.so.Spec.Triggers[0].MetricType = "Value" }},
		"StatefulSet":          {Warning, "deletion cost", func(p *installation) { p.so.Spec.ScaleTargetRef.Kind = "StatefulSet" }},
		"formula": {Warning, "scalingModifiers", func(p *installation) {
			p.so.Spec.Advanced = &kedav1alpha1.AdvancedConfig{ScalingModifiers: kedav1alpha1.ScalingModifiers{Formula: "jobs / 5"}}
		}},
		"leftover enableTLS":   {Problem, "Remove enableTLS", func(p *installation) { p.metadata()["enableTLS"] = "true" }},
		"doubtful enableTLS":   {Warning, "Remove enableTLS", func(p *installation) { p.metadata()["enableTLS"], p.service.Spec.Ports[0].AppProtocol = "true", nil }},
		"missing enableTLS":    {Problem, "Add enableTLS", func(p *installation) { p.service.Spec.Ports[0].AppProtocol = new("tls") }},
		"leftover credentials": {Problem, "Temporal is called without them", func(p *installation) { authenticate(p, "apiKey") }},
		"credentials beside a connection": {Warning, "has no effect", func(p *installation) {
			authenticate(p, "cert")
			p.metadata()["connection"] = "orders"
			delete(p.metadata(), "endpoint")
		}},
		"mutual TLS to Neaptide": {OK, "", func(p *installation) {
			authenticate(p, "tlsClientCert")
			p.metadata()["enableTLS"], p.service.Spec.Ports[0].AppProtocol = "true", new("tls")
		}},
		"ScaledJob": {Problem, "Jobs cannot be scaled in", func(p *installation) {
			p.add(t, `{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, metadata: {namespace: shop, name: batch}, spec: {triggers: [
				{type: external, metadata: {scalerAddress: "neaptide.keda:9090"}}]}}`)
			p.add(t, `{apiVersion: keda.sh/v1alpha1, kind: ScaledJob, metadata: {namespace: shop, name: other}, spec: {triggers: [
				{type: external, metadata: {scalerAddress: "other.keda:9090"}}]}}`)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			if findings := examine(t, func(p *installation) { p.unversioned(); c.change(p) }); c.level == OK {
				require.Empty(t, findings)
			} else {
				requireOne(t, findings, c.level, c.text)
			}
		})
	}
}

func TestAVersionsVariableIsFoundWhereKEDAFindsIt(t *testing.T) {
	const name = "TEMPORAL_WORKER_BUILD_ID"
	named := corev1.LocalObjectReference{Name: "build"}
	from := func(source corev1.EnvVarSource) corev1.Container {
		return corev1.Container{Env: []corev1.EnvVar{{Name: name, ValueFrom: &source}}}
	}
	prefixed := []corev1.EnvFromSource{{Prefix: "TEMPORAL_WORKER_", ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: named}}}
	for place, c := range map[string]struct {
		container corev1.Container
		found     bool
	}{
		"nowhere":        {corev1.Container{}, false},
		"empty":          {corev1.Container{Env: []corev1.EnvVar{{Name: name}}}, false},
		"a pod's label":  {from(corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.labels['build']"}}), false},
		"a Secret":       {from(corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{LocalObjectReference: named, Key: "id"}}), true},
		"a ConfigMap":    {from(corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: named, Key: "BUILD_ID"}}), true},
		"a missing key":  {from(corev1.EnvVarSource{ConfigMapKeyRef: &corev1.ConfigMapKeySelector{LocalObjectReference: named, Key: "id"}}), false},
		"envFrom":        {corev1.Container{EnvFrom: prefixed}, true},
		"emptied by env": {corev1.Container{EnvFrom: prefixed, Env: []corev1.EnvVar{{Name: name}}}, false},
	} {
		t.Run(place, func(t *testing.T) {
			findings := examine(t, func(p *installation) {
				meta := metav1.ObjectMeta{Namespace: "shop", Name: named.Name}
				p.container = c.container
				p.others = append(p.others, &corev1.ConfigMap{ObjectMeta: meta, Data: map[string]string{"BUILD_ID": "v1"}},
					&corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"id": []byte("v1")}})
			})
			if c.found {
				require.Empty(t, findings)
			} else {
				requireOne(t, findings, Problem, name)
			}
		})
	}
	requireOne(t, examine(t, func(p *installation) { p.so.Spec.ScaleTargetRef.EnvSourceContainerName = "proxy" }), Problem, "of container proxy")
	requireOne(t, examine(t, func(p *installation) { p.container.Env[0].Value = "__v1" }), Problem, "refuses its trigger")
}
