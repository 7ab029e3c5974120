package rollout

import (
	"errors"
	"fmt"

	"github.com/neaptide-dev/neaptide/rollout/plan"
)

// Reasons for a pass that could not be completed. Temporal's errors bring their own.
const (
	reasonInvalidSpec         plan.Reason = "InvalidSpec"
	reasonDeploymentNameTaken plan.Reason = "DeploymentNameTaken"
	reasonConnectionNotFound  plan.Reason = "ConnectionNotFound"
	reasonKEDANotInstalled    plan.Reason = "KEDANotInstalled"
	reasonGateInputMissing    plan.Reason = "GateInputInvalid"
	reasonReconcileFailed     plan.Reason = "ReconcileFailed"
)

// errOutdated ends a pass whose snapshot has been overtaken. The next one starts afresh.
var errOutdated = errors.New("the snapshot is out of date")

// obstacle is a failure whose cause is known and lies outside Neaptide.
type obstacle struct {
	plan.Cause
	// stalls means that waiting will not help.
	stalls bool
}

func (o obstacle) Error() string { return o.Message }

func waitFor(reason plan.Reason, format string, args ...any) error {
	return obstacle{Cause: plan.Cause{Reason: reason, Message: fmt.Sprintf(format, args...)}}
}

func invalid(reason plan.Reason, format string, args ...any) error {
	return obstacle{Cause: plan.Cause{Reason: reason, Message: fmt.Sprintf(format, args...)}, stalls: true}
}

func obstacleIn(err error) (obstacle, bool) {
	if o, ok := errors.AsType[obstacle](err); ok {
		return o, true
	}
	if reasoned, ok := errors.AsType[interface {
		error
		Reason() string
	}](err); ok {
		return obstacle{Cause: plan.Cause{Reason: plan.Reason(reasoned.Reason()), Message: err.Error()}}, true
	}
	return obstacle{}, false
}
