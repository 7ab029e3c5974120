package v1alpha1

// Analysis judges a build while it ramps and after its promotion, by Temporal's own data and by your checks.
type Analysis struct {
	// Disabled turns automatic rollback off, apart from progressDeadline.
	// +optional
	Disabled bool `json:"disabled,omitempty"`

	// MaxFailureIncrease is by how many percentage points the build's share of failed workflows,
	// or of those with a failing activity, may exceed the last good build's.
	// +optional
	// +kubebuilder:default=10
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MaxFailureIncrease *int32 `json:"maxFailureIncrease,omitempty"`

	// MinSample is how many workflows the build must have begun in a step for its share of failures to be judged.
	// +optional
	// +kubebuilder:default=20
	// +kubebuilder:validation:Minimum=1
	MinSample int32 `json:"minSample,omitempty"`

	// RequireSample holds each step until minSample is reached.
	// +optional
	RequireSample bool `json:"requireSample,omitempty"`

	// MinStuckWorkflows is how many workflows must keep failing their tasks or activities on the build to count against it.
	// +optional
	// +kubebuilder:default=3
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=50
	MinStuckWorkflows int32 `json:"minStuckWorkflows,omitempty"`

	// LostPollersTimeout is how long a ramping build may be unable to serve.
	// +optional
	// +kubebuilder:default="1m"
	LostPollersTimeout *Duration `json:"lostPollersTimeout,omitempty"`

	// AfterPromotion is how long a build is compared with the last good one once it is Current. 0s turns that off.
	// +optional
	// +kubebuilder:default="10m"
	AfterPromotion *Duration `json:"afterPromotion,omitempty"`

	// Checks are tests of your own, which run at each step and after promotion.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=10
	Checks []Check `json:"checks,omitempty"`
}

// +kubebuilder:validation:XValidation:rule="has(self.prometheus) != has(self.http)",message="set either prometheus or http"
// +kubebuilder:validation:XValidation:rule="has(self.prometheus) == (has(self.min) || has(self.max))",message="a prometheus check needs min or max, and an http check takes neither"
// +kubebuilder:validation:XValidation:rule="!has(self.min) || !has(self.max) || double(self.min) <= double(self.max)",message="min must not be above max"
// +kubebuilder:validation:XValidation:rule="!has(self.bearerTokenSecretRef) || !has(self.basicAuthSecretRef)",message="set only one of bearerTokenSecretRef and basicAuthSecretRef"

// Check is a test of your own. In its query or URL, {{buildID}} stands for the build's ID.
type Check struct {
	// Name tells the check from the others, in the status and in events.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9][A-Za-z0-9._-]*$`
	Name string `json:"name"`

	// +optional
	Prometheus *PrometheusCheck `json:"prometheus,omitempty"`

	// Min is the least that each value of the query may be, in quotes, such as "0.99".
	// +optional
	Min Number `json:"min,omitempty"`

	// Max is the most that each value of the query may be, in quotes, such as "0.5".
	// +optional
	Max Number `json:"max,omitempty"`

	// +optional
	HTTP *HTTPCheck `json:"http,omitempty"`

	// BearerTokenSecretRef names a token to send with the request.
	// +optional
	BearerTokenSecretRef *SecretKeyRef `json:"bearerTokenSecretRef,omitempty"`

	// BasicAuthSecretRef names a Secret with the keys username and password.
	// +optional
	BasicAuthSecretRef *SecretRef `json:"basicAuthSecretRef,omitempty"`
}

// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:Pattern=`^-?([0-9]+|[0-9]*[.][0-9]+)([eE][-+]?[0-9]{1,2})?$`

// Number is a decimal number in quotes, such as "0.5".
type Number string

// +kubebuilder:validation:MaxLength=2000
// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@{}[:space:]]+([/?][^[:space:]]*)?$')",message="must begin with http:// or https:// and a host, with no user name and no placeholder in the host"

// URL is an address for HTTP or HTTPS.
type URL string

// PrometheusCheck is an instant query.
type PrometheusCheck struct {
	// Address is the server's, such as http://prometheus.monitoring:9090.
	Address URL `json:"address"`

	// Query is in PromQL, and gives a scalar or an instant vector. In it, {{buildID}} stands for the build's ID.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=4000
	Query string `json:"query"`
}

// HTTPCheck is a GET request. A status of 2xx passes the build, and 400, 409, 412, 417, 422 or 424 fails it.
type HTTPCheck struct {
	// URL is where the request goes. In it, {{buildID}} stands for the build's ID.
	URL URL `json:"url"`
}
