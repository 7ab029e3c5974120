package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/internal/twc"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// templatePath is where a template holds its object.
const templatePath = "spec.template."

// WorkerOf returns the name of the worker to which a WorkerResourceTemplate belongs.
func WorkerOf(template Document) string {
	var old resource[templateSpec]
	_ = json.Unmarshal(template.JSON, &old) // Manifests reports what is wrong with it.
	return cmp.Or(old.Spec.WorkerDeploymentRef.Name, old.Spec.TemporalWorkerDeploymentRef.Name)
}

// applyTemplates gives a worker's groups the settings of its WorkerResourceTemplates.
func (c *converter) applyTemplates(worker Document, groups []*group) error {
	var errs []error
	for _, d := range c.documents {
		if d.is(twc.KindTemplate) && d.Namespace == worker.Namespace && WorkerOf(d) == worker.Name {
			c.used[d.String()] = true
			if err := c.applyTemplate(d, groups); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", d, err))
			}
		}
	}
	return errors.Join(errs...)
}

func (c *converter) applyTemplate(d Document, groups []*group) error {
	old, err := decode[templateSpec](c, d, "", d.JSON)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(groups, func(g *group) bool { return g.Name == cmp.Or(old.Spec.WorkerGroup, v1alpha1.DefaultPool) })
	if i < 0 {
		return fmt.Errorf("spec.workerGroup is %q: name one of the worker's groups", old.Spec.WorkerGroup)
	}
	var inner metav1.TypeMeta
	if err := json.Unmarshal(old.Spec.Template.Raw, &inner); err != nil || inner.Kind == "" {
		return errors.New("spec.template is no Kubernetes object: give it a kind")
	}

	g, object := groups[i], old.Spec.Template.Raw
	if len(old.Spec.VersionStatuses) > 0 {
		c.noteLost(d, "spec.versionStatuses. Every version gets these settings")
	}
	autoscalers := map[string]func(Document, []byte, *group) error{"HorizontalPodAutoscaler": c.applyHPA, "ScaledObject": c.applyScaledObject}
	switch apply := autoscalers[inner.Kind]; {
	case apply != nil && g.scaledBy != nil:
		c.noteLost(d, "all of it, since %s scales the same pods", g.scaledBy)
	case apply != nil:
		g.scaledBy = &d
		err := apply(d, object, g)
		c.boundTotal(d, old.Spec.VersionStatuses, g.Scaling)
		return err
	case inner.Kind == "PodDisruptionBudget":
		return c.applyBudget(d, object, g)
	default:
		c.noteLost(d, "its %s. Neaptide makes none for each version: write one for all, which can select the pod label %s", inner.Kind, v1alpha1.RolloutLabel)
	}
	return nil
}

// decodeInner reads the object in a template.
func decodeInner[Spec any](c *converter, d Document, object []byte) (Spec, error) {
	old, err := decode[Spec](c, d, templatePath, object)
	if len(old.Labels)+len(old.Annotations) > 0 {
		c.noteLost(d, "%smetadata. Labels can go in spec.deploymentLabels", templatePath)
	}
	return old.Spec, err
}

func (c *converter) applyBudget(d Document, object []byte, g *group) error {
	old, err := decodeInner[struct {
		v1alpha1.DisruptionBudget `json:",inline"`
		Selector                  metav1.LabelSelector `json:"selector"`
	}](c, d, object)
	if err == nil && (old.MinAvailable == nil) == (old.MaxUnavailable == nil) {
		err = errors.New("spec.template.spec needs either minAvailable or maxUnavailable: set one")
	}
	if len(old.Selector.MatchLabels)+len(old.Selector.MatchExpressions) > 0 {
		c.noteLost(d, "%sspec.selector. Each version's budget covers all of its pods", templatePath)
	}
	g.PodReplacement.DisruptionBudget = &old.DisruptionBudget
	return err
}
