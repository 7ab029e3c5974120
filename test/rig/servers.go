package rig

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"

	temporalclient "go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"

	"github.com/neaptide-dev/neaptide/test/cluster"
)

// StartTemporal starts a server that the cluster's pods can reach.
func (r *Rig) StartTemporal(ctx context.Context, options cluster.TemporalOptions) (*cluster.Temporal, error) {
	options.Dir, options.IP, options.Progress = r.Dir, r.IP, r.options.Cluster.Progress
	server, err := cluster.StartTemporal(ctx, options)
	if err == nil {
		r.onStop(server.Stop)
	}
	return server, err
}

// TemporalClient creates a Temporal namespace, and returns a quiet client of it.
func (r *Rig) TemporalClient(ctx context.Context, server *cluster.Temporal, namespace string) (temporalclient.Client, error) {
	if err := server.CreateNamespace(ctx, namespace); err != nil {
		return nil, err
	}
	client, err := temporalclient.DialContext(ctx, temporalclient.Options{
		HostPort: server.Address, Namespace: namespace, Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler)),
	})
	if err == nil {
		r.onStop(client.Close)
	}
	return client, err
}

// Neaptide is a running "neaptide serve".
type Neaptide struct {
	*cluster.Process
	GRPC, HTTP string
}

// Serve runs Neaptide on its default settings, with an administrator's rights.
func (r *Rig) Serve(ctx context.Context) (*Neaptide, error) {
	return r.ServeRelease(ctx, "neaptide", Release{Program: r.Programs.Neaptide, Args: []string{"serve", "--sidecar-image=" + neaptideImage}, Kubeconfig: r.Kubeconfig})
}

// ServeRelease runs Neaptide as a local process, in place of a pod of the chart. The
// name is that of its log. Later arguments win over the release's.
func (r *Rig) ServeRelease(ctx context.Context, name string, release Release, args ...string) (*Neaptide, error) {
	args = slices.Concat(release.Args, []string{"--kubeconfig=" + release.Kubeconfig, "--advertise="}, args)
	n, err := StartNeaptide(ctx, cluster.Command{Path: release.Program, Args: args, Env: release.Env, Log: filepath.Join(r.LogDir, name+".log")})
	if err == nil {
		r.onStop(n.Kill)
	}
	return n, err
}

// StartNeaptide runs a program on free loopback ports. Its arguments begin with "serve".
// The ports go after them, and so win over any that they give.
func StartNeaptide(ctx context.Context, command cluster.Command) (n *Neaptide, err error) {
	n = &Neaptide{}
	if n.GRPC, err = cluster.FreeAddress(); err != nil {
		return nil, err
	}
	if n.HTTP, err = cluster.FreeAddress(); err != nil {
		return nil, err
	}
	command.Args = append(command.Args, "--listen="+n.GRPC, "--http="+n.HTTP)
	command.Ready = cluster.HTTPCheck("http://" + n.HTTP + "/readyz")
	n.Process, err = cluster.StartProcess(ctx, command)
	return n, err
}
