package convert

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/neaptide-dev/neaptide/internal/twc"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Options hold what the manifests do not say.
type Options struct {
	// TaskQueues are the queues of worker groups, by the group's name.
	TaskQueues map[string][]string
	// ScalerAddress is where KEDA finds Neaptide. The default is DefaultScalerAddress.
	ScalerAddress string
}

// Result is a converted set of manifests.
type Result struct {
	// Others are the objects that are not the controller's. Only the temporal triggers of a ScaledObject change.
	Others      []Document
	Connections []*v1alpha1.WorkerConnection
	Rollouts    []*v1alpha1.WorkerRollout
	// TemporalScalers counts the ScaledObjects and ScaledJobs that had a temporal trigger.
	TemporalScalers int
	Notes           []Note
}

// Note is something about one input object that its owner should know.
type Note struct {
	Object, Text string
	// Lost marks a setting that the result does not have.
	Lost bool
}

func (n Note) String() string {
	if n.Lost {
		return n.Object + ": not carried over: " + n.Text
	}
	return n.Object + ": " + n.Text
}

type converter struct {
	options   Options
	documents []Document
	result    Result
	// used marks the documents that went into another's result.
	used map[string]bool
}

// Manifests converts a set of manifests as a whole, since a worker's autoscaler is an object of its own.
func Manifests(documents []Document, options Options) (Result, error) {
	c := &converter{options: options, documents: documents, used: map[string]bool{}}
	var errs []error
	for i, d := range documents {
		if err := c.convert(d, documents[:i]); err != nil {
			errs = append(errs, fmt.Errorf("%s (%s): %w", d, d.Source, err))
		}
	}
	for _, d := range documents {
		switch {
		case c.used[d.String()]:
		case d.is(twc.KindTemplate):
			c.noteLost(d, "all of it. Convert it together with its WorkerDeployment")
		case d.is(twc.KindClusterConnection):
			c.noteLost(d, "all of it. It becomes a WorkerConnection beside each WorkerDeployment that uses it, so convert them together")
		}
	}
	c.dropReplacedAuthentications()
	// With no worker in the input, the controller may go on running the pods, with its labels.
	if len(c.result.Rollouts) > 0 {
		for _, d := range documents {
			c.noteOldLabels(d)
		}
	}
	return c.result, errors.Join(errs...)
}

func (c *converter) convert(d Document, earlier []Document) error {
	kinds := []string{twc.KindWorker, twc.KindOldWorker, twc.KindConnection, twc.KindOldConnection, twc.KindClusterConnection, twc.KindTemplate}
	meant := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, strings.Trim(d.Kind, " .")) })
	switch ours := d.is(kinds...); {
	case !ours && meant >= 0 && (d.APIVersion == "" || strings.HasPrefix(strings.ToLower(d.APIVersion), twc.GroupVersion.Group+"/")):
		return fmt.Errorf("write it as apiVersion %s and kind %s", twc.GroupVersion, kinds[meant])
	case d.Kind == "":
		c.note(d, "left out, as it is no Kubernetes object")
	case hasTemporalTrigger(d):
		return c.convertScalable(d)
	case !ours:
		c.result.Others = append(c.result.Others, d)
	case len(validation.IsDNS1123Subdomain(d.Name)) > 0:
		return fmt.Errorf("metadata.name is %q: give a name of lower-case letters, digits and dashes", d.Name)
	case slices.ContainsFunc(earlier, func(other Document) bool { return other.is(d.Kind) && other.String() == d.String() }):
		return errors.New("it is given twice: keep one")
	case d.is(twc.KindOldWorker) && c.find(twc.KindWorker, d.Namespace, d.Name) != nil,
		d.is(twc.KindOldConnection) && c.find(twc.KindConnection, d.Namespace, d.Name) != nil:
		c.note(d, "left out, for the object of the same name and the newer kind")
	case d.is(twc.KindWorker, twc.KindOldWorker):
		return c.convertWorker(d)
	case d.is(twc.KindConnection, twc.KindOldConnection):
		return c.convertConnection(d, d.Namespace, d.Name)
	}
	return nil
}

func (c *converter) find(kind, namespace, name string) *Document {
	for i, d := range c.documents {
		if d.is(kind) && d.Namespace == namespace && d.Name == name {
			return &c.documents[i]
		}
	}
	return nil
}

func (c *converter) note(d Document, format string, args ...any) {
	c.add(Note{Object: d.String(), Text: fmt.Sprintf(format, args...)})
}

func (c *converter) noteLost(d Document, format string, args ...any) {
	c.add(Note{Object: d.String(), Text: fmt.Sprintf(format, args...), Lost: true})
}

func (c *converter) add(note Note) {
	if !slices.Contains(c.result.Notes, note) {
		c.result.Notes = append(c.result.Notes, note)
	}
}

// keepMeta leaves out what a server, or the tool that applied the old object, has added.
func keepMeta(old metav1.ObjectMeta) metav1.ObjectMeta {
	kept := metav1.ObjectMeta{Namespace: old.Namespace, Name: old.Name, Labels: maps.Clone(old.Labels), Annotations: maps.Clone(old.Annotations)}
	added := func(key, _ string) bool {
		return strings.HasPrefix(key, "temporal.io/") || strings.HasPrefix(key, "kubectl.kubernetes.io/") || key == "argocd.argoproj.io/tracking-id"
	}
	maps.DeleteFunc(kept.Labels, added)
	maps.DeleteFunc(kept.Annotations, added)
	return kept
}

func typeMeta(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: kind}
}
