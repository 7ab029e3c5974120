package render

import (
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

const podWithConfig = `
initContainers: [{name: init, envFrom: [{configMapRef: {name: a}}, {secretRef: {name: s}}]}]
containers:
  - name: worker
    env:
      - {name: B, valueFrom: {configMapKeyRef: {name: b, key: k, optional: true}}}
      - {name: C, valueFrom: {configMapKeyRef: {name: c, key: k, optional: true}}}
      - {name: T, valueFrom: {secretKeyRef: {name: t, key: k}}}
volumes:
  - {name: one, configMap: {name: c}}
  - {name: two, projected: {sources: [{configMap: {name: d}}, {secret: {name: u}}]}}
  - {name: three, secret: {secretName: a}}
`

func TestEveryWayToNameConfigIsFoundAndRenamed(t *testing.T) {
	p := gang()
	require.NoError(t, yaml.UnmarshalStrict([]byte(podWithConfig), &p.Spec.Template.Spec))
	var found []string
	p.Config = &Config{}
	for _, ref := range ConfigRefs(&p.Spec.Template.Spec) {
		found = append(found, ref.String()+map[bool]string{true: "?"}[ref.Optional])
		p.Config.Copies = append(p.Config.Copies, Copy{ref.ConfigName, "1"})
	}
	require.Equal(t, "ConfigMap a, ConfigMap b?, ConfigMap c, ConfigMap d, Secret a, Secret s, Secret t, Secret u", strings.Join(found, ", "))

	d := p.Deployment()
	for i, ref := range ConfigRefs(&d.Spec.Template.Spec) {
		require.Equal(t, p.Config.Copies[i].CopyName(p.Rollout.Name, p.BuildID), ref.Name)
	}
	template, config := SplitConfig(d)
	require.Equal(t, p.Config, config)
	require.Equal(t, p.Spec.Template.Spec.Volumes, WithoutInjection(template).Spec.Volumes)
}

// A new field of Kubernetes that names a ConfigMap must be added to visitConfig.
func TestPodsHaveNoOtherWayToNameAConfigMap(t *testing.T) {
	var paths []string
	var walk func(path string, of reflect.Type)
	walk = func(path string, of reflect.Type) {
		switch {
		case of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice:
			walk(path, of.Elem())
		case strings.HasPrefix(of.Name(), "ConfigMap"):
			paths = append(paths, path)
		case of.Kind() == reflect.Struct && of.Name() != "EphemeralContainer": // A template can have none.
			for field := range of.Fields() {
				walk(path+"."+field.Name, field.Type)
			}
		}
	}
	walk("", reflect.TypeFor[corev1.PodSpec]())
	require.Equal(t, []string{
		".Volumes.VolumeSource.ConfigMap", ".Volumes.VolumeSource.Projected.Sources.ConfigMap",
		".InitContainers.EnvFrom.ConfigMapRef", ".InitContainers.Env.ValueFrom.ConfigMapKeyRef",
		".Containers.EnvFrom.ConfigMapRef", ".Containers.Env.ValueFrom.ConfigMapKeyRef",
	}, paths)
}
