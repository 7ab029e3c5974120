package dial

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

const address = "temporal.example.com:7233"

// secrets is a cluster that holds only Secrets, by "namespace/name".
type secrets struct {
	client.Reader

	data map[string]map[string][]byte
}

func (s secrets) Get(_ context.Context, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	if secret, ok := o.(*corev1.Secret); ok && s.data[key.String()] != nil {
		secret.Data = s.data[key.String()]
		return nil
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func shopSecrets() secrets {
	return secrets{data: map[string]map[string][]byte{
		"shop/keys": {"worker": []byte("worker-key\n"), "admin": []byte("admin-key")},
		"shop/cert": {"tls.crt": []byte("crt"), "tls.key": []byte("key"), "ca.crt": []byte("ca")},
	}}
}

type spec = v1alpha1.WorkerConnectionSpec

func connectionIn(namespace string, s spec) *v1alpha1.WorkerConnection {
	c := &v1alpha1.WorkerConnection{Spec: s}
	c.Namespace, c.Spec.Address = namespace, address
	return c
}

func key(name string) *v1alpha1.SecretKeyRef {
	return &v1alpha1.SecretKeyRef{SecretRef: v1alpha1.SecretRef{Name: "keys"}, Key: name}
}

func TestConnectionGivesItsEndpoint(t *testing.T) {
	mutual := &v1alpha1.TLS{ClientCertSecretRef: &v1alpha1.SecretRef{Name: "cert"}}
	for name, c := range map[string]struct {
		spec spec
		want frontend.Endpoint
	}{
		"plain":                   {spec{}, frontend.Endpoint{}},
		"an API key turns TLS on": {spec{APIKeySecretRef: key("worker")}, frontend.Endpoint{TLS: true, APIKey: "worker-key"}},
		"mutual TLS":              {spec{TLS: mutual}, frontend.Endpoint{TLS: true, CA: []byte("ca"), ClientCert: []byte("crt"), ClientKey: []byte("key")}},
		"the controller's own replace the workers'": {
			spec{TLS: mutual, APIKeySecretRef: key("worker"), Controller: &v1alpha1.ControllerCredentials{APIKeySecretRef: key("admin")}},
			frontend.Endpoint{TLS: true, APIKey: "admin-key"},
		},
	} {
		got, err := NewDialer(nil, shopSecrets(), nil).endpoint(t.Context(), connectionIn("shop", c.spec))
		require.NoError(t, err, name)
		c.want.Address = address
		require.Equal(t, c.want, got, name)
	}
}

func TestMissingCredentialsNameTheField(t *testing.T) {
	for want, s := range map[string]spec{
		`spec.apiKeySecretRef names Secret shop/keys, which has no key "other"`:           {APIKeySecretRef: key("other")},
		`spec.tls.caSecretRef names Secret shop/gone, which does not exist`:               {TLS: &v1alpha1.TLS{CASecretRef: &v1alpha1.SecretRef{Name: "gone"}}},
		`spec.tls.clientCertSecretRef names Secret shop/keys, which has no key "tls.crt"`: {TLS: &v1alpha1.TLS{ClientCertSecretRef: &v1alpha1.SecretRef{Name: "keys"}}},
		`spec.controller.apiKeySecretRef`:                                                 {Controller: &v1alpha1.ControllerCredentials{APIKeySecretRef: key("other")}},
	} {
		_, err := NewDialer(nil, shopSecrets(), nil).endpoint(t.Context(), connectionIn("shop", s))
		require.ErrorContains(t, err, want)
		require.Equal(t, temporal.CredentialsUnavailable, temporal.KindOf(err))
	}
}

func TestSecretsRotateAndStayInTheirNamespace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cluster, s := shopSecrets(), spec{APIKeySecretRef: key("worker")}
		d := NewDialer(nil, cluster, nil)
		for _, value := range []string{"first", "second"} {
			time.Sleep(refresh)
			cluster.data["shop/keys"] = map[string][]byte{"worker": []byte(value)}
			endpoint, err := d.endpoint(t.Context(), connectionIn("shop", s))
			require.NoError(t, err)
			require.Equal(t, value, endpoint.APIKey)
		}
		_, err := d.endpoint(t.Context(), connectionIn("bank", s))
		require.ErrorContains(t, err, "bank/keys, which does not exist")
	})
}

func TestInstalledCredentialsAreBoundToAnAddressAndNamespaces(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "api-key"), []byte("installed-key\n"), 0o600))
	installed, err := ParseInstalled("name=cloud, address=" + address + ",namespace=shop,dir=" + dir)
	require.NoError(t, err)
	d := NewDialer(nil, shopSecrets(), []Installed{installed})
	s := spec{
		Controller: &v1alpha1.ControllerCredentials{Installed: "cloud"},
		TLS:        &v1alpha1.TLS{ServerName: "other.example.com", CASecretRef: &v1alpha1.SecretRef{Name: "cert"}},
	}

	endpoint, err := d.endpoint(t.Context(), connectionIn("shop", s))
	require.NoError(t, err)
	require.Equal(t, frontend.Endpoint{Address: address, TLS: true, APIKey: "installed-key"}, endpoint, "the user's CA and server name do not apply")

	_, err = d.endpoint(t.Context(), connectionIn("bank", s))
	require.ErrorContains(t, err, "installed for namespace bank")

	moved := connectionIn("shop", s)
	moved.Spec.Address = "other.example.com:7233"
	_, err = d.endpoint(t.Context(), moved)
	require.ErrorContains(t, err, "set spec.address")

	for _, c := range []struct{ namespace, address, key string }{
		{"shop", address, ""}, {"*", address, "installed-key"}, {"*", "other.example.com:7233", ""},
	} {
		installed.Namespaces = []string{c.namespace}
		endpoint, err = NewDialer(nil, nil, []Installed{installed}).plainEndpoint(c.address)
		require.NoError(t, err)
		require.Equal(t, c.key, endpoint.APIKey, "a trigger's own endpoint: %+v", c)
	}
}

func TestIncompleteInstallationIsRefused(t *testing.T) {
	for _, text := range []string{"", "name=a,address=example.com:1,dir=d", "name=a,address=example.com,dir=d,namespace=n", "name=a,folder=d"} {
		_, err := ParseInstalled(text)
		require.ErrorContains(t, err, "namespace", text)
	}
}

// damaged is a cluster whose every WorkerConnection has a field that cannot be decoded.
type damaged struct{ client.Reader }

func (damaged) Get(_ context.Context, _ client.ObjectKey, o client.Object, _ ...client.GetOption) error {
	return json.Unmarshal([]byte(`{"spec": {"address": "127.0.0.1:7233", "tls": {"serverName": 1}}}`), o)
}

func TestUnreadableConnectionIsNotUsedInPart(t *testing.T) {
	_, err := NewDialer(nil, damaged{}, nil).ForTrigger(t.Context(), "shop", temporal.Source{Connection: "temporal"})
	require.ErrorContains(t, err, "shop/temporal")
	require.ErrorContains(t, err, "serverName")
}
