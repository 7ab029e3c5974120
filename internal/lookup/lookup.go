// Package lookup remembers the results of reads from the API server for a short time.
package lookup

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const (
	// readTimeout keeps an API server that hangs from hanging KEDA's polls.
	readTimeout = 3 * time.Second
	// idleLife is how long an entry that nobody asks for is kept.
	idleLife = 10 * time.Minute
)

// ErrRefused marks a failure that is an answer, not an outage.
var ErrRefused = errors.New("refused")

// Cache holds successful reads for TTL. While the API server cannot answer it
// serves the last one, so that an outage there does not stop the scaler.
type Cache[K comparable, V any] struct {
	TTL time.Duration

	mu      sync.Mutex // guards the fields below
	entries map[K]entry[V]
	sweptAt time.Time
}

type entry[V any] struct {
	value  V
	readAt time.Time
	// renewing is set once a read in the background has begun.
	renewing bool
}

// Get returns the value for key, and calls read if it has none that is fresh.
// One that is about to expire is read in the background, so steady callers never wait.
func (c *Cache[K, V]) Get(ctx context.Context, key K, read func(context.Context) (V, error)) (V, error) {
	c.mu.Lock()
	last, known := c.entries[key]
	age := time.Since(last.readAt)
	if known && age < c.TTL && age > c.TTL*4/5 && !last.renewing {
		c.entries[key] = entry[V]{last.value, last.readAt, true}
		go func() { _, _ = c.load(context.WithoutCancel(ctx), key, read) }() // The next caller meets any failure itself.
	}
	c.mu.Unlock()
	if known && age < c.TTL {
		return last.value, nil
	}
	return c.load(ctx, key, read)
}

func (c *Cache[K, V]) load(ctx context.Context, key K, read func(context.Context) (V, error)) (V, error) {
	c.mu.Lock()
	last, known := c.entries[key]
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	value, err := read(ctx)
	if answered := errors.Is(err, ErrRefused) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err); err != nil && (answered || !known) {
		c.forget(key)
		return value, err
	} else if err != nil {
		value = last.value
	}
	c.store(key, value)
	return value, nil
}

func (c *Cache[K, V]) forget(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.entries, key)
}

func (c *Cache[K, V]) store(key K, value V) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.entries == nil {
		c.entries = map[K]entry[V]{}
	}
	if now.Sub(c.sweptAt) > idleLife {
		maps.DeleteFunc(c.entries, func(_ K, e entry[V]) bool { return now.Sub(e.readAt) > idleLife })
		c.sweptAt = now
	}
	c.entries[key] = entry[V]{value: value, readAt: now}
}
