package convert

import (
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/neaptide-dev/neaptide/internal/twc"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// convertConnection makes the WorkerConnection of the given namespace and name.
func (c *converter) convertConnection(d Document, namespace, name string) error {
	old, err := decode[connectionSpec](c, d, "", d.JSON)
	if err != nil {
		return err
	}
	address := withoutScheme(old.Spec.HostPort)
	if _, _, err := net.SplitHostPort(address); err != nil || strings.Contains(address, "/") {
		return fmt.Errorf("spec.hostPort is %q: give the host:port of Temporal's frontend, as Neaptide resolves names by DNS alone", old.Spec.HostPort)
	}

	connection := &v1alpha1.WorkerConnection{
		TypeMeta: typeMeta("WorkerConnection"), ObjectMeta: keepMeta(old.ObjectMeta),
		Spec: v1alpha1.WorkerConnectionSpec{Address: address, APIKeySecretRef: old.Spec.APIKeySecretRef},
	}
	connection.Namespace, connection.Name = namespace, name
	tls := v1alpha1.TLS{ServerName: old.Spec.TLS.ServerName, CASecretRef: old.Spec.TLS.CACertSecretRef, ClientCertSecretRef: old.Spec.MutualTLSSecretRef}
	if tls != (v1alpha1.TLS{}) {
		connection.Spec.TLS = &tls
	}
	c.result.Connections = append(c.result.Connections, connection)
	return nil
}

// withoutScheme returns the host:port of a gRPC target that is found by DNS.
func withoutScheme(target string) string {
	for _, scheme := range []string{"dns:///", "dns://", "passthrough:///", "passthrough://"} {
		target = strings.TrimPrefix(target, scheme)
	}
	return target
}

// localCopy returns the name of the WorkerConnection that stands for a ClusterConnection beside a worker.
func (c *converter) localCopy(worker Document, name string) (string, error) {
	local := name
	if c.find(twc.KindConnection, worker.Namespace, name) != nil {
		local += "-cluster"
	}
	i := slices.IndexFunc(c.documents, func(d Document) bool { return d.is(twc.KindClusterConnection) && d.Name == name })
	if i < 0 {
		c.noteLost(worker, "its ClusterConnection %s. Convert the two together, or write a WorkerConnection %s in this namespace", name, local)
		return local, nil
	}
	c.used[c.documents[i].String()] = true
	if slices.ContainsFunc(c.result.Connections, func(made *v1alpha1.WorkerConnection) bool {
		return made.Namespace == worker.Namespace && made.Name == local
	}) {
		return local, nil
	}
	if err := c.convertConnection(c.documents[i], worker.Namespace, local); err != nil {
		return "", fmt.Errorf("%s: %w", c.documents[i], err)
	}
	return local, nil
}
