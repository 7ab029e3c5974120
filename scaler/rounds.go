package scaler

import (
	"slices"
	"sync"

	"github.com/neaptide-dev/neaptide/internal/fair"
)

// A round in flight holds goroutines and calls, so these bound the memory that a
// Temporal which hangs can take. A group has at most two rounds at a time.
const (
	maxRounds            = 1500
	maxRoundsPerEndpoint = 1000
)

// endpointKey names a server as far as a trigger tells: by its address, or by a connection.
type endpointKey struct{ address, kubeNamespace, connection string }

// rounds runs the rounds of all groups. One that has to wait holds no goroutine.
//
// A round needs a place at its endpoint, and then one among all rounds. Both are shared
// fairly among Kubernetes namespaces, so neither an endpoint nor a namespace can take all.
type rounds struct {
	unfinished sync.WaitGroup

	mu        sync.Mutex // guards the fields below; taken after a group's own
	all       *line
	endpoints map[endpointKey]*line
}

func newRounds() *rounds {
	return &rounds{all: newLine(maxRounds), endpoints: map[endpointKey]*line{}}
}

// start runs a group's round in a goroutine, now or when its turn comes.
func (r *rounds) start(key groupKey, round func()) {
	r.unfinished.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	endpoint := r.endpoints[key.endpoint()]
	if endpoint == nil {
		endpoint = newLine(maxRoundsPerEndpoint)
		r.endpoints[key.endpoint()] = endpoint
	}
	endpoint.join(key.kubeNamespace, func() {
		r.all.join(key.kubeNamespace, func() {
			go func() {
				defer r.finish(key)
				round()
			}()
		})
	})
}

func (r *rounds) finish(key groupKey) {
	defer r.unfinished.Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.all.leave(key.kubeNamespace)
	endpoint := r.endpoints[key.endpoint()]
	if endpoint.leave(key.kubeNamespace); endpoint.places.Used() == 0 {
		delete(r.endpoints, key.endpoint())
	}
}

// wait returns when every round that was started has ended.
func (r *rounds) wait() { r.unfinished.Wait() }

// line hands out places. The namespaces that wait for one take turns.
type line struct {
	places  *fair.Quota
	waiting map[string][]func()
	// turns holds the keys of waiting, the next to be served first.
	turns []string
}

func newLine(places int) *line {
	return &line{places: fair.NewQuota(places), waiting: map[string][]func(){}}
}

// join calls admit once the namespace has a place for it.
func (l *line) join(namespace string, admit func()) {
	if len(l.waiting[namespace]) == 0 {
		if l.places.Take(namespace, 1) {
			admit()
			return
		}
		l.turns = append(l.turns, namespace)
	}
	l.waiting[namespace] = append(l.waiting[namespace], admit)
}

// leave gives a place back, and admits whoever can now have one.
func (l *line) leave(namespace string) {
	l.places.Release(namespace, 1)
	for i := 0; i < len(l.turns) && l.places.Used() < l.places.Limit(); {
		next := l.turns[i]
		if !l.places.Take(next, 1) {
			i++
			continue
		}
		waiting := l.waiting[next]
		admit := waiting[0]
		waiting[0], l.turns = nil, slices.Delete(l.turns, i, i+1)
		if len(waiting) == 1 {
			delete(l.waiting, next)
		} else {
			l.waiting[next], l.turns = waiting[1:], append(l.turns, next)
		}
		admit()
	}
}
