package sidecar

import (
	"context"
	"time"

	"go.temporal.io/api/workflowservice/v1"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/neaptide-dev/neaptide/internal/sidecar/ledger"
)

const (
	// pollTimeout is the deadline that the server sees on a poll, so that it ends an idle one after 10 s and not 60.
	// A drain must wait for every open poll: a cancelled one can lose a task that is on its way.
	// The server logs a warning for a deadline under 10 s.
	pollTimeout = 11 * time.Second
	// holdTime is how long a drain holds a poll. An SDK that stops may wait for its polls, so it is short.
	holdTime = time.Second
)

// watcher passes a call on, and tells the ledger what it means.
type watcher func(context.Context, *call) reply

func (s *Sidecar) newWatchers() map[string]watcher {
	completed := func(message) ledger.Outcome { return ledger.Completed }
	failed := func(message) ledger.Outcome { return ledger.Failed }
	return map[string]watcher{
		workflowservice.WorkflowService_GetSystemInfo_FullMethodName:         s.watchGreeting,
		workflowservice.WorkflowService_RecordWorkerHeartbeat_FullMethodName: s.watchWorkerHeartbeat,
		workflowservice.WorkflowService_ShutdownWorker_FullMethodName:        s.watchShutdown,

		workflowservice.WorkflowService_PollWorkflowTaskQueue_FullMethodName:        s.watchPoll(ledger.Workflow),
		workflowservice.WorkflowService_PollActivityTaskQueue_FullMethodName:        s.watchPoll(ledger.Activity),
		workflowservice.WorkflowService_PollNexusTaskQueue_FullMethodName:           s.watchPoll(ledger.Nexus),
		workflowservice.WorkflowService_StartWorkflowExecution_FullMethodName:       s.watchStart,
		workflowservice.WorkflowService_RespondWorkflowTaskCompleted_FullMethodName: s.watchCompletion,
		workflowservice.WorkflowService_RecordActivityTaskHeartbeat_FullMethodName:  s.watchActivityHeartbeat,

		workflowservice.WorkflowService_RespondWorkflowTaskFailed_FullMethodName:    s.watchResult(tokenField, failed),
		workflowservice.WorkflowService_RespondQueryTaskCompleted_FullMethodName:    s.watchResult(tokenField, completed),
		workflowservice.WorkflowService_RespondActivityTaskCompleted_FullMethodName: s.watchResult(tokenField, completed),
		workflowservice.WorkflowService_RespondActivityTaskCanceled_FullMethodName:  s.watchResult(tokenField, completed),
		workflowservice.WorkflowService_RespondActivityTaskFailed_FullMethodName:    s.watchResult(tokenField, outcomeOfFailure),
		workflowservice.WorkflowService_RespondNexusTaskCompleted_FullMethodName:    s.watchResult(nexusTokenField, completed),
		workflowservice.WorkflowService_RespondNexusTaskFailed_FullMethodName:       s.watchResult(nexusTokenField, failed),

		workflowservice.WorkflowService_RespondActivityTaskCompletedById_FullMethodName: s.watchResultByID,
		workflowservice.WorkflowService_RespondActivityTaskCanceledById_FullMethodName:  s.watchResultByID,
		workflowservice.WorkflowService_RespondActivityTaskFailedById_FullMethodName:    s.watchResultByID,
	}
}

func (s *Sidecar) watchGreeting(ctx context.Context, c *call) reply {
	s.record(func(l *ledger.Ledger, _ time.Time) { l.Greet(c.conn) })
	return s.forward(ctx, c)
}

func (s *Sidecar) watchWorkerHeartbeat(ctx context.Context, c *call) reply {
	s.observe(c, recordedHeartbeatsField)
	return s.forward(ctx, c)
}

func (s *Sidecar) observe(c *call, field protowire.Number) {
	for _, heartbeat := range readSDKHeartbeats(c.request, field) {
		s.record(func(l *ledger.Ledger, now time.Time) { l.Observe(now, c.conn, heartbeat) })
	}
}

func (s *Sidecar) watchShutdown(ctx context.Context, c *call) reply {
	s.record(func(l *ledger.Ledger, _ time.Time) { l.Stop(readShutdown(c.request)) })
	return s.forward(ctx, c)
}

func (s *Sidecar) watchPoll(kind ledger.Kind) watcher {
	return func(ctx context.Context, c *call) reply {
		if kind == ledger.Nexus {
			s.observe(c, nexusPollHeartbeatsField)
		}
		poll, bringsWork := readPoll(kind, c.request)
		if !bringsWork {
			return s.forward(ctx, c)
		}
		timeout := timeoutOf(c.header)
		var open *ledger.Call
		var first bool
		s.record(func(l *ledger.Ledger, now time.Time) {
			open = l.OpenPoll(now, c.conn, poll)
			first = open != nil && open.Unreported()
		})
		if open == nil {
			sleep(ctx, min(holdTime, timeout/2))
			return emptyReply()
		}
		if first {
			s.reporter.reportAndWait(ctx)
		}
		if timeout > pollTimeout {
			c.header.Set(timeoutHeader, formatTimeout(pollTimeout))
		}
		r := s.forward(ctx, c)
		tasks := readTask(kind, poll.Namespace, s.delivered(ctx, r))
		s.record(func(l *ledger.Ledger, now time.Time) { l.Close(now, open, tasks...) })
		return r
	}
}

func (s *Sidecar) watchStart(ctx context.Context, c *call) reply {
	request := start(c.request)
	if !request.isEager() {
		return s.forward(ctx, c)
	}
	var open *ledger.Call
	s.record(func(l *ledger.Ledger, _ time.Time) {
		open = l.OpenEagerStart(c.conn, request.namespace(), request.taskQueue())
	})
	if open == nil {
		request.askForNoTask()
		c.body = frameOf(c.request)
		return s.forward(ctx, c)
	}
	r := s.forward(ctx, c)
	tasks := request.tasksIn(s.delivered(ctx, r))
	s.record(func(l *ledger.Ledger, now time.Time) { l.Close(now, open, tasks...) })
	return r
}

func (s *Sidecar) watchCompletion(ctx context.Context, c *call) reply {
	request := completion(c.request)
	token := request.token()
	var open *ledger.Call
	var draining bool
	s.record(func(l *ledger.Ledger, _ time.Time) { open, draining = l.OpenCompletion(c.conn, token), l.Draining() })
	if draining && request.askForNoTasks() {
		c.body = frameOf(c.request)
	}
	r := s.forward(ctx, c)
	tasks, last := request.tasksIn(s.delivered(ctx, r)), request.isLastPage()
	s.record(func(l *ledger.Ledger, now time.Time) {
		if last {
			settle(l, now, token, r.code(), ledger.Completed)
		}
		l.Close(now, open, tasks...)
	})
	return r
}

func (s *Sidecar) watchResult(field protowire.Number, outcomeOf func(message) ledger.Outcome) watcher {
	return func(ctx context.Context, c *call) reply {
		token, outcome := c.request.text(field), outcomeOf(c.request)
		r := s.forward(ctx, c)
		s.record(func(l *ledger.Ledger, now time.Time) { settle(l, now, token, r.code(), outcome) })
		return r
	}
}

// settle ends a task by the server's answer to its result, unless the SDK will send the result again.
func settle(l *ledger.Ledger, now time.Time, token string, code codes.Code, outcome ledger.Outcome) {
	switch code {
	case codes.OK, codes.NotFound, codes.InvalidArgument:
		l.End(now, token, outcome)
	default:
		l.Undelivered(now, token)
	}
}

func (s *Sidecar) watchResultByID(ctx context.Context, c *call) reply {
	r := s.forward(ctx, c)
	if r.code() == codes.OK {
		s.record(func(l *ledger.Ledger, now time.Time) { l.EndActivity(now, readActivityID(c.request)) })
	}
	return r
}

func (s *Sidecar) watchActivityHeartbeat(ctx context.Context, c *call) reply {
	token, namespace, identity := readActivityHeartbeat(c.request)
	r := s.forward(ctx, c)
	s.record(func(l *ledger.Ledger, now time.Time) {
		if r.code() == codes.NotFound {
			l.End(now, token, ledger.Vanished)
		} else {
			l.Heartbeat(now, c.conn, token, namespace, identity)
		}
	})
	return r
}

// delivered returns the message that the worker is about to get, or nil.
func (s *Sidecar) delivered(ctx context.Context, r reply) message {
	if r.code() != codes.OK || ctx.Err() != nil {
		return nil
	}
	response, err := r.body.open()
	if err != nil {
		s.log.Error("Cannot read an answer of Temporal's, so a drain will not wait for any task in it", "error", err)
	}
	return response
}

// sleep returns false if the context ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
