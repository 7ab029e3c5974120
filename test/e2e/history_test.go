//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// history holds every size that each Deployment has had, so that a test misses no moment between two looks.
type history struct {
	mu        sync.Mutex
	replicas  map[string][]int32
	available map[string][]int32
}

func (w *world) recordHistory() *history {
	// An informer outlasts a restart of the API server.
	_, informer, watcher, _ := watchtools.NewIndexerInformerWatcher(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			list := &appsv1.DeploymentList{}
			return list, w.Kube.List(ctx, list, &client.ListOptions{Namespace: w.namespace, Raw: &options})
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return w.Kube.Watch(ctx, &appsv1.DeploymentList{}, &client.ListOptions{Namespace: w.namespace, Raw: &options})
		},
	}, &appsv1.Deployment{})
	w.Cleanup(watcher.Stop)
	require.True(w, cache.WaitForCacheSync(w.Context().Done(), informer.HasSynced))
	h := &history{replicas: map[string][]int32{}, available: map[string][]int32{}}
	go func() {
		for event := range watcher.ResultChan() {
			if d, ok := event.Object.(*appsv1.Deployment); ok {
				h.mu.Lock()
				h.replicas[d.Name] = slices.Compact(append(h.replicas[d.Name], *d.Spec.Replicas))
				h.available[d.Name] = slices.Compact(append(h.available[d.Name], d.Status.AvailableReplicas))
				h.mu.Unlock()
			}
		}
	}()
	return h
}

// sizes returns the values that a Deployment's spec.replicas went through.
func (h *history) sizes(deployment string) []int32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.replicas[deployment])
}

// deployments returns the name of each Deployment that there has been.
func (h *history) deployments() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Sorted(maps.Keys(h.replicas))
}

func (h *history) availability(deployment string) []int32 {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.available[deployment])
}

func (h *history) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return fmt.Sprint(h.replicas)
}
