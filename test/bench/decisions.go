package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"k8s.io/apimachinery/pkg/util/wait"

	neaptidev1alpha1 "github.com/neaptide-dev/neaptide/proto/neaptide/v1alpha1"
)

// traceDecisions logs each change of Neaptide's decisions and inputs until the
// context ends, to explain the figures. Explain makes no call to Temporal.
func (b *bench) traceDecisions(ctx context.Context) error {
	connection, err := grpc.NewClient(b.neaptide.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return fmt.Errorf("connect to Neaptide: %w", err)
	}
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	file, err := os.Create(filepath.Join(b.Dir, "decisions.log"))
	if err != nil {
		return fmt.Errorf("create log of decisions: %w", err)
	}
	t := &tracer{inspector: neaptidev1alpha1.NewInspectorClient(connection), out: file, last: map[string]string{}}
	go func() {
		defer file.Close()
		wait.UntilWithContext(ctx, t.trace, time.Second)
	}()
	return nil
}

type tracer struct {
	inspector neaptidev1alpha1.InspectorClient
	out       io.Writer
	last      map[string]string // By version.
}

func (t *tracer) trace(ctx context.Context) {
	response, err := t.inspector.Explain(ctx, &neaptidev1alpha1.ExplainRequest{})
	if err != nil && ctx.Err() == nil {
		t.note("Explain", err.Error())
	}
	for _, e := range response.GetExplanations() {
		t.note(e.GetNamespace()+"/"+e.GetWorkerDeploymentName()+":"+e.GetBuildId(), describeDecision(e)+describeInputs(e.GetInputs()))
	}
}

func (t *tracer) note(subject, text string) {
	if t.last[subject] != text {
		t.last[subject] = text
		_, _ = fmt.Fprintln(t.out, time.Now().Format(clock), subject, text)
	}
}

func describeDecision(e *neaptidev1alpha1.Explanation) string {
	d := e.GetDecision()
	if d == nil {
		return "error: " + e.GetError()
	}
	return fmt.Sprintf("pods=%d demand=%d %s (%s)", d.GetPods(), d.GetDemand(), d.GetReason(), d.GetMessage())
}

func describeInputs(inputs *neaptidev1alpha1.Inputs) string {
	var text strings.Builder
	for _, q := range inputs.GetQueues() {
		if q.GetBacklog() > 0 || q.GetAddRate() > 0 || q.GetDispatchRate() > 0 {
			fmt.Fprintf(&text, " | %s backlog=%d age=%.1fs add=%.2f dispatch=%.2f",
				q.GetType(), q.GetBacklog(), q.GetBacklogAge().AsDuration().Seconds(), q.GetAddRate(), q.GetDispatchRate())
		}
	}
	used := each(inputs.GetWorkers(), func(w *neaptidev1alpha1.Worker) int64 { return w.GetActivitySlots().GetUsed() })
	return fmt.Sprintf("%s | activity slots in use %v", &text, used)
}
