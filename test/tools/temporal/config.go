package main

import (
	"net"
	"strconv"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/sqlite"
	"go.temporal.io/server/common/primitives"
	"go.temporal.io/server/common/testing/freeport"
)

const (
	clusterName = "active"
	storeName   = "sqlite"
)

func serverConfig(opts options) *config.Config {
	address := hostPort(opts.ip, opts.port)
	services := map[string]config.Service{
		"frontend": {RPC: config.RPC{BindOnIP: opts.ip, GRPCPort: opts.port, HTTPPort: opts.httpPort}},
	}
	for _, name := range []string{"history", "matching", "worker"} {
		services[name] = config.Service{RPC: config.RPC{BindOnIP: opts.ip, GRPCPort: freeport.MustGetFreePort()}}
	}
	return &config.Config{
		Services:     services,
		PublicClient: config.PublicClient{HostPort: address},
		Persistence: config.Persistence{
			DefaultStore:     storeName,
			VisibilityStore:  storeName,
			NumHistoryShards: 1,
			DataStores:       map[string]config.DataStore{storeName: {SQL: store(opts.database)}},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{clusterName: {
				Enabled:                true,
				InitialFailoverVersion: 1,
				RPCAddress:             address,
				HTTPAddress:            hostPort(opts.ip, opts.httpPort),
			}},
		},
	}
}

func store(path string) *config.SQL {
	attributes := map[string]string{"mode": "rwc"}
	if path == "" {
		path, attributes = "temporal", map[string]string{"mode": "memory", "cache": "shared"}
	}
	return &config.SQL{PluginName: sqlite.PluginName, DatabaseName: path, ConnectAttributes: attributes}
}

// staticHosts tells the services where to find each other. With gossip instead,
// a restarted server would first wait for its dead predecessor.
func staticHosts(ip string, cfg *config.Config) map[primitives.ServiceName]static.Hosts {
	hosts := make(map[primitives.ServiceName]static.Hosts)
	for name, service := range cfg.Services {
		hosts[primitives.ServiceName(name)] = static.SingleLocalHost(hostPort(ip, service.RPC.GRPCPort))
	}
	return hosts
}

func hostPort(ip string, port int) string {
	return net.JoinHostPort(ip, strconv.Itoa(port))
}
