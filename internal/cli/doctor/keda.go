package doctor

import (
	"encoding/json"
	"fmt"

	kedav1alpha1 "github.com/kedacore/keda/v2/apis/keda/v1alpha1"
)

func (e *examination) checkMetricsAPI() {
	if err := e.CheckAPI("external.metrics.k8s.io/v1beta1"); err != nil {
		e.report(Problem, "KEDA", fmt.Sprintf("Its metrics API does not answer, so no HPA can size a version: %v", err),
			"Check KEDA's metrics server, starting with: kubectl get apiservice v1beta1.external.metrics.k8s.io")
	} else {
		e.report(OK, "KEDA", "Its metrics API answers", "")
	}
}

// schema is the part of an OpenAPI schema that names its fields.
type schema struct {
	Properties map[string]schema `json:"properties"`
}

// checkKEDAVersion goes by the ScaledObject's schema, which gained the HPA's tolerance in 2.18.
// Anyone may read that, and unlike an image's tag or a label it is the same under every installer.
func (e *examination) checkKEDAVersion() {
	var document struct {
		Components struct {
			Schemas map[string]schema `json:"schemas"`
		} `json:"components"`
	}
	text, err := e.OpenAPI(kedav1alpha1.GroupVersion.String())
	if err == nil {
		err = json.Unmarshal(text, &document)
	}
	rules := document.Components.Schemas["sh.keda.v1alpha1.ScaledObject"]
	for _, field := range []string{"spec", "advanced", "horizontalPodAutoscalerConfig", "behavior", "scaleUp"} {
		rules = rules.Properties[field]
	}
	const fixByHand = "Make sure that KEDA is 2.18 or later"
	switch _, hasTolerance := rules.Properties["tolerance"]; {
	case err != nil:
		e.report(Skipped, "KEDA", fmt.Sprintf("Its version is unknown, as its schema cannot be read: %v", err), fixByHand)
	case len(rules.Properties) == 0:
		e.report(Skipped, "KEDA", "Its version is unknown, as the cluster publishes no schema of a ScaledObject", fixByHand)
	case !hasTolerance:
		e.report(Problem, "KEDA", "Its CRD is from before 2.18, which is too old for Neaptide. Such a KEDA drops the HPA's tolerance, "+
			"and has no force-activation annotation to hold a busy worker's pods", "Upgrade KEDA and its CRDs to 2.18 or later")
	default:
		e.report(OK, "KEDA", "Its CRD is of 2.18 or later", "")
	}
}
