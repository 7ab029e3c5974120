package v1alpha1

// Config says which of the ConfigMaps and Secrets that the templates name are copied for each build.
// A build keeps its copies for as long as it lives, and an edit to an original makes a new build.
type Config struct {
	// Live names the ConfigMaps that all builds share, so that an edit reaches them with no rollout.
	// All others are copied, except the cluster's trust bundles. In a name, * stands for any text and ? for one character.
	// +optional
	Live NameGlobs `json:"live,omitempty"`

	// FrozenSecrets names the Secrets to copy too. All others are shared, so that a rotation reaches old builds.
	// In a name, * stands for any text and ? for one character.
	// +optional
	FrozenSecrets NameGlobs `json:"frozenSecrets,omitempty"`
}

// +listType=set
// +kubebuilder:validation:MaxItems=100
// +kubebuilder:validation:items:MaxLength=253
// +kubebuilder:validation:items:Pattern=`^[a-z0-9.*?-]+$`

// NameGlobs is a list of patterns for the names of Kubernetes objects.
type NameGlobs []string
