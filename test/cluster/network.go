package cluster

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These addresses exist only in the sandbox's own network.
const (
	bridgeName   = "pods"
	bridgeIP     = "10.88.0.1"
	podRange     = "10.88.0.0/16"
	serviceRange = "10.96.0.0/16"
	apiServiceIP = "10.96.0.1"
)

const cniConfig = `{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [{
    "type": "bridge", "bridge": "` + bridgeName + `", "isDefaultGateway": true,
    "ipam": {"type": "host-local", "subnet": "` + podRange + `", "gateway": "` + bridgeIP + `"}
  }]
}`

// setUpNetwork makes the bridge that joins a real node's pods to the servers outside them.
func (c *Cluster) setUpNetwork(ctx context.Context) error {
	if os.Getenv("NEAPTIDE_SANDBOX") != "inside" {
		return errors.New("a real node would change this machine: run it under test/cluster/sandbox, as make test-node does")
	}
	root, err := c.finder.NodeRoot(ctx)
	if err != nil {
		return err
	}
	for _, args := range [][]string{
		{"link", "set", "lo", "up"},
		{"link", "add", bridgeName, "type", "bridge"},
		// Otherwise the bridge takes a pod's hardware address, and loses it when that pod goes.
		{"link", "set", bridgeName, "address", "02:00:00:00:00:01"},
		{"address", "add", bridgeIP + "/16", "dev", bridgeName},
		{"link", "set", bridgeName, "up"},
		// kube-proxy's rules see a packet only once it has a route.
		{"route", "add", serviceRange, "dev", bridgeName},
	} {
		if output, err := exec.CommandContext(ctx, busybox(root), append([]string{"ip"}, args...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("ip %v: %w: %s", args, err, output)
		}
	}
	c.IP = bridgeIP
	return nil
}

func busybox(nodeRoot string) string { return filepath.Join(nodeRoot, "bin", "busybox") }

// PublishService stands in for cluster DNS: on a real node, KEDA can then reach the Service by its name.
func (c *Cluster) PublishService(ctx context.Context, namespace, name string) error {
	service, err := c.client.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return fmt.Errorf("read Service: %w", err)
	}
	if !c.options.RealNode {
		return errors.New("only a real node has Services, and a hosts file of its own")
	}
	hosts, err := os.OpenFile("/etc/hosts", os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(hosts, "%s %s.%s.svc.cluster.local\n", service.Spec.ClusterIP, name, namespace)
	return errors.Join(err, hosts.Close())
}
