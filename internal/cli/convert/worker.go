package convert

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/twc"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// The controller's limit on a gate, and the time that Neaptide allows a build by default.
const (
	gateTimeout     = time.Hour
	defaultDeadline = 10 * time.Minute
)

// group is one Deployment of each version, on its way to being a pool.
type group struct {
	v1alpha1.Pool
	path string
	old  deploymentSpec
	// scaledBy is the template whose autoscaler it has, if any.
	scaledBy *Document
}

// ConnectionOf returns the kinds that a worker's connection may have, and its name.
func ConnectionOf(worker Document) (kinds []string, name string) {
	var old resource[workerSpec]
	_ = stored.Decode(worker.JSON, &old) // Manifests reports what is wrong with it.
	ref := old.Spec.WorkerOptions.ConnectionRef
	if ref.ObjectRef != nil {
		return []string{cmp.Or(ref.ObjectRef.Kind, twc.KindConnection)}, ref.ObjectRef.Name
	}
	return []string{twc.KindConnection, twc.KindOldConnection}, ref.Name
}

func (c *converter) convertWorker(d Document) error {
	old, err := decode[workerSpec](c, d, "", d.JSON)
	if err != nil {
		return err
	}
	r := &v1alpha1.WorkerRollout{TypeMeta: typeMeta("WorkerRollout"), ObjectMeta: keepMeta(old.ObjectMeta)}
	r.Spec.UnsafeBuildID, r.Spec.DeploymentLabels = old.Spec.WorkerOptions.UnsafeCustomBuildID, old.Spec.DeploymentLabels
	var errs [4]error
	r.Spec.Temporal, errs[0] = c.temporalRef(d, old.Spec)
	r.Spec.Rollout, errs[1] = convertRollout(old.Spec)
	r.Spec.Sunset, errs[2] = convertSunset(old.Spec)
	errs[3] = c.convertGroups(d, old.Spec, &r.Spec)
	c.note(d, "a build that is clearly worse than the one before is now rolled back. To turn that off, set rollout.analysis.disabled")
	if strings.Contains(d.Name, ".") {
		c.note(d, "Temporal allows no '.' in a deployment's name: set spec.temporal.deploymentName")
	}
	c.result.Rollouts = append(c.result.Rollouts, r)
	return errors.Join(errs[:]...)
}

func (c *converter) temporalRef(d Document, old workerSpec) (ref v1alpha1.TemporalRef, err error) {
	kinds, name := ConnectionOf(d)
	ref = v1alpha1.TemporalRef{Connection: name, Namespace: old.WorkerOptions.TemporalNamespace}
	switch {
	case name == "":
		err = errors.New("spec.workerOptions.connectionRef is missing: name the connection")
	case ref.Namespace == "":
		err = errors.New("spec.workerOptions.temporalNamespace is missing: name the Temporal namespace")
	case kinds[0] == twc.KindClusterConnection:
		ref.Connection, err = c.localCopy(d, name)
	}
	return ref, err
}

func convertRollout(old workerSpec) (v1alpha1.Rollout, error) {
	rollout := v1alpha1.Rollout{Strategy: old.Rollout.Strategy, Gate: old.Rollout.Gate}
	if s := rollout.Strategy; s != v1alpha1.AllAtOnce && s != v1alpha1.Progressive && s != v1alpha1.Manual {
		return rollout, fmt.Errorf("spec.rollout.strategy is %q: use AllAtOnce, Progressive or Manual", s)
	}
	for i, step := range old.Rollout.Steps {
		pause, err := parseDuration(fmt.Sprintf("spec.rollout.steps[%d].pauseDuration", i), step.PauseDuration)
		if err != nil {
			return rollout, err
		}
		rollout.Steps = append(rollout.Steps, v1alpha1.Step{RampPercentage: step.RampPercentage, PauseDuration: v1alpha1.NewDuration(pause)})
	}

	var deadline time.Duration
	for _, g := range groupsOf(old) {
		deadline = max(deadline, time.Duration(g.old.ProgressDeadlineSeconds)*time.Second)
	}
	deadline = cmp.Or(deadline, defaultDeadline)
	if rollout.Gate != nil {
		// Neaptide's deadline counts the wait for a gate.
		rollout.Gate.Timeout, deadline = v1alpha1.NewDuration(gateTimeout), deadline+gateTimeout
	}
	if deadline != defaultDeadline {
		rollout.ProgressDeadline = v1alpha1.NewDuration(deadline)
	}
	return rollout, nil
}

// convertSunset keeps both moments: the controller deletes after the sum of its two delays.
func convertSunset(old workerSpec) (v1alpha1.Sunset, error) {
	scaledown, err1 := parseDuration("spec.sunset.scaledownDelay", cmp.Or(old.Sunset.ScaledownDelay, "1h"))
	deletion, err2 := parseDuration("spec.sunset.deleteDelay", cmp.Or(old.Sunset.DeleteDelay, "24h"))
	return v1alpha1.Sunset{ScaledownDelay: v1alpha1.NewDuration(scaledown), DeleteDelay: v1alpha1.NewDuration(scaledown + deletion)}, errors.Join(err1, err2)
}

func parseDuration(field, text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > 100*365*24*time.Hour {
		return 0, fmt.Errorf("%s is %q: give a duration in s, m or h, such as 30s or 24h", field, text)
	}
	return d.Round(time.Millisecond), nil
}

func groupsOf(old workerSpec) []*group {
	var groups []*group
	add := func(name, path string, spec deploymentSpec) {
		groups = append(groups, &group{path: path, old: spec, Pool: v1alpha1.Pool{
			Name: name, Template: spec.Template, Scaling: &v1alpha1.Scaling{}, PodReplacement: &v1alpha1.PodReplacement{MinReadySeconds: spec.MinReadySeconds},
		}})
	}
	for i, g := range old.WorkerGroups {
		add(g.Name, fmt.Sprintf("spec.workerGroups[%d].deployment", i), g.Deployment)
	}
	if len(groups) == 0 && old.Deployment != nil {
		add(v1alpha1.DefaultPool, "spec.deployment", *old.Deployment)
	} else if len(groups) == 0 {
		add(v1alpha1.DefaultPool, "spec", old.deploymentSpec)
	}
	return groups
}

func (c *converter) convertGroups(d Document, old workerSpec, spec *v1alpha1.WorkerRolloutSpec) error {
	groups := groupsOf(old)
	errs := []error{c.applyTemplates(d, groups)}
	for _, g := range groups {
		errs = append(errs, c.finishGroup(d, g))
		if len(groups) > 1 && len(g.TaskQueues) == 0 {
			errs = append(errs, fmt.Errorf("work must wake the right group, so Neaptide needs the queues of group %q: add --task-queues %s=QUEUE,QUEUE", g.Name, g.Name))
		}
		if *g.PodReplacement == (v1alpha1.PodReplacement{}) {
			g.PodReplacement = nil
		}
		spec.Pools = append(spec.Pools, g.Pool)
	}
	if g := groups[0]; len(old.WorkerGroups) == 0 {
		spec.Pools, spec.Template, spec.TaskQueues, spec.Scaling = nil, &g.Template, g.TaskQueues, *g.Scaling
		spec.PodReplacement = *cmp.Or(g.PodReplacement, &v1alpha1.PodReplacement{})
	}
	return errors.Join(errs...)
}

func (c *converter) finishGroup(d Document, g *group) error {
	if len(g.Template.Spec.Containers) == 0 {
		return fmt.Errorf("%s.template.spec.containers is missing: add the worker's container", g.path)
	}
	if queues, ok := c.options.TaskQueues[g.Name]; ok {
		g.TaskQueues = queues
	}
	if strategy := g.old.Strategy; strategy.Type == appsv1.RecreateDeploymentStrategyType {
		c.noteLost(d, "%s.strategy Recreate. Pods are replaced a few at a time; see podReplacement", g.path)
	} else if strategy.RollingUpdate != nil {
		g.PodReplacement.MaxSurge, g.PodReplacement.MaxUnavailable = strategy.RollingUpdate.MaxSurge, strategy.RollingUpdate.MaxUnavailable
	}

	switch replicas := g.old.Replicas; {
	case g.scaledBy != nil && replicas != nil:
		c.noteLost(d, "%s.replicas, since %s scales these pods", g.path, g.scaledBy)
	case replicas != nil:
		g.Scaling.MinReplicas, g.Scaling.MaxReplicas = *replicas, max(*replicas, 1)
	case g.scaledBy == nil:
		g.Scaling.MinReplicas = 1
		c.note(d, "%s has neither replicas nor an autoscaler in this input, so it gets 1 to 10 pods", g.path)
	}
	if g.Scaling.MinReplicas > 0 {
		c.note(d, "Current keeps its pods while idle, as it did, but an old build sleeps until it has work. To let Current sleep too, set scaling.minReplicas to 0")
	}
	for _, ref := range render.ConfigRefs(&g.Template.Spec) {
		if ref.Kind == render.ConfigMap {
			c.note(d, "each new build gets a copy of %s, and an edit to it makes a new build. To share it as before, list it in config.live", ref.ConfigName)
		}
	}
	return nil
}
