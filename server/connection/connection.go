// Package connection turns WorkerConnections and triggers into clients of Temporal.
//
// Credentials go only to the address beside which they were given. Secrets are
// read by name, and only from the connection's own Kubernetes namespace.
package connection

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
	"github.com/neaptide-dev/neaptide/server/internal/lookup"
	"github.com/neaptide-dev/neaptide/server/temporal"
)

// refresh is how soon a changed WorkerConnection or Secret takes effect.
const refresh = 15 * time.Second

const caKey = "ca.crt"

// Dialer is safe for concurrent use.
type Dialer struct {
	pool      *temporal.Pool
	cluster   client.Reader
	installed []Installed

	connections lookup.Cache[client.ObjectKey, *v1alpha1.WorkerConnection]
	secrets     lookup.Cache[client.ObjectKey, map[string][]byte]
}

// NewDialer returns a Dialer. cluster is nil if there is none.
func NewDialer(pool *temporal.Pool, cluster client.Reader, installed []Installed) *Dialer {
	d := &Dialer{pool: pool, cluster: cluster, installed: installed}
	d.connections.TTL, d.secrets.TTL = refresh, refresh
	return d
}

// ForScaler is a scaler.Dial.
func (d *Dialer) ForScaler(ctx context.Context, kubeNamespace string, source trigger.Source) (scaler.Temporal, error) {
	endpoint, err := d.sourceEndpoint(ctx, kubeNamespace, source)
	if err != nil {
		return nil, err
	}
	return d.pool.Client(endpoint, source.Namespace)
}

// ForRollout is a rollout.Dial.
func (d *Dialer) ForRollout(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (rollout.Temporal, error) {
	return d.client(ctx, connection, temporalNamespace)
}

// Probe tries a connection, and names the cause of a failure.
func (d *Dialer) Probe(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (v1alpha1.ServerStatus, error) {
	c, err := d.client(ctx, connection, temporalNamespace)
	if err != nil {
		return v1alpha1.ServerStatus{}, err
	}
	return c.Probe(ctx)
}

func (d *Dialer) client(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (*temporal.Client, error) {
	endpoint, err := d.endpoint(ctx, connection)
	if err != nil {
		return nil, err
	}
	return d.pool.Client(endpoint, temporalNamespace)
}

func (d *Dialer) sourceEndpoint(ctx context.Context, kubeNamespace string, source trigger.Source) (temporal.Endpoint, error) {
	if source.Connection == "" {
		return d.plainEndpoint(source.Endpoint)
	}
	key := client.ObjectKey{Namespace: kubeNamespace, Name: source.Connection}
	connection, err := d.connections.Get(ctx, key, func(ctx context.Context) (*v1alpha1.WorkerConnection, error) {
		connection := &v1alpha1.WorkerConnection{}
		return connection, d.cluster.Get(ctx, key, connection)
	})
	if err != nil {
		return temporal.Endpoint{}, fmt.Errorf(`read WorkerConnection %s, which trigger key "connection" names: %w`, key, err)
	}
	return d.endpoint(ctx, connection)
}

func (d *Dialer) endpoint(ctx context.Context, connection *v1alpha1.WorkerConnection) (temporal.Endpoint, error) {
	spec := connection.Spec
	if spec.Controller != nil && spec.Controller.Installed != "" {
		return d.installedEndpoint(connection)
	}
	endpoint := temporal.Endpoint{Address: spec.Address, TLS: spec.TLS != nil || spec.APIKeySecretRef != nil || spec.Controller != nil}
	r := secretReader{d, connection.Namespace, nil}
	var cert *v1alpha1.SecretRef
	certField, apiKey, apiKeyField := "spec.tls.clientCertSecretRef", spec.APIKeySecretRef, "spec.apiKeySecretRef"
	if tls := spec.TLS; tls != nil {
		endpoint.ServerName, cert = tls.ServerName, tls.ClientCertSecretRef
		if tls.CASecretRef != nil {
			endpoint.CA = r.required(ctx, "spec.tls.caSecretRef", tls.CASecretRef.Name, caKey)
		}
	}
	if own := spec.Controller; own != nil {
		cert, certField = own.ClientCertSecretRef, "spec.controller.clientCertSecretRef"
		apiKey, apiKeyField = own.APIKeySecretRef, "spec.controller.apiKeySecretRef"
	}
	if cert != nil {
		endpoint.ClientCert = r.required(ctx, certField, cert.Name, corev1.TLSCertKey)
		endpoint.ClientKey = r.required(ctx, certField, cert.Name, corev1.TLSPrivateKeyKey)
		if endpoint.CA == nil {
			endpoint.CA = r.optional(ctx, certField, cert.Name, caKey)
		}
	}
	if apiKey != nil {
		endpoint.APIKey = strings.TrimSpace(string(r.required(ctx, apiKeyField, apiKey.Name, apiKey.Key)))
	}
	return endpoint, r.err
}

// secretReader reads keys of Secrets in one namespace, and keeps the first failure.
type secretReader struct {
	dialer    *Dialer
	namespace string
	err       error
}

func (r *secretReader) optional(ctx context.Context, field, name, key string) []byte {
	if r.err != nil {
		return nil
	}
	id := client.ObjectKey{Namespace: r.namespace, Name: name}
	data, err := r.dialer.secrets.Get(ctx, id, func(ctx context.Context) (map[string][]byte, error) {
		var secret corev1.Secret
		err := r.dialer.cluster.Get(ctx, id, &secret)
		return secret.Data, err
	})
	if apierrors.IsNotFound(err) {
		r.err = temporal.Errorf(temporal.CredentialsUnavailable, "%s names Secret %s, which does not exist: create it", field, id)
	} else if err != nil {
		r.err = temporal.Errorf(temporal.CredentialsUnavailable, "%s names Secret %s, which cannot be read: %v", field, id, err)
	}
	return data[key]
}

func (r *secretReader) required(ctx context.Context, field, name, key string) []byte {
	value := r.optional(ctx, field, name, key)
	if r.err == nil && len(value) == 0 {
		r.err = temporal.Errorf(temporal.CredentialsUnavailable, "%s names Secret %s/%s, which has no key %q: add it", field, r.namespace, name, key)
	}
	return value
}
