package cluster

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
)

// sources read the objects that a pod refers to.
type sources struct {
	secret    source
	configMap source
}

// source returns the data of a named object in the pod's namespace.
type source func(name string) (map[string]string, error)

// apiSources read from the API server. With a cache, a pod created just after
// its Secret changed could start with the old value.
func apiSources(ctx context.Context, client corev1client.CoreV1Interface, namespace string) sources {
	return sources{
		secret: func(name string) (map[string]string, error) {
			secret, err := client.Secrets(namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			data := make(map[string]string, len(secret.Data))
			for key, value := range secret.Data {
				data[key] = string(value)
			}
			return data, nil
		},
		configMap: func(name string) (map[string]string, error) {
			configMap, err := client.ConfigMaps(namespace).Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return nil, err
			}
			return configMap.Data, nil
		},
	}
}

// all returns an object's data, or none for an optional object that is missing.
func (s source) all(name string, optional *bool) (map[string]string, error) {
	data, err := s(name)
	if apierrors.IsNotFound(err) && isSet(optional) {
		return map[string]string{}, nil
	}
	return data, err
}

// key returns one value. It is an error if that is missing, unless it is optional.
func (s source) key(name, key string, optional *bool) (value string, found bool, err error) {
	data, err := s.all(name, optional)
	if err != nil {
		return "", false, err
	}
	if value, found = data[key]; !found && !isSet(optional) {
		return "", false, fmt.Errorf("%q has no key %q", name, key)
	}
	return value, found, nil
}

func isSet(flag *bool) bool { return flag != nil && *flag }
