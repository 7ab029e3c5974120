package fair

import "sync"

// quotaRatio is how many places a namespace may hold for each that is still free.
const quotaRatio = 4

// Quota shares a fixed number of places among Kubernetes namespaces. It is safe for concurrent use.
//
// A namespace may take a place only while it holds fewer than four times as many as are
// free. Of 1,000 places, the first namespace can get 800, the next 160, and the next 32.
type Quota struct {
	limit int

	mu   sync.Mutex // guards the fields below
	used int
	held map[string]int
}

// NewQuota returns a Quota of limit places, all of them free.
func NewQuota(limit int) *Quota { return &Quota{limit: limit, held: map[string]int{}} }

// Limit returns the number of places.
func (q *Quota) Limit() int { return q.limit }

// Take gives a namespace all of the places that it asks for, or none.
func (q *Quota) Take(namespace string, places int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	// The rule is hardest to meet for the last of the places.
	held, free := q.held[namespace]+places-1, q.limit-q.used-places+1
	if held/quotaRatio >= free {
		return false
	}
	q.held[namespace] += places
	q.used += places
	return true
}

// Release gives back places that Take gave.
func (q *Quota) Release(namespace string, places int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.used -= places
	if q.held[namespace] -= places; q.held[namespace] == 0 {
		delete(q.held, namespace)
	}
}

// Held returns how many places a namespace holds.
func (q *Quota) Held(namespace string) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.held[namespace]
}

// Used returns how many places all namespaces hold together.
func (q *Quota) Used() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.used
}
