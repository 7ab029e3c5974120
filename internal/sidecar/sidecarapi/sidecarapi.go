// Package sidecarapi holds what a pod's spec must know of the sidecar.
//
// A build keeps the sidecar image that it began with, so none of these may change.
package sidecarapi

import "time"

// The default ports are unusual, so that they are free in a worker's pod.
const (
	// ListenPort is where the worker finds Temporal, on loopback.
	ListenPort = 17233
	// HTTPPort serves StartedPath and DrainedPath to the kubelet.
	HTTPPort = 17234
)

const (
	// StartedPath is for the sidecar's startup probe. It does not depend on Temporal.
	StartedPath = "/started"
	// DrainedPath is for the worker's preStop hook. It answers once the drain has ended.
	DrainedPath = "/drained"
)

// ContainerName is the sidecar's in a WorkerRollout's pods. The names of its volumes begin with it.
const ContainerName = "neaptide-sidecar"

// DefaultDrainTimeout is how long a drain may last.
const DefaultDrainTimeout = time.Hour

// HeartbeatInterval is the pause between two of its heartbeats.
const HeartbeatInterval = 3 * time.Second

// The flags of `neaptide sidecar`. Of these, `neaptide sidecar drain` takes FlagListen.
const (
	FlagAddress      = "address"
	FlagNamespace    = "namespace"
	FlagListen       = "listen"
	FlagHTTP         = "http"
	FlagDrainTimeout = "drain-timeout"
	FlagTLS          = "tls"
	FlagServerName   = "tls-server-name"
	FlagCAFile       = "tls-ca-file"
	FlagCAOptional   = "tls-ca-optional"
	FlagCertFile     = "tls-cert-file"
	FlagKeyFile      = "tls-key-file"
	FlagAPIKeyFile   = "api-key-file"
)
