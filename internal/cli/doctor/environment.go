package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// targetOf returns a ScaledObject's target, with KEDA's defaults.
func targetOf(so *stored.ScaledObject) kedav1alpha1.ScaleTarget {
	target := ptr.Deref(so.Spec.ScaleTargetRef, kedav1alpha1.ScaleTarget{})
	target.APIVersion, target.Kind = cmp.Or(target.APIVersion, "apps/v1"), cmp.Or(target.Kind, "Deployment")
	return target
}

// podOf returns the pod that a ScaledObject's target runs.
func (e *examination) podOf(ctx context.Context, so *stored.ScaledObject) (corev1.PodSpec, error) {
	target, workload := targetOf(so), &unstructured.Unstructured{}
	workload.SetAPIVersion(target.APIVersion)
	workload.SetKind(target.Kind)
	err := e.Cluster.Get(ctx, client.ObjectKey{Namespace: so.Namespace, Name: target.Name}, workload)
	return specOf[struct {
		Template corev1.PodTemplateSpec `json:"template"`
	}](workload).Template.Spec, err
}

// container returns the one from which KEDA fills in a ScaledObject's FromEnv keys.
func (e *examination) container(ctx context.Context, so *stored.ScaledObject) (corev1.Container, error) {
	pod, err := e.podOf(ctx, so)
	if err != nil {
		return corev1.Container{}, err
	}
	target := targetOf(so)
	for _, c := range pod.Containers {
		if target.EnvSourceContainerName == "" || target.EnvSourceContainerName == c.Name {
			return c, nil
		}
	}
	return corev1.Container{}, fmt.Errorf("%s %s has no container %q", target.Kind, target.Name, target.EnvSourceContainerName)
}

// variable returns the value that KEDA finds for a variable. It is empty for one that only the kubelet can fill in, such as a fieldRef.
func (e *examination) variable(ctx context.Context, namespace string, c corev1.Container, name string) (string, error) {
	for _, v := range slices.Backward(c.Env) {
		switch from := ptr.Deref(v.ValueFrom, corev1.EnvVarSource{}); {
		case v.Name != name:
		case strings.Contains(v.Value, "$("):
			return "", fmt.Errorf("variable %q is made of others", name)
		case from.SecretKeyRef != nil:
			data, err := e.secretData(ctx, namespace, from.SecretKeyRef.Name)
			return data[from.SecretKeyRef.Key], err
		case from.ConfigMapKeyRef != nil:
			data, err := e.configMapData(ctx, namespace, from.ConfigMapKeyRef.Name)
			return data[from.ConfigMapKeyRef.Key], err
		case v.ValueFrom == nil:
			return v.Value, nil
		}
	}
	for _, from := range slices.Backward(c.EnvFrom) {
		key, prefixed := strings.CutPrefix(name, from.Prefix)
		var data map[string]string
		var err error
		if prefixed && from.ConfigMapRef != nil {
			data, err = e.configMapData(ctx, namespace, from.ConfigMapRef.Name)
		} else if prefixed && from.SecretRef != nil {
			data, err = e.secretData(ctx, namespace, from.SecretRef.Name)
		}
		if value, ok := data[key]; ok || err != nil {
			return value, err
		}
	}
	return "", nil
}

// configMapData is empty for a ConfigMap that does not exist, as secretData is for a Secret.
func (e *examination) configMapData(ctx context.Context, namespace, name string) (map[string]string, error) {
	var configMap corev1.ConfigMap
	err := e.Cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &configMap)
	return configMap.Data, client.IgnoreNotFound(err)
}

func (e *examination) secretData(ctx context.Context, namespace, name string) (map[string]string, error) {
	var secret corev1.Secret
	err := e.Cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &secret)
	data := map[string]string{}
	for key, value := range secret.Data {
		data[key] = string(value)
	}
	return data, client.IgnoreNotFound(err)
}
