// Package doctor looks for faults in an installation, and says how to mend each.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// Level says how much a finding matters.
type Level string

// The levels. Skipped means that the check could not be made from here.
// A Note tells of a limit that needs no change, or that the doctor cannot see to be lifted.
const (
	OK      Level = "ok"
	Note    Level = "note"
	Skipped Level = "skipped"
	Warning Level = "warning"
	Problem Level = "problem"
)

// Finding is the result of one check. All but OK have a fix.
type Finding struct {
	Level   Level  `json:"level"`
	Subject string `json:"subject"`
	Message string `json:"message"`
	Fix     string `json:"fix,omitempty"`
}

// Doctor only reads.
type Doctor struct {
	Cluster client.Reader
	// Namespace is the one to examine. Empty means all.
	Namespace string
	// ScalerAddress is one of Neaptide's addresses, if the user has given one.
	ScalerAddress string
	// OpenAPI returns the cluster's OpenAPI v3 document of an API group's version.
	OpenAPI func(groupVersion string) ([]byte, error)
	// Dial reaches a trigger's Temporal namespace from where the doctor runs.
	Dial func(ctx context.Context, kubeNamespace string, source temporal.Source) (Temporal, error)
	// CheckAPI returns nil if the cluster serves an API group's version.
	CheckAPI func(groupVersion string) error
	// CheckPort returns nil if something listens at an address.
	CheckPort func(ctx context.Context, address string) error
	// IsOtherScaler reports whether what answers at an address is sure not to be Neaptide.
	IsOtherScaler func(ctx context.Context, address string) bool
	// Probe tries a connection from where the doctor runs.
	Probe func(ctx context.Context, connection *v1alpha1.WorkerConnection, temporalNamespace string) (temporal.Server, error)
}

// examination is one run.
type examination struct {
	Doctor
	now           time.Time
	findings      []Finding
	scaledObjects stored.ScaledObjectList
	connections   stored.WorkerConnectionList
	rollouts      stored.WorkerRolloutList
	scaledJobs    []scalable

	// services are those of Neaptide's chart, and scalers holds the address.scaler of each address that is Neaptide's.
	services     []corev1.Service
	scalers      map[string]bool
	serviceReads map[client.ObjectKey]serviceRead
	// uses are the triggers that the scaler accepts, and failed marks their sources that cannot be reached.
	uses   []use
	failed map[triggerSource]bool
}

// Examine makes every check. It fails only if the cluster cannot be reached.
func (d Doctor) Examine(ctx context.Context, now time.Time) ([]Finding, error) {
	e := &examination{Doctor: d, now: now, serviceReads: map[client.ObjectKey]serviceRead{}, failed: map[triggerSource]bool{}}
	if err := e.checkInstallation(ctx); err != nil {
		return nil, err
	}
	e.listScaledJobs(ctx)
	e.findScalers(ctx)
	e.checkAddresses(ctx)
	for i := range e.rollouts.Items {
		e.checkRollout(&e.rollouts.Items[i])
	}
	for i := range e.scaledObjects.Items {
		e.checkScaledObject(ctx, &e.scaledObjects.Items[i])
	}
	e.checkScaledJobs()
	e.checkConnections(ctx)
	e.checkWorkers(ctx)
	return e.findings, nil
}

func (e *examination) report(level Level, subject, message, fix string) {
	if f := (Finding{level, subject, message, fix}); !slices.Contains(e.findings, f) {
		e.findings = append(e.findings, f)
	}
}

// reportUnreadable takes the place of an object's other checks, which would judge a part of it.
func (e *examination) reportUnreadable(kind string, o client.Object, why error) {
	e.report(Problem, nameOf(kind, o), "It cannot be read: "+why.Error(),
		fmt.Sprintf("Correct that field: kubectl -n %s edit %s %s", o.GetNamespace(), strings.ToLower(kind), o.GetName()))
}

func nameOf(kind string, o client.Object) string {
	return kind + " " + client.ObjectKeyFromObject(o).String()
}

func (e *examination) checkInstallation(ctx context.Context) error {
	const chart = "Install or upgrade Neaptide's chart, with crds.install on"
	hasKEDA := true
	for _, kind := range []struct {
		name, fix string
		list      client.ObjectList
	}{
		{"ScaledObject", "Install KEDA: https://keda.sh/docs/latest/deploy/", &e.scaledObjects},
		{"WorkerConnection", chart, &e.connections},
		{"WorkerRollout", chart, &e.rollouts},
	} {
		switch err, subject := e.Cluster.List(ctx, kind.list, client.InNamespace(e.Namespace)), "CRD "+kind.name; {
		case err == nil:
			e.report(OK, subject, "It is installed", "")
		case meta.IsNoMatchError(err):
			e.report(Problem, subject, "It is not installed", kind.fix)
			hasKEDA = hasKEDA && kind.list != &e.scaledObjects
		case apierrors.IsForbidden(err):
			e.report(Skipped, subject, err.Error(), "Ask for the right to list them, or examine one namespace with -n")
		default:
			return fmt.Errorf("list %ss: %w", kind.name, err)
		}
	}
	if hasKEDA {
		e.checkKEDAVersion()
	}
	e.checkMetricsAPI()
	return nil
}

// firstLookTime is how long a controller may take to look at a new object.
const firstLookTime = time.Minute
