package server

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/neaptide-dev/neaptide/internal/stored"
	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/internal/temporal/dial"
	"github.com/neaptide-dev/neaptide/internal/temporal/frontend"
	"github.com/neaptide-dev/neaptide/rollout/check"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/scaler/pacer"
	"github.com/neaptide-dev/neaptide/server/metrics"
)

// Serve runs Neaptide until ctx ends or a part of it fails.
func Serve(ctx context.Context, config Config) error {
	// Only the first call counts, which matters in tests.
	ctrl.SetLogger(logr.FromSlogHandler(config.Log.Handler()))
	klog.SetSlogLogger(config.Log)

	var cluster client.Reader
	var err error
	if config.Cluster != nil {
		if cluster, err = client.New(config.Cluster, client.Options{Scheme: stored.NewScheme()}); err != nil {
			return fmt.Errorf("connect to the cluster: %w", err)
		}
	}
	counters := metrics.NewCounters(ctrlmetrics.Registry)
	pool := frontend.NewPool(frontend.Options{Limits: config.Limits, Allowed: config.AllowedEndpoints, MaxEndpoints: config.MaxEndpoints, OnCall: counters.Call})
	defer pool.Close()
	dialer := dial.NewDialer(pool, cluster, config.Credentials)

	loop := newLoop(dialer, check.Runner{Secrets: cluster, CheckAllowed: pool.CheckAllowed, Named: config.AllowedEndpoints}, counters)
	options := scaler.Options{
		Dial: func(ctx context.Context, kubeNamespace string, source temporal.Source) (scaler.Temporal, error) {
			return dialer.ForTrigger(ctx, kubeNamespace, source)
		},
		Interval: config.SampleInterval, MaxTriggers: config.MaxTriggers, Log: config.Log, OnChange: loop.scaleChanged, OnWake: counters.Wake,
	}
	keeper := &pacer.Keeper{Namespaces: config.Namespaces, Log: config.Log}
	if cluster != nil {
		if keeper.Client, err = client.New(unlimited(config.Cluster), client.Options{Scheme: stored.NewScheme()}); err != nil {
			return fmt.Errorf("connect to the cluster: %w", err)
		}
		options.OnPool = keeper.Notice
	}
	sizer := scaler.New(options)
	defer sizer.Close()
	keeper.Scaler = sizer
	ctrlmetrics.Registry.MustRegister(metrics.Versions{Scaler: sizer})
	grpc := GRPC{Scaler: sizer, OnCall: counters.Served, Admission: NewAdmission(cluster, config.Namespaces, pool.CheckAllowed)}
	if config.TLS.Cert != "" {
		if grpc.TLS, err = config.TLS.Config(config.Log); err != nil {
			return err
		}
	}

	var listen net.ListenConfig
	grpcListener, err := listen.Listen(ctx, "tcp", config.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	httpListener, err := listen.Listen(ctx, "tcp", config.HTTP)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}

	group, ctx := errgroup.WithContext(ctx)
	if cluster != nil {
		keep, err := keeper.Setup(ctx)
		if err != nil {
			return err
		}
		group.Go(keep)
	}
	if config.Loop != nil {
		manager, err := loop.setUp(ctx, config, sizer, render.Scaler{
			Address: config.Loop.scalerAddress(grpcListener.Addr()), TLS: grpc.TLS != nil, Authentication: config.Loop.TriggerAuthentication,
		})
		if err != nil {
			return err
		}
		group.Go(func() error { return manager.Start(ctx) })
	}
	group.Go(func() error { return grpc.Serve(ctx, grpcListener) })
	group.Go(func() error { return ServeHTTP(ctx, httpListener, ctrlmetrics.Registry) })
	group.Go(func() error { wait.Until(pool.DropIdle, time.Minute, ctx.Done()); return nil })
	config.Log.Info("Serving", "version", config.Version, "grpc", grpcListener.Addr().String(), "http", httpListener.Addr().String(), "rolloutLoop", config.Loop != nil)
	return group.Wait()
}
