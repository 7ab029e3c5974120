package convert

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/twc"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/scaler/trigger"
)

// convertCredentials leaves the trigger with no setting that KEDA would take for its own link to Neaptide.
func (t *temporalTrigger) convertCredentials(cr credentials) error {
	serverName := t.Metadata["tlsServerName"]
	if unsafe, _ := strconv.ParseBool(t.Metadata["unsafeSsl"]); unsafe && cr.usesTLS() {
		t.lose("metadata.unsafeSsl", "Neaptide always verifies Temporal's certificate. For a private CA, set tls.caSecretRef in a WorkerConnection")
	}
	if enableTLS, _ := strconv.ParseBool(t.Metadata["enableTLS"]); !cr.usesTLS() && (enableTLS || serverName != "" || cr.has("ca")) {
		t.converter.note(t.owner, "%s has no API key or client certificate, so KEDA ignored its TLS settings and called Temporal in plain text. "+
			"So does Neaptide. For TLS, name a WorkerConnection", t.path)
	}
	for _, name := range slices.Sorted(maps.Keys(cr.parameters)) {
		if !slices.Contains([]string{"apiKey", "cert", "key", "keyPassword", "ca"}, name) {
			t.converter.noteLost(*cr.source, "parameter %.100q. KEDA's temporal scaler does not read it there, so it never had an effect", name)
		}
	}
	t.AuthenticationRef = nil
	for _, key := range []string{"enableTLS", "unsafeSsl", "tlsServerName", "apiKeyFromEnv"} {
		delete(t.Metadata, key)
	}
	if cr.needsConnection() {
		return t.useConnection(cr, serverName)
	}
	if cr.usesTLS() {
		t.Metadata["apiKeyFromEnv"] = cr.parameters["apiKey"].variable
		if serverName != "" {
			t.Metadata["tlsServerName"] = serverName
		}
	}
	return nil
}

func (t *temporalTrigger) useConnection(cr credentials, serverName string) error {
	// The address is checked while the trigger still has it.
	if _, err := trigger.ParseWritten(t.Metadata); err != nil {
		return err
	}
	spec := v1alpha1.WorkerConnectionSpec{Address: t.Metadata["endpoint"]}
	delete(t.Metadata, "endpoint")
	if cr.unknown {
		t.Metadata["connection"] = cr.name
		t.lose("authenticationRef", "The input does not say what %s holds. Convert the two together, or write a WorkerConnection %s for %s in this namespace",
			cr.name, cr.name, spec.Address)
		return nil
	}
	tls := v1alpha1.TLS{ServerName: serverName}
	if cr.has("apiKey") {
		p := cr.parameters["apiKey"]
		spec.APIKeySecretRef = &v1alpha1.SecretKeyRef{SecretRef: v1alpha1.SecretRef{Name: cmp.Or(p.secret, cr.name)}, Key: cmp.Or(p.key, "apiKey")}
		t.requireSecret(cr, "apiKey", spec.APIKeySecretRef.Name, spec.APIKeySecretRef.Key)
	}
	if cr.has("cert") {
		// The private key decides, so that nobody is asked to copy it to a Secret that more people can read.
		tls.ClientCertSecretRef = &v1alpha1.SecretRef{Name: cmp.Or(cr.parameters["key"].secret, cr.name)}
		t.requireSecret(cr, "cert", tls.ClientCertSecretRef.Name, corev1.TLSCertKey)
		t.requireSecret(cr, "key", tls.ClientCertSecretRef.Name, corev1.TLSPrivateKeyKey)
		if cr.has("keyPassword") {
			t.converter.noteLost(*cr.source, "parameter keyPassword. Neaptide takes no encrypted key: put the decrypted one in key %s of Secret %q",
				corev1.TLSPrivateKeyKey, tls.ClientCertSecretRef.Name)
		}
	}
	if cr.has("ca") {
		tls.CASecretRef = &v1alpha1.SecretRef{Name: cmp.Or(cr.parameters["ca"].secret, cr.name)}
		t.requireSecret(cr, "ca", tls.CASecretRef.Name, "ca.crt")
	}
	if tls != (v1alpha1.TLS{}) {
		spec.TLS = &tls
	}
	t.Metadata["connection"] = t.converter.addConnection(t.owner.Namespace, *cr.source, spec)
	t.converter.used[cr.source.String()] = true
	return nil
}

// requireSecret reports a parameter that is not yet in the key of a Secret where the WorkerConnection will look for it.
func (t *temporalTrigger) requireSecret(cr credentials, name, secret, key string) {
	p := cr.parameters[name]
	if p.secret != "" && cr.source.Kind == kindClusterAuthentication {
		p.place += " in KEDA's namespace"
	} else if p.secret == secret && p.key == key {
		return
	}
	t.converter.noteLost(*cr.source, "parameter %s, from %s. Before you apply the result, put its value in key %q of Secret %q, beside %s",
		name, p.place, key, secret, t.owner)
}

// addConnection returns the name of a WorkerConnection with this spec. Triggers share one where they can.
func (c *converter) addConnection(namespace string, source Document, spec v1alpha1.WorkerConnectionSpec) string {
	for name, n := source.Name, 2; ; name, n = fmt.Sprintf("%s-%d", strings.TrimRight(fmt.Sprintf("%.240s", source.Name), ".-"), n), n+1 {
		i := slices.IndexFunc(c.result.Connections, func(made *v1alpha1.WorkerConnection) bool { return made.Namespace == namespace && made.Name == name })
		if i >= 0 && reflect.DeepEqual(c.result.Connections[i].Spec, spec) {
			return name
		} else if i >= 0 || c.hasConnection(namespace, name) {
			continue
		}
		var old resource[struct{}]
		_ = stored.Decode(source.JSON, &old) // It has been decoded before.
		connection := &v1alpha1.WorkerConnection{TypeMeta: typeMeta("WorkerConnection"), ObjectMeta: keepMeta(old.ObjectMeta), Spec: spec}
		connection.Namespace, connection.Name = namespace, name
		c.result.Connections = append(c.result.Connections, connection)
		return name
	}
}

// hasConnection reports whether an object of the input is, or can become, the WorkerConnection of a name.
func (c *converter) hasConnection(namespace, name string) bool {
	return slices.ContainsFunc(c.documents, func(d Document) bool {
		local := d.TypeMeta == typeMeta("WorkerConnection") || d.is(twc.KindConnection, twc.KindOldConnection)
		return d.Name == name && (local && d.Namespace == namespace || d.is(twc.KindClusterConnection))
	})
}

// dropReplacedAuthentications leaves out each TriggerAuthentication that became a WorkerConnection, unless a trigger still names it.
// A ClusterTriggerAuthentication stays, since other namespaces may use it.
func (c *converter) dropReplacedAuthentications() {
	var triggers []kedav1alpha1.ScaleTriggers
	for _, d := range c.result.Others {
		if d.isKEDA(kindScaledObject, kindScaledJob) {
			spec, _ := scalableOf(d) // What can be read is enough.
			triggers = append(triggers, spec.Triggers...)
		}
	}
	c.result.Others = slices.DeleteFunc(c.result.Others, func(d Document) bool {
		named := func(t kedav1alpha1.ScaleTriggers) bool {
			return t.AuthenticationRef != nil && t.AuthenticationRef.Name == d.Name
		}
		namedByRollout := func(r *v1alpha1.WorkerRollout) bool { return namesAuthentication(r, d.Name) }
		if !d.isKEDA(kindAuthentication) || !c.used[d.String()] || slices.ContainsFunc(triggers, named) || slices.ContainsFunc(c.result.Rollouts, namedByRollout) {
			return false
		}
		c.note(d, "left out, as a WorkerConnection takes its place. Keep it if a trigger outside this input names it")
		return true
	})
}

func namesAuthentication(r *v1alpha1.WorkerRollout, name string) bool {
	triggers := r.Spec.Scaling.Triggers
	for _, pool := range r.Spec.Pools {
		triggers = slices.Concat(triggers, pool.Scaling.Triggers)
	}
	return slices.ContainsFunc(triggers, func(t v1alpha1.Trigger) bool { return t.AuthenticationRef != nil && t.AuthenticationRef.Name == name })
}
