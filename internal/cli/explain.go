package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/neaptide-dev/neaptide/internal/cli/view"
	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

type explainCommand struct {
	question v1alpha1.Question
	timeout  time.Duration
}

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "explain NAME", Short: "Say why a rollout or a ScaledObject has its pods, or what some work waits for", Args: exactArgs(1),
		Long: "NAME is a WorkerRollout, or else a ScaledObject. Write scaledobject/NAME if both have that name.",
	}
	var e explainCommand
	cmd.Flags().StringVar(&e.question.WorkflowID, "workflow", "", "say which build the workflow of this ID waits for")
	cmd.Flags().StringVar(&e.question.TaskQueue, "queue", "", "say which build the tasks of this queue wait for")
	cmd.Flags().DurationVar(&e.timeout, "timeout", 30*time.Second, "how long to wait for Neaptide's answer to --workflow or --queue")
	cmd.MarkFlagsMutuallyExclusive("workflow", "queue")
	kube := addKubeFlags(cmd)
	cmd.ValidArgsFunction = kube.completeRollouts
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := kube.connect(cmd)
		if err != nil {
			return err
		}
		return e.run(cmd.Context(), c, args[0], cmd.OutOrStdout())
	}
	return cmd
}

func (e explainCommand) run(ctx context.Context, c *cluster, name string, out io.Writer) error {
	terminal, _ := terminalOf(out)
	r, so, err := c.rolloutOrScaledObject(ctx, name)
	switch asks := e.question != (v1alpha1.Question{}); {
	case err != nil:
		return err
	case asks && r != nil:
		return e.ask(ctx, c, r.Name, out)
	case asks && so.Annotations[v1alpha1.RolloutAnnotation] != "":
		return e.ask(ctx, c, so.Annotations[v1alpha1.RolloutAnnotation], out)
	case asks:
		return fmt.Errorf("--workflow and --queue look among a rollout's builds, and ScaledObject %s belongs to none\nWithout them, this shows the tasks that wait for it", so.Name)
	case r == nil:
		fmt.Fprint(out, terminal.ExplainScaledObject(time.Now(), c.readScaled(ctx, so)))
		return nil
	}
	pools := map[string]view.Scaled{}
	for _, v := range r.Status.Versions {
		for _, pool := range v.Pools {
			so := &stored.ScaledObject{}
			if err := c.client.Get(ctx, c.key(pool.Deployment), so); err != nil {
				pools[pool.Deployment] = view.Scaled{Unread: []error{err}}
			} else {
				pools[pool.Deployment] = c.readScaled(ctx, so)
			}
		}
	}
	fmt.Fprint(out, terminal.ExplainRollout(time.Now(), r, pools))
	return nil
}

// ask has Neaptide look, since a tenant may have no way to Temporal.
func (e explainCommand) ask(ctx context.Context, c *cluster, name string, out io.Writer) error {
	value := func(*stored.WorkerRollout) (string, error) {
		if _, err := v1alpha1.ParseQuestion(e.question.String()); err != nil {
			return "", errors.New("the ID or name is too long: Temporal allows 1000 bytes")
		}
		return e.question.String(), nil
	}
	if err := c.send(ctx, request{rolloutName: name, control: v1alpha1.ControlExplain, valueFor: value, adviceFor: statusAdvice, timeout: e.timeout}); err != nil {
		return err
	}
	r, err := c.rollout(ctx, name)
	if err != nil {
		return err
	}
	terminal, _ := terminalOf(out)
	fmt.Fprint(out, terminal.ExplainWork(e.question, latestAnswer(r, v1alpha1.ControlExplain).Message))
	return nil
}

// rolloutOrScaledObject returns one of the two, unless it fails.
func (c *cluster) rolloutOrScaledObject(ctx context.Context, name string) (*stored.WorkerRollout, *stored.ScaledObject, error) {
	kind, rest, _ := strings.Cut(name, "/")
	var notRollout error
	if slices.Contains([]string{"so", "scaledobject", "scaledobjects", "scaledobject.keda.sh"}, strings.ToLower(kind)) && rest != "" {
		name = rest
	} else {
		r, err := c.rollout(ctx, name)
		// With the scaler alone, the cluster may have no such kind.
		if notRollout = err; rest != "" || (!apierrors.IsNotFound(err) && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err)) {
			return r, nil, err
		}
	}
	so := &stored.ScaledObject{}
	switch err := c.client.Get(ctx, c.key(name), so); {
	case err == nil && so.Unreadable != nil:
		return nil, nil, fmt.Errorf("ScaledObject %s cannot be read: %w", so.Name, so.Unreadable)
	case err == nil:
		return nil, so, nil
	case apierrors.IsNotFound(err) && apierrors.IsNotFound(notRollout):
		return nil, nil, fmt.Errorf("namespace %s has no WorkerRollout or ScaledObject %q\nTo list them, run: kubectl get workerrollouts,scaledobjects -A", c.namespace, name)
	default:
		return nil, nil, errors.Join(notRollout, fmt.Errorf("read ScaledObject %s: %w", c.key(name), err))
	}
}

// readScaled goes on after a read that fails, as a tenant may have the right to only some.
func (c *cluster) readScaled(ctx context.Context, so *stored.ScaledObject) view.Scaled {
	s := view.Scaled{ScaledObject: so}
	read := func(name string, o client.Object) bool {
		err := c.client.Get(ctx, client.ObjectKey{Namespace: c.namespace, Name: name}, o)
		if err != nil {
			s.Unread = append(s.Unread, err)
		}
		return err == nil
	}
	if d, target := (&appsv1.Deployment{}), so.Spec.ScaleTargetRef; target != nil && (target.Kind == "" || target.Kind == "Deployment") && read(target.Name, d) {
		s.Deployment = d
	}
	// KEDA deletes the HPA of an object that is paused.
	if hpa := (&autoscalingv2.HorizontalPodAutoscaler{}); so.Status.HpaName != "" && !so.NeedToBePausedByAnnotation() && read(so.Status.HpaName, hpa) {
		s.HPA = hpa
	}
	return s
}
