package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/stored"
)

// pollInterval is how often a command that waits reads its rollout.
const pollInterval = 500 * time.Millisecond

var errTimedOut = errors.New("timed out")

// key takes a name alone, or after its kind as kubectl get -o name writes it.
func (c *cluster) key(name string) client.ObjectKey {
	if kind, rest, ok := strings.Cut(name, "/"); ok && (kind == "wr" || strings.Contains(strings.ToLower(kind), "worker")) {
		name = rest
	}
	return client.ObjectKey{Namespace: c.namespace, Name: name}
}

func (c *cluster) rollout(ctx context.Context, name string) (*stored.WorkerRollout, error) {
	r, key := &stored.WorkerRollout{}, c.key(name)
	if namespace, rest, ok := strings.Cut(key.Name, "/"); ok || key.Name == "" {
		return nil, fmt.Errorf("%q is no name of a WorkerRollout\nGive a namespace apart, as in: -n %s %s", name, namespace, rest)
	}
	if err := c.client.Get(ctx, key, r); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w in namespace %s\nTo list them all, run: neaptide status -A", err, key.Namespace)
	} else if err != nil {
		return nil, fmt.Errorf("read WorkerRollout %s: %w", key, err)
	}
	return r, nil
}

// await calls done with the rollout until that returns true or an error. Once the
// rollout has been read, it outlasts an outage of the API server. A timeout of 0 means none.
func (c *cluster) await(ctx context.Context, name string, timeout time.Duration, done func(*stored.WorkerRollout) (bool, error)) error {
	var expired <-chan time.Time
	if timeout > 0 {
		expired = time.After(timeout)
	}
	for seen := false; ; seen = true {
		r, err := c.rollout(ctx, name)
		if err == nil {
			if finished, err := done(r); finished || err != nil {
				return err
			}
		} else if !seen || isFinal(err) {
			return err
		}
		select {
		case <-time.After(pollInterval):
		case <-expired:
			return errors.Join(errTimedOut, err)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func isFinal(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || meta.IsNoMatchError(err)
}
