package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/go-logr/logr"
	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/neaptide-dev/neaptide/rollout"
	"github.com/neaptide-dev/neaptide/rollout/render"
	"github.com/neaptide-dev/neaptide/scaler"
	"github.com/neaptide-dev/neaptide/server"
	"github.com/neaptide-dev/neaptide/internal/temporal/dial"
	"github.com/neaptide-dev/neaptide/server/metrics"
	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// program is the parts of a running Neaptide.
type program struct {
	flags *serveFlags
	log   *slog.Logger
	// cluster is nil with --no-cluster.
	cluster *cluster

	pool       *temporal.Pool
	dialer     *connection.Dialer
	scaler     *scaler.Scaler
	reconciler *rollout.Reconciler
	grpc       server.GRPC
}

func serve(ctx context.Context, flags *serveFlags) error {
	p := &program{flags: flags, log: flags.logger()}
	routeLogs(p.log)
	if err := p.assemble(); err != nil {
		return err
	}
	defer p.pool.Close()
	defer p.scaler.Close()
	return p.run(ctx)
}

// routeLogs takes in the logs of Kubernetes' libraries. Only the first call counts.
func routeLogs(log *slog.Logger) {
	ctrl.SetLogger(logr.FromSlogHandler(log.Handler()))
	klog.SetSlogLogger(log)
}

func (p *program) assemble() error {
	f := p.flags
	installed, err := f.installedCredentials()
	if err != nil {
		return err
	}
	if f.tls.Cert != "" {
		if p.grpc.TLS, err = f.tls.Config(p.log); err != nil {
			return err
		}
	}
	var reader client.Reader
	if !f.noCluster {
		if p.cluster, err = findCluster(f.kubeconfig, &clientcmd.ConfigOverrides{CurrentContext: f.kubeContext}); err != nil {
			return fmt.Errorf("%w\nGive a --kubeconfig, or run the scaler alone with --no-cluster", err)
		}
		reader = p.cluster.client
	}

	counters := metrics.NewCounters(ctrlmetrics.Registry)
	p.pool = temporal.NewPool(temporal.Options{
		Limits: f.limits.Share(f.replicas), Allowed: f.allowed, MaxEndpoints: f.maxEndpoints, OnCall: counters.Call,
	})
	p.dialer = connection.NewDialer(p.pool, reader, installed)
	p.reconciler = &rollout.Reconciler{Dial: p.dialer.ForRollout, OnFinished: counters.Finished}
	p.scaler = scaler.New(scaler.Options{
		Dial: p.dialer.ForScaler, Interval: f.sampleInterval, MaxWatches: f.maxWatches, Log: p.log,
		OnChange: p.reconciler.ScaleChanged, OnWake: counters.Wake,
	})
	p.reconciler.Sizer = p.scaler
	p.grpc.Scaler, p.grpc.OnCall = p.scaler, counters.Served
	p.grpc.Admission = server.NewAdmission(reader, f.namespaces, p.pool.CheckAllowed)
	ctrlmetrics.Registry.MustRegister(metrics.Versions{Scaler: p.scaler})
	return nil
}

func (p *program) run(ctx context.Context) error {
	f := p.flags
	var config net.ListenConfig
	grpcListener, err := config.Listen(ctx, "tcp", f.listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	httpListener, err := config.Listen(ctx, "tcp", f.http)
	if err != nil {
		return fmt.Errorf("--http: %w", err)
	}

	group, ctx := errgroup.WithContext(ctx)
	if f.runsLoop() {
		p.reconciler.Scaler = render.Scaler{
			Address: f.scalerAddress(grpcListener.Addr()), TLS: p.grpc.TLS != nil, Authentication: f.triggerAuthentication,
		}
		manager, err := p.newManager(ctx)
		if err != nil {
			return err
		}
		group.Go(func() error { return manager.Start(ctx) })
	}
	group.Go(func() error { return p.grpc.Serve(ctx, grpcListener) })
	group.Go(func() error { return server.ServeHTTP(ctx, httpListener, ctrlmetrics.Registry) })
	group.Go(func() error { wait.Until(p.pool.DropIdle, time.Minute, ctx.Done()); return nil })
	p.log.Info("Serving", "version", programVersion(), "grpc", grpcListener.Addr().String(), "http", httpListener.Addr().String(), "rolloutLoop", f.runsLoop())
	return group.Wait()
}
