package scaler

import (
	"context"
	"sync"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/scaler/evidence"
)

// listPause is the least time between two lists of a namespace's workers.
const listPause = time.Second

// workerLists lets all sets of queues in a Temporal namespace share lists of its workers.
// With a list each, 500 of them would need over two minutes of the budget for one look.
type workerLists struct {
	// ctx ends when the scaler closes.
	ctx     context.Context
	running sync.WaitGroup

	mu sync.Mutex // guards next
	// next has a key while a goroutine reads that namespace. The value is nil until someone waits for another list.
	next map[listKey]*pendingList
}

// listKey is the same for all who would call with the same credentials.
type listKey struct {
	endpointKey
	source temporal.Source
}

func (k groupKey) listKey() listKey { return listKey{k.endpoint(), k.source} }

type pendingList struct {
	client Temporal
	done   chan struct{}
	list   evidence.WorkerList
	err    error
}

// get returns a list that began no earlier than the call.
func (l *workerLists) get(ctx context.Context, key listKey, client Temporal) (evidence.WorkerList, error) {
	l.mu.Lock()
	pending, reading := l.next[key]
	if pending == nil {
		pending = &pendingList{client: client, done: make(chan struct{})}
		l.next[key] = pending
	}
	if !reading {
		l.running.Go(func() { l.read(key) })
	}
	l.mu.Unlock()
	select {
	case <-pending.done:
		return pending.list, pending.err
	case <-ctx.Done():
		return evidence.WorkerList{}, ctx.Err()
	}
}

// read lists for as long as anyone waits.
func (l *workerLists) read(key listKey) {
	for pending := l.take(key); pending != nil; pending = l.take(key) {
		ctx, cancel := context.WithTimeout(budget.WithPriority(l.ctx, budget.Urgent), stageTimeout)
		heartbeats, err := pending.client.ListHeartbeats(ctx, "")
		cancel()
		pending.list, pending.err = evidence.NewWorkerList(heartbeats), err
		close(pending.done)
		select {
		case <-time.After(listPause):
		case <-l.ctx.Done():
		}
	}
}

func (l *workerLists) take(key listKey) *pendingList {
	l.mu.Lock()
	defer l.mu.Unlock()
	pending := l.next[key]
	if l.next[key] = nil; pending == nil {
		delete(l.next, key)
	}
	return pending
}
