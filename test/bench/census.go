package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// size is a fleet's size from a moment on, over all of its builds.
type size struct {
	at time.Time
	// replicas is what its Deployments ask for. pods is what exists, stopping ones included.
	replicas, pods int
}

func (s size) atZero() bool { return s.replicas == 0 && s.pods == 0 }

// history lists each change of a fleet's size, oldest first.
type history []size

// at returns the size at time t.
func (h history) at(t time.Time) size {
	var last size
	for _, s := range h {
		if s.at.After(t) {
			break
		}
		last = s
	}
	return last
}

// between returns the size at from, and each change until to.
func (h history) between(from, to time.Time) history {
	first := h.at(from)
	first.at = from
	return append(history{first}, slices.DeleteFunc(slices.Clone(h), func(s size) bool { return !s.at.After(from) || s.at.After(to) })...)
}

func (h history) podSeconds(from, to time.Time) float64 {
	var total float64
	for _, s := range slices.Backward(h.between(from, to)) {
		total, to = total+float64(s.pods)*to.Sub(s.at).Seconds(), s.at
	}
	return total
}

// census watches Deployments and pods, and keeps the history of each fleet.
type census struct {
	mu        sync.Mutex // Guards histories.
	histories map[string]history
}

func startCensus(ctx context.Context, config *rest.Config) (*census, error) {
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("create client: %w", err)
	}
	c := &census{histories: map[string]history{}}
	factory := informers.NewSharedInformerFactory(kube, 0)
	for _, informer := range []cache.SharedIndexInformer{factory.Apps().V1().Deployments().Informer(), factory.Core().V1().Pods().Informer()} {
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { c.replace(nil, object) },
			UpdateFunc: c.replace,
			DeleteFunc: func(object any) { c.replace(object, nil) },
		}); err != nil {
			return nil, fmt.Errorf("watch: %w", err)
		}
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return c, ctx.Err()
}

// replace counts one state of an object in place of another. Nil means none.
func (c *census) replace(before, after any) {
	fleet, old := share(before)
	name, next := share(after)
	if name != "" {
		fleet = name
	}
	if old == next {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	last := c.histories[fleet].at(now)
	c.histories[fleet] = append(c.histories[fleet], size{now, last.replicas + next.replicas - old.replicas, last.pods + next.pods - old.pods})
}

// share returns the fleet of an object, and what it adds to that fleet's size.
func share(object any) (string, size) {
	switch o := object.(type) {
	case *appsv1.Deployment:
		return o.Namespace + "/" + o.Spec.Template.Labels[fleetLabel], size{replicas: int(*o.Spec.Replicas)}
	case *corev1.Pod:
		return o.Namespace + "/" + o.Labels[fleetLabel], size{pods: 1}
	case cache.DeletedFinalStateUnknown:
		return share(o.Obj)
	default:
		return "", size{}
	}
}

func (c *census) history(fleet string) history {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.histories[fleet])
}

func (c *census) latest(fleet string) size { return c.history(fleet).at(time.Now()) }

func (c *census) fleets() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.histories))
}
