package convert

import (
	"cmp"
	"fmt"
	"maps"
	"strconv"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// parameter says where KEDA finds one value of a TriggerAuthentication.
type parameter struct {
	// place is for messages.
	place string
	// secret and key are set for a Secret, and variable for the environment of the workload's container.
	secret, key, variable string
}

// credentials are what one trigger presents to Temporal.
type credentials struct {
	// name is that of the trigger's authenticationRef, if it has one.
	name string
	// source is the TriggerAuthentication. It is nil if there is none, or it is unknown.
	source *Document
	// unknown means that there is one, but the input does not say what it holds.
	unknown    bool
	parameters map[string]parameter
}

func (cr credentials) has(name string) bool { return cr.parameters[name].place != "" }

// usesTLS follows KEDA's scaler, which ignores every TLS setting unless it has something to present.
func (cr credentials) usesTLS() bool { return cr.unknown || cr.has("apiKey") || cr.has("cert") }

// needsConnection is false if a trigger's own keys can say it all.
func (cr credentials) needsConnection() bool {
	return cr.usesTLS() && (cr.parameters["apiKey"].variable == "" || cr.unknown || cr.has("cert") || cr.has("ca"))
}

// obstacle says why Neaptide cannot reach Temporal as the trigger did, or returns "".
func (cr credentials) obstacle(metadata map[string]string) string {
	enableTLS, err := strconv.ParseBool(metadata["enableTLS"])
	switch {
	case err == nil && !enableTLS && cr.usesTLS() && !cr.has("cert"):
		return "With metadata.enableTLS false an API key goes in plain text, which Neaptide never does. Give Temporal TLS, and remove that key"
	case cr.needsConnection() && metadata["endpointFromEnv"] != "":
		return "Its credentials need a WorkerConnection, whose address cannot come from a variable. Write metadata.endpoint, and convert again"
	}
	return ""
}

// findAuthentication returns the object that a reference names, or nil.
// A manifest with no namespace can be applied to any, so it matches all.
func findAuthentication(documents []Document, owner Document, ref kedav1alpha1.AuthenticationRef) *Document {
	var found *Document
	for i, d := range documents {
		switch {
		case !d.isKEDA(cmp.Or(ref.Kind, kindAuthentication)) || d.Name != ref.Name:
		case d.Namespace == owner.Namespace || d.Kind == kindClusterAuthentication:
			return &documents[i]
		case d.Namespace == "" || owner.Namespace == "":
			found = &documents[i]
		}
	}
	return found
}

func (t *temporalTrigger) credentials() (credentials, error) {
	cr := credentials{parameters: map[string]parameter{}}
	if variable := t.Metadata["apiKeyFromEnv"]; variable != "" {
		cr.parameters["apiKey"] = parameter{place: fmt.Sprintf("variable %q", variable), variable: variable}
	}
	if t.AuthenticationRef == nil || t.AuthenticationRef.Name == "" {
		return cr, nil
	}
	cr.name, cr.source = t.AuthenticationRef.Name, findAuthentication(t.converter.documents, t.owner, *t.AuthenticationRef)
	if len(validation.IsDNS1123Subdomain(cr.name)) > 0 {
		return cr, fmt.Errorf("authenticationRef.name is %.100q: give a name of lower-case letters, digits and dashes", cr.name)
	}
	if cr.unknown = cr.source == nil; cr.unknown {
		return cr, nil
	}
	var old resource[kedav1alpha1.TriggerAuthenticationSpec]
	if err := stored.Decode(cr.source.JSON, &old); err != nil {
		return cr, fmt.Errorf("%s: %w. Correct that field", cr.source, err)
	}
	cr.unknown = old.Spec.FilePath != ""
	maps.Copy(cr.parameters, parametersOf(old.Spec, t.spec.ScaleTargetRef.EnvSourceContainerName))
	if cr.has("cert") != cr.has("key") {
		return cr, fmt.Errorf("%s has only one of the parameters cert and key: give both", cr.source)
	}
	return cr, nil
}

// parametersOf reads the sources in KEDA's order, in which the last one wins.
// container is the one whose variables KEDA gives to a trigger's FromEnv keys.
func parametersOf(spec kedav1alpha1.TriggerAuthenticationSpec, container string) map[string]parameter {
	parameters := map[string]parameter{}
	for _, e := range spec.Env {
		if e.ContainerName == container {
			parameters[e.Parameter] = parameter{place: fmt.Sprintf("variable %q", e.Name), variable: e.Name}
		} else {
			parameters[e.Parameter] = parameter{place: fmt.Sprintf("variable %q of another container", e.Name)}
		}
	}
	for _, ref := range spec.ConfigMapTargetRef {
		parameters[ref.Parameter] = parameter{place: fmt.Sprintf("key %q of ConfigMap %q", ref.Key, ref.Name)}
	}
	for _, ref := range spec.SecretTargetRef {
		parameters[ref.Parameter] = parameter{place: fmt.Sprintf("key %q of Secret %q", ref.Key, ref.Name), secret: ref.Name, key: ref.Key}
	}
	for _, s := range cmp.Or(spec.HashiCorpVault, &kedav1alpha1.HashiCorpVault{}).Secrets {
		parameters[s.Parameter] = parameter{place: "HashiCorp Vault"}
	}
	for _, s := range cmp.Or(spec.AzureKeyVault, &kedav1alpha1.AzureKeyVault{}).Secrets {
		parameters[s.Parameter] = parameter{place: "Azure Key Vault"}
	}
	for _, s := range cmp.Or(spec.GCPSecretManager, &kedav1alpha1.GCPSecretManager{}).Secrets {
		parameters[s.Parameter] = parameter{place: "GCP Secret Manager"}
	}
	for _, s := range cmp.Or(spec.AwsSecretManager, &kedav1alpha1.AwsSecretManager{}).Secrets {
		parameters[s.Parameter] = parameter{place: "AWS Secrets Manager"}
	}
	for _, token := range spec.BoundServiceAccountToken {
		parameters[token.Parameter] = parameter{place: fmt.Sprintf("a token of ServiceAccount %q", token.ServiceAccountName)}
	}
	return parameters
}
