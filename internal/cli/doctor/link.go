package doctor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// checkLink checks the settings that concern KEDA's link to Neaptide. On a temporal trigger the same ones concerned Temporal.
func (e *examination) checkLink(ctx context.Context, subject string, so *stored.ScaledObject, t kedav1alpha1.ScaleTriggers) {
	enableTLS, _ := strconv.ParseBool(t.Metadata["enableTLS"])
	hasCertificates := t.AuthenticationRef != nil && e.checkAuthentication(ctx, subject, so.Namespace, t)
	const fixLeftover = "Remove enableTLS and unsafeSsl. For TLS to Temporal, name a WorkerConnection with the key connection"
	ready := so.Status.Conditions.GetReadyCondition()
	switch protocol := e.protocolAt(ctx, t.Metadata["scalerAddress"]); {
	case enableTLS && protocol == "grpc":
		e.report(Problem, subject, "Its enableTLS makes KEDA call Neaptide with TLS, but that port speaks plain text", fixLeftover)
	case enableTLS && protocol == "" && !hasCertificates && !ready.IsTrue():
		e.report(Warning, subject, "Its enableTLS concerns KEDA's link to Neaptide, and not Temporal", fixLeftover+". Keep it if Neaptide serves TLS")
	case !enableTLS && protocol == "tls" && !hasCertificates:
		e.report(Problem, subject, "KEDA calls Neaptide in plain text, but that port speaks TLS",
			`Add enableTLS: "true", and an authenticationRef to the ClusterTriggerAuthentication of Neaptide's chart`)
	}
}

// protocolAt returns "grpc" or "tls" as the chart marks its Service's port, or else "".
func (e *examination) protocolAt(ctx context.Context, text string) string {
	a := e.parseAddress(text)
	service, _ := e.service(ctx, a.service) // checkAddresses reports a failure.
	for _, p := range service.Spec.Ports {
		if protocol := ptr.Deref(p.AppProtocol, ""); isNeaptide(service) && fmt.Sprint(p.Port) == a.port && (protocol == "grpc" || protocol == "tls") {
			return protocol
		}
	}
	return ""
}

// checkAuthentication reports whether a trigger's authenticationRef may hold certificates for the link. If not, it is a leftover.
func (e *examination) checkAuthentication(ctx context.Context, subject, namespace string, t kedav1alpha1.ScaleTriggers) bool {
	kind, name := cmp.Or(t.AuthenticationRef.Kind, "TriggerAuthentication"), t.AuthenticationRef.Name
	if kind == "ClusterTriggerAuthentication" {
		namespace = ""
	}
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kedav1alpha1.GroupVersion.WithKind(kind))
	if err := e.Cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, object); client.IgnoreNotFound(err) != nil {
		e.report(Skipped, subject, fmt.Sprintf("Its authenticationRef cannot be read: %v", err),
			"Make sure that it is for KEDA's link to Neaptide. Credentials for Temporal go in a WorkerConnection")
		return true
	}
	spec := specOf[authentication](object)
	parameters := slices.Concat(spec.Secrets, spec.ConfigMaps, spec.Env, spec.Vault.Secrets, spec.Azure.Secrets, spec.GCP.Secrets, spec.AWS.Secrets)
	if spec.FilePath != "" || slices.Contains(parameters, parameter{"caCert"}) || slices.Contains(parameters, parameter{"tlsClientCert"}) {
		return true
	}
	message := fmt.Sprintf("Its authenticationRef %q has no effect, as KEDA passes no credentials to an external scaler", name)
	if len(parameters) == 0 || t.Metadata["connection"]+t.Metadata["apiKeyFromEnv"] != "" {
		e.report(Warning, subject, message, "Remove it")
	} else {
		e.report(Problem, subject, message+". Temporal is called without them",
			"Remove it. Put them in a WorkerConnection, and name that with the key connection in place of endpoint")
	}
	return false
}

// authentication is the part of a TriggerAuthentication that names its parameters.
type authentication struct {
	Secrets    []parameter `json:"secretTargetRef"`
	ConfigMaps []parameter `json:"configMapTargetRef"`
	Env        []parameter `json:"env"`
	FilePath   string      `json:"filePath"`
	Vault      secretStore `json:"hashiCorpVault"`
	Azure      secretStore `json:"azureKeyVault"`
	GCP        secretStore `json:"gcpSecretManager"`
	AWS        secretStore `json:"awsSecretManager"`
}

type secretStore struct {
	Secrets []parameter `json:"secrets"`
}

type parameter struct {
	Name string `json:"parameter"`
}
