package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=wconn,categories=neaptide
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name=Address,type=string,JSONPath=`.spec.address`
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`

// WorkerConnection says how Neaptide and the workers of one Kubernetes namespace reach Temporal.
type WorkerConnection struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// +required
	Spec WorkerConnectionSpec `json:"spec"`
	// +optional
	Status WorkerConnectionStatus `json:"status,omitzero"`
}

// WorkerConnectionSpec is an address, and the credentials for it.
type WorkerConnectionSpec struct {
	// Address is the host:port of Temporal's frontend.
	// +kubebuilder:validation:MaxLength=300
	// +kubebuilder:validation:XValidation:rule="self.matches('^([A-Za-z0-9_.-]+|\\\\[[0-9A-Fa-f:.]+\\\\]):[0-9]{1,5}$')",message="must be host:port with no scheme, such as temporal-frontend.temporal:7233"
	Address string `json:"address"`

	// TLS turns on TLS, even when empty.
	// +optional
	TLS *TLS `json:"tls,omitempty"`

	// APIKeySecretRef names the API key. It turns on TLS.
	// +optional
	APIKeySecretRef *SecretKeyRef `json:"apiKeySecretRef,omitempty"`

	// Controller holds credentials that Neaptide uses in place of the workers'. Pods never get them.
	// +optional
	Controller *ControllerCredentials `json:"controller,omitempty"`
}

// TLS configures the transport.
type TLS struct {
	// ServerName is the name to expect in the server's certificate. The default is the address's host.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	ServerName string `json:"serverName,omitempty"`

	// CASecretRef names a Secret whose key ca.crt holds a private CA.
	// +optional
	CASecretRef *SecretRef `json:"caSecretRef,omitempty"`

	// ClientCertSecretRef names a Secret with the keys tls.crt and tls.key, for mutual TLS.
	// +optional
	ClientCertSecretRef *SecretRef `json:"clientCertSecretRef,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="has(self.installed) != (has(self.clientCertSecretRef) || has(self.apiKeySecretRef))",message="set either installed, or clientCertSecretRef and/or apiKeySecretRef"

// ControllerCredentials are Neaptide's own credentials. They turn on TLS.
type ControllerCredentials struct {
	// ClientCertSecretRef names a Secret with the keys tls.crt and tls.key.
	// +optional
	ClientCertSecretRef *SecretRef `json:"clientCertSecretRef,omitempty"`

	// APIKeySecretRef names an API key.
	// +optional
	APIKeySecretRef *SecretKeyRef `json:"apiKeySecretRef,omitempty"`

	// Installed names credentials that were installed with Neaptide, for this same address.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9-]*[a-z0-9])?$`
	Installed string `json:"installed,omitempty"`
}

// SecretRef names a Secret in the same namespace.
type SecretRef struct {
	// Name is the Secret's.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`
	Name string `json:"name"`
}

// SecretKeyRef names one key of a Secret in the same namespace.
type SecretKeyRef struct {
	SecretRef `json:",inline"`
	// Key is that of the value, in the Secret's data.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// WorkerConnectionStatus says whether Neaptide can reach Temporal.
type WorkerConnectionStatus struct {
	// ObservedGeneration is that of the spec which the status describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
	// Conditions holds Ready, whose reason names the cause of a failure.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Server is what Temporal last said of itself.
	// +optional
	Server ServerStatus `json:"server,omitzero"`
}

// ServerStatus describes a Temporal server.
type ServerStatus struct {
	// Version is such as 1.31.0.
	// +optional
	Version string `json:"version,omitempty"`
	// WorkerHeartbeats says whether the server keeps them. It is unset until a rollout names a Temporal namespace.
	// +optional
	WorkerHeartbeats *bool `json:"workerHeartbeats,omitempty"`
}

// +kubebuilder:object:root=true

// WorkerConnectionList is a list of WorkerConnections.
type WorkerConnectionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []WorkerConnection `json:"items"`
}
