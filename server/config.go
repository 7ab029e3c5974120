package server

import (
	"fmt"
	"log/slog"
	"net"
	"time"

	"k8s.io/client-go/rest"

	"github.com/neaptide-dev/neaptide/internal/temporal/budget"
	"github.com/neaptide-dev/neaptide/internal/temporal/dial"
	"github.com/neaptide-dev/neaptide/rollout/render"
)

// Config is all that Serve needs. docs/reference/flags.md lists the flags behind it.
type Config struct {
	// Listen and HTTP are the addresses of the gRPC server, and of metrics and probes.
	Listen, HTTP string
	TLS          TLSFiles
	Log          *slog.Logger
	// Version is the program's, for the log.
	Version string

	// Cluster is nil if there is none.
	Cluster *rest.Config
	// Namespaces are the Kubernetes namespaces to serve. None means all.
	Namespaces []string
	// Loop is nil if only the scaler runs.
	Loop *LoopConfig

	SampleInterval time.Duration
	// Limits are this replica's share, for each Temporal namespace.
	Limits                    budget.Limits
	AllowedEndpoints          []string
	MaxEndpoints, MaxTriggers int
	Credentials               []dial.Installed
}

// LoopConfig configures the rollout loop and the pacer.
type LoopConfig struct {
	// Advertise is where KEDA reaches the gRPC server. Empty means where that listens.
	Advertise string
	// TriggerAuthentication names the ClusterTriggerAuthentication with KEDA's side of TLS, if any.
	TriggerAuthentication string
	// SidecarImage is for new builds with the sidecar.
	SidecarImage render.SidecarImage

	LeaderElect               bool
	LeaseNamespace, LeaseName string
}

// scalerAddress returns what goes into ScaledObjects.
func (c LoopConfig) scalerAddress(listening net.Addr) string {
	if c.Advertise != "" {
		return c.Advertise
	}
	if tcp, ok := listening.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return fmt.Sprintf("127.0.0.1:%d", tcp.Port)
	}
	return listening.String()
}
