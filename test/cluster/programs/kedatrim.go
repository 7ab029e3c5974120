package programs

// kedaTrim leaves out the scalers and secret stores that nothing here uses. Their
// SDKs are over half of KEDA's packages. No file that decides on scaling is changed.
var kedaTrim = trim{
	remove: []string{
		"pkg/scalers/*_scaler.go",
		"pkg/scalers/azure/*.go",
		"pkg/scalers/authentication/authentication_helpers.go",
		"pkg/scaling/resolver/*_handler.go",
		"pkg/eventemitter/*_handler.go",
		"pkg/util/ginkgo_reporter.go",
	},
	keep: []string{
		"pkg/scalers/external_scaler.go",
		"pkg/scalers/temporal_scaler.go",
		"pkg/scalers/cron_scaler.go",
		"pkg/scalers/cpu_memory_scaler.go",
		"pkg/scalers/kubernetes_workload_scaler.go",
	},
	standIns: map[string]standIn{
		"pkg/scalers": {
			constructor:  `(...any) (Scaler, error) { return nil, errLeftOut }`,
			declarations: `const externalMetricType = "External"`,
		},
		"pkg/scalers/authentication": {
			declarations: `
import (
	clients "k8s.io/client-go/kubernetes/typed/core/v1"
	listers "k8s.io/client-go/listers/core/v1"
)

type AuthClientSet struct {
	clients.CoreV1Interface
	listers.SecretLister
}`,
		},
		"pkg/eventemitter": {
			constructor: `(...any) (EventDataHandler, error) { return nil, errLeftOut }`,
		},
		"pkg/scaling/resolver": {
			constructor: `(...any) leftOut { return leftOut{} }`,
			declarations: `
const DefaultVaultKubernetesAuthTokenFile = "/unused"

func vaultAddressesEqual(string, string) bool { return false }

type leftOut struct{}

func (leftOut) Initialize(...any) error { return errLeftOut }
func (leftOut) Read(...any) (string, error) { return "", errLeftOut }
func (leftOut) ResolveSecrets(any) ([]struct{ Parameter, Value string }, error) { return nil, errLeftOut }
func (leftOut) Stop() {}`,
		},
		"pkg/scalers/azure": {
			declarations: `
const (
	ServicePrincipalAuthKey, ServicePrincipalTenantIDKey, ServicePrincipalClientIDKey = "", "", ""
	ServicePrincipalCloudKey, ServicePrincipalActiveDirectoryEndpointKey = "", ""
	ServicePrincipalClientSecretKey, ServicePrincipalClientCertificateKey = "", ""
	ServicePrincipalClientCertificatePasswordKey = ""
)`,
		},
	},
	// These two listen on every interface, and have no flag to say otherwise.
	edits: map[string]edit{
		"cmd/adapter/main.go":  {old: `Sprintf(":%v"`, new: `Sprintf("127.0.0.1:%v"`},
		"cmd/webhooks/main.go": {old: `webhook.Options{`, new: `webhook.Options{Host: "127.0.0.1",`},
	},
}
