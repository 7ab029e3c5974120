package main

import (
	"context"
	"fmt"
	"time"

	temporalclient "go.temporal.io/sdk/client"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// bench is everything that runs.
type bench struct {
	options
	*rig.Rig

	server   *cluster.Temporal
	neaptide *rig.Neaptide
	// temporal has a client for each contender's namespace, by name.
	temporal map[string]temporalclient.Client
	census   *census
	machine  *machine
	// launches spaces out the fleets' first pods, since each version costs Temporal much to register.
	launches *rate.Limiter
}

func (b *bench) start(ctx context.Context) (err error) {
	b.temporal, b.launches = map[string]temporalclient.Client{}, rate.NewLimiter(rate.Every(time.Second), 1)
	if b.census, err = startCensus(ctx, b.Config); err != nil {
		return err
	}
	if b.server, err = b.StartTemporal(ctx, cluster.TemporalOptions{Fast: b.quick}); err != nil {
		return err
	}
	if b.neaptide, err = b.Serve(ctx); err != nil {
		return err
	}
	return b.createNamespaces(ctx)
}

// createNamespaces gives each contender its own, in Kubernetes and in Temporal,
// so that none fills another's caches or uses up its rate limits.
func (b *bench) createNamespaces(ctx context.Context) error {
	for _, c := range b.contenders {
		temporal, err := b.TemporalClient(ctx, b.server, c.String())
		if err != nil {
			return err
		}
		b.temporal[c.String()] = temporal
		if err := b.Kube.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: c.String()}}); err != nil {
			return fmt.Errorf("create namespace %q: %w", c, err)
		}
	}
	return nil
}
