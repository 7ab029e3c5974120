package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// conflictBackoff outlasts the burst of status writes that a busy rollout makes.
var conflictBackoff = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// request is a control on its way to one rollout.
type request struct {
	rolloutName string
	control     v1alpha1.Control
	// valueFor returns the annotation's value, given the rollout as it is now.
	valueFor func(*stored.WorkerRollout) (string, error)
	// adviceFor says what to do after a refusal.
	adviceFor func(*stored.WorkerRollout) string
	timeout   time.Duration
}

// send returns nil only if Neaptide has answered this very request, and has accepted it.
// That the annotation has gone proves nothing, since a GitOps sync may remove it.
func (c *cluster) send(ctx context.Context, req request) error {
	var value string
	var earlier v1alpha1.ControlAnswer
	if err := retry.RetryOnConflict(conflictBackoff, func() error {
		r, err := c.rollout(ctx, req.rolloutName)
		if err != nil {
			return err
		}
		if value, err = req.valueFor(r); err != nil {
			return err
		}
		// The lock makes sure that no other answer has come between this one and the annotation.
		earlier = latestAnswer(r, req.control)
		patch := client.MergeFromWithOptions(r.DeepCopy(), client.MergeFromWithOptimisticLock{})
		metav1.SetMetaDataAnnotation(&r.ObjectMeta, string(req.control), value)
		return c.client.Patch(ctx, r, patch)
	}); err != nil {
		return err
	}

	err := c.await(ctx, req.rolloutName, req.timeout, func(r *stored.WorkerRollout) (bool, error) {
		if _, pending := r.Annotations[string(req.control)]; pending {
			return false, nil
		}
		return true, req.checkAnswer(r, value, earlier)
	})
	if errors.Is(err, errTimedOut) {
		return fmt.Errorf("the request stands, but Neaptide has not taken it in %s\nTo see why, run: neaptide doctor -n %s", req.timeout, c.namespace)
	}
	return err
}

// checkAnswer reads a rollout whose annotation has gone.
func (req request) checkAnswer(r *stored.WorkerRollout, value string, earlier v1alpha1.ControlAnswer) error {
	switch answer := latestAnswer(r, req.control); {
	case answer.At.IsZero() || answer.At.Equal(&earlier.At):
		return fmt.Errorf("annotation %s has gone with no answer from Neaptide. A GitOps sync may have removed it, or the server is an older release\n%s",
			req.control, statusAdvice(r))
	case strings.TrimSpace(answer.Value) != strings.TrimSpace(value):
		return fmt.Errorf("another request, %q, has taken the place of this one\n%s", answer.Value, statusAdvice(r))
	case !answer.Accepted:
		return fmt.Errorf("%s\n%s", answer.Message, req.adviceFor(r))
	}
	return nil
}

// latestAnswer returns the zero value if the control has never been answered.
func latestAnswer(r *stored.WorkerRollout, control v1alpha1.Control) v1alpha1.ControlAnswer {
	if i := slices.IndexFunc(r.Status.Answers, func(a v1alpha1.ControlAnswer) bool { return a.Control == control }); i >= 0 {
		return r.Status.Answers[i]
	}
	return v1alpha1.ControlAnswer{}
}

func statusAdvice(r *stored.WorkerRollout) string {
	return "To see where it stands, run: " + view.Command("status", r)
}
