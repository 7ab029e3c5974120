// Package dial turns WorkerConnections and triggers into clients of Temporal.
//
// Credentials go only to the address beside which they were given. Secrets are
// read by name, and only from the connection's own Kubernetes namespace.
package dial

import (
	"context"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/lookup"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// refresh is how soon a changed WorkerConnection or Secret takes effect.
const refresh = 15 * time.Second

const caKey = "ca.crt"

// Dialer is safe for concurrent use.
type Dialer struct {
	pool      *frontend.Pool
	cluster   client.Reader
	installed []Installed

	connections lookup.Cache[client.ObjectKey, *v1alpha1.WorkerConnection]
	secrets     lookup.Cache[client.ObjectKey, map[string][]byte]
}

// NewDialer returns a Dialer. cluster is nil if there is none.
func NewDialer(pool *frontend.Pool, cluster client.Reader, installed []Installed) *Dialer {
	d := &Dialer{pool: pool, cluster: cluster, installed: installed}
	d.connections.TTL, d.secrets.TTL = refresh, refresh
	return d
}

// ForTrigger returns a client for a trigger's source. kubeNamespace is where its connection lives.
func (d *Dialer) ForTrigger(ctx context.Context, kubeNamespace string, source temporal.Source) (*frontend.Client, error) {
	endpoint, err := d.sourceEndpoint(ctx, kubeNamespace, source)
	if err != nil {
		return nil, err
	}
	endpoint.KubeNamespace = kubeNamespace
	return d.pool.Client(endpoint, source.Namespace)
}

// Probe tries a connection, and names the cause of a failure.
func (d *Dialer) Probe(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (temporal.Server, error) {
	c, err := d.ForConnection(ctx, connection, temporalNamespace)
	if err != nil {
		return temporal.Server{}, err
	}
	return c.Probe(ctx)
}

// ForConnection returns a client for one Temporal namespace behind a connection.
func (d *Dialer) ForConnection(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (*frontend.Client, error) {
	endpoint, err := d.endpoint(ctx, connection)
	if err != nil {
		return nil, err
	}
	endpoint.KubeNamespace = connection.Namespace
	return d.pool.Client(endpoint, temporalNamespace)
}

func (d *Dialer) sourceEndpoint(ctx context.Context, kubeNamespace string, source temporal.Source) (frontend.Endpoint, error) {
	if source.APIKey != "" {
		return frontend.Endpoint{Address: source.Endpoint, TLS: true, ServerName: source.ServerName, APIKey: string(source.APIKey)}, nil
	}
	if source.Connection == "" {
		return d.plainEndpoint(source.Endpoint)
	}
	key := client.ObjectKey{Namespace: kubeNamespace, Name: source.Connection}
	connection, err := d.connections.Get(ctx, key, func(ctx context.Context) (*v1alpha1.WorkerConnection, error) {
		connection := &stored.WorkerConnection{}
		err := d.cluster.Get(ctx, key, connection)
		if err == nil && connection.Unreadable != nil {
			// The field that was left out may be the one that turns TLS on.
			err = fmt.Errorf("%w: %w", lookup.ErrRefused, connection.Unreadable)
		}
		return &connection.WorkerConnection, err
	})
	if err != nil {
		return frontend.Endpoint{}, fmt.Errorf(`read WorkerConnection %s, which trigger key "connection" names: %w`, key, err)
	}
	return d.endpoint(ctx, connection)
}

func (d *Dialer) endpoint(ctx context.Context, connection *v1alpha1.WorkerConnection) (frontend.Endpoint, error) {
	spec := connection.Spec
	if spec.Controller != nil && spec.Controller.Installed != "" {
		return d.installedEndpoint(connection)
	}
	endpoint := frontend.Endpoint{Address: spec.Address, TLS: spec.TLS != nil || spec.APIKeySecretRef != nil || spec.Controller != nil}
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
