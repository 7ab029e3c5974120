//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/worker"
)

func secretRef(name string) *v1alpha1.SecretRef { return &v1alpha1.SecretRef{Name: name} }

func apiKeyRef(name string) *v1alpha1.SecretKeyRef {
	return &v1alpha1.SecretKeyRef{SecretRef: *secretRef(name), Key: "key"}
}

// tlsProxy puts the real server behind TLS with a certificate of ca.
func (w *world) tlsProxy(ca *keyPair, clientAuth tls.ClientAuthType) *proxy {
	return w.startProxy(&tls.Config{Certificates: []tls.Certificate{w.issue("temporal", ca, time.Hour).Certificate}, ClientAuth: clientAuth, ClientCAs: ca.pool()})
}

// onlyKeys quotes a key that it refuses, as a careless proxy might.
func onlyKeys(keys ...string) func(context.Context, string) error {
	return func(ctx context.Context, _ string) error {
		given := strings.Join(metadata.ValueFromIncomingContext(ctx, "authorization"), "")
		if !slices.Contains(keys, strings.TrimPrefix(given, "Bearer ")) {
			return status.Errorf(codes.Unauthenticated, "unknown key %s", given)
		}
		return nil
	}
}

func onlyClient(name string) func(context.Context, string) error {
	return func(ctx context.Context, _ string) error {
		p, _ := peer.FromContext(ctx)
		if info, _ := p.AuthInfo.(credentials.TLSInfo); info.State.PeerCertificates[0].Subject.CommonName != name {
			return status.Error(codes.PermissionDenied, "revoked")
		}
		return nil
	}
}

func (w *world) editConnection(change func(*v1alpha1.WorkerConnectionSpec)) {
	w.Helper()
	patch(w, w.connection(), func(c *v1alpha1.WorkerConnection) { change(&c.Spec) })
}

func (w *world) awaitConnection(name, reason string) (message string) {
	w.Helper()
	w.await("connection "+name+" to be "+reason, func() error {
		var c v1alpha1.WorkerConnection
		require.NoError(w, w.Kube.Get(w.Context(), w.key(name), &c))
		ready := meta.FindStatusCondition(c.Status.Conditions, v1alpha1.ConditionReady)
		if ready == nil || ready.ObservedGeneration != c.Generation {
			return errors.New("it has not been tried")
		}
		message = ready.Message
		return await.That(ready.Reason == reason, "it is %s: %s", ready.Reason, message)
	})
	return message
}

// requireUnseen checks everything that Neaptide tells anyone.
func (w *world) requireUnseen(secrets ...string) {
	w.Helper()
	log, err := os.ReadFile(w.neaptide.Log())
	require.NoError(w, err)
	told := string(log) + w.explainAll(w.neaptide)
	for _, list := range []client.ObjectList{&v1alpha1.WorkerRolloutList{}, &v1alpha1.WorkerConnectionList{}, &eventsv1.EventList{}} {
		require.NoError(w, w.Kube.List(w.Context(), list, client.InNamespace(w.namespace)))
		told += fmt.Sprint(list)
	}
	for _, secret := range secrets {
		require.False(w, strings.Contains(told, secret), "%q was told", secret)
	}
}

func TestEachConnectionFailureHasItsOwnReason(t *testing.T) {
	w := newWorld(t, setup{})
	ca := w.issue("ca", nil, time.Hour)
	mutual, keyed := w.tlsProxy(ca, tls.RequireAndVerifyClientCert), w.tlsProxy(ca, tls.NoClientCert)
	keyed.refuse(onlyKeys("right"))
	stale := w.startProxy(&tls.Config{Certificates: []tls.Certificate{w.issue("temporal", ca, -time.Hour).Certificate}})
	closed, err := cluster.FreeAddress()
	require.NoError(t, err)
	w.setSecret("ca", ca.asCA())
	w.setSecret("other-ca", w.issue("other", nil, time.Hour).asCA())
	w.setSecret("client", w.issue("client", ca, time.Hour).asClient())
	w.setSecret("expired", w.issue("client", ca, -time.Hour).asClient())
	w.setSecret("wrong", secretData{"key": []byte("wr0ng-s3cret")})

	type connection = v1alpha1.WorkerConnectionSpec
	with := func(ca, cert, serverName string) *v1alpha1.TLS {
		config := &v1alpha1.TLS{CASecretRef: secretRef(ca), ServerName: serverName}
		if cert != "" {
			config.ClientCertSecretRef = secretRef(cert)
		}
		return config
	}
	cases := map[string]struct {
		spec            connection
		reason, message string
	}{
		"good":           {connection{Address: mutual.address, TLS: with("ca", "client", "temporal.test")}, "Connected", mutual.address},
		"wrong-ca":       {connection{Address: mutual.address, TLS: with("other-ca", "client", "")}, "UnknownCertificateAuthority", "caSecretRef"},
		"wrong-name":     {connection{Address: mutual.address, TLS: with("ca", "client", "other.test")}, "WrongServerName", "serverName"},
		"expired-client": {connection{Address: mutual.address, TLS: with("ca", "expired", "")}, "CertificateExpired", "client certificate"},
		"expired-server": {connection{Address: stale.address, TLS: with("ca", "", "")}, "CertificateExpired", "on the server"},
		"no-certificate": {connection{Address: mutual.address, TLS: with("ca", "", "")}, "CredentialsRejected", "clientCertSecretRef"},
		"wrong-key":      {connection{Address: keyed.address, TLS: with("ca", "", ""), APIKeySecretRef: apiKeyRef("wrong")}, "CredentialsRejected", "API key"},
		"no-secret":      {connection{Address: keyed.address, APIKeySecretRef: apiKeyRef("absent")}, "CredentialsUnavailable", "spec.apiKeySecretRef"},
		"plain-server":   {connection{Address: w.address, TLS: &v1alpha1.TLS{}}, "ServerHasNoTLS", "spec.tls"},
		"closed-port":    {connection{Address: closed}, "TemporalUnreachable", closed},
	}
	for name, c := range cases {
		w.create(&v1alpha1.WorkerConnection{ObjectMeta: w.meta(name), Spec: c.spec})
	}
	for name, c := range cases {
		assert.Contains(t, w.awaitConnection(name, c.reason), c.message, name)
	}
	w.requireUnseen("wr0ng-s3cret", "PRIVATE KEY")
}

func TestMutualTLSRotates(t *testing.T) {
	w := newWorld(t, setup{})
	ca := w.issue("ca", nil, time.Hour)
	server := w.tlsProxy(ca, tls.RequireAndVerifyClientCert)
	server.refuse(onlyClient("first"))
	w.setSecret("ca", ca.asCA())
	w.setSecret("client", w.issue("first", ca, time.Hour).asClient())
	w.editConnection(func(c *v1alpha1.WorkerConnectionSpec) {
		c.Address, c.TLS = server.address, &v1alpha1.TLS{CASecretRef: secretRef("ca"), ClientCertSecretRef: secretRef("client"), ServerName: "temporal.test"}
	})
	v1 := w.deploy(image("v1"))
	w.awaitPods(nameOf(v1), 0)

	server.refuse(onlyClient("second"))
	w.setSecret("client", w.issue("second", ca, time.Hour).asClient())
	assert.Equal(t, v1, w.result(w.job(worker.JobInput{})).BuildID)
	w.deploy(image("v2"))
	w.requireUnseen("PRIVATE KEY")
}

func TestMovingToAnAPIKeyWhileABuildDrains(t *testing.T) {
	w := newWorld(t, setup{minutes: 2})
	ca := w.issue("ca", nil, time.Hour)
	before, after := w.tlsProxy(ca, tls.RequireAndVerifyClientCert), w.tlsProxy(ca, tls.NoClientCert)
	w.setSecret("ca", ca.asCA())
	w.setSecret("client", w.issue("client", ca, time.Hour).asClient())
	w.editConnection(func(c *v1alpha1.WorkerConnectionSpec) {
		c.Address, c.TLS = before.address, &v1alpha1.TLS{CASecretRef: secretRef("ca"), ClientCertSecretRef: secretRef("client")}
	})
	v1 := w.deploy(image("v1"))
	waiting := w.waitOn(v1)
	v2 := w.deploy(image("v2"))

	after.refuse(onlyKeys("w0rker-key", "c0ntroller-key"))
	w.setSecret("workers", secretData{"key": []byte("w0rker-key")})
	w.setSecret("controller", secretData{"key": []byte("c0ntroller-key\n")})
	w.editConnection(func(c *v1alpha1.WorkerConnectionSpec) {
		c.Address, c.TLS.ClientCertSecretRef, c.APIKeySecretRef = after.address, nil, apiKeyRef("workers")
		c.Controller = &v1alpha1.ControllerCredentials{APIKeySecretRef: apiKeyRef("controller")}
	})
	before.stop()
	require.NoError(t, w.Kube.Delete(t.Context(), &corev1.Secret{ObjectMeta: w.meta("client")}))
	w.await("v1 to get the new connection", func() error {
		pod := fmt.Sprint(w.deployment(nameOf(v1)).Spec.Template.Spec)
		return await.That(containsAll(pod, after.address, "workers") && !strings.Contains(pod, "tls.crt") && !strings.Contains(pod, "controller"), "%s", pod)
	})
	w.awaitPods(nameOf(v1), 0)

	// The old key is revoked at once, so for a moment the proxy refuses it, and quotes it.
	after.refuse(onlyKeys("w0rker-key", "r0tated-key"))
	w.setSecret("controller", secretData{"key": []byte("r0tated-key")})
	assert.Equal(t, v1, w.finish(waiting).BuildID)
	w.awaitLive(v2)
	w.requireUnseen("w0rker-key", "c0ntroller-key", "r0tated-key")
}

func TestKEDAReachesTheScalerOverMutualTLS(t *testing.T) {
	w := newWorld(t, setup{byHand: true})
	ca := w.issue("ca", nil, time.Hour)
	kedaSide := w.issue("keda", ca, time.Hour).asClient()
	kedaSide["ca.crt"] = ca.certPEM
	w.create(w.connection(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: cluster.KEDANamespace, Name: w.namespace}, Data: kedaSide})
	release, err := w.Install(t.Context(), w.Programs, w.releaseName(), "--set=crds.install=false,sampleInterval=3s",
		"--set=tls.secretName=server,tls.clientAuth=true,tls.kedaSecretName="+w.namespace)
	require.NoError(t, err)

	server, args := w.issue("neaptide", ca, time.Hour), []string{"--watch-namespaces=" + w.namespace}
	for flag, content := range map[string][]byte{"tls-cert-file": server.certPEM, "tls-key-file": server.keyPEM, "tls-client-ca-file": ca.certPEM} {
		path := filepath.Join(t.TempDir(), flag)
		require.NoError(t, os.WriteFile(path, content, 0o600))
		args = append(args, "--"+flag+"="+path)
	}
	w.neaptide = w.serveRelease(release, args...)
	v1 := w.deploy(image("v1"))
	w.awaitPods(nameOf(v1), 0)
	assert.Equal(t, v1, w.result(w.job(worker.JobInput{})).BuildID)
	_, err = w.explain(w.neaptide, "")
	assert.Equal(t, codes.Unavailable, status.Code(err), "a client in plain text is not served")
}
