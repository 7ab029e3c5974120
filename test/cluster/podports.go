package cluster

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
)

// podPorts are the free ports that one pod has in place of those of Neaptide's
// sidecar, since all pods share the machine's network. The zero value changes nothing.
type podPorts struct{ listen, http int }

// assign does nothing the second time, so a container that starts again keeps its ports.
func (p *podPorts) assign() error {
	if p.http != 0 {
		return nil
	}
	return assignPorts(&p.listen, &p.http)
}

// localAddress rewrites the address at which a worker finds the sidecar, and leaves any other value alone.
func (p podPorts) localAddress(value string) string {
	host, found := strings.CutSuffix(value, ":"+strconv.Itoa(sidecarapi.ListenPort))
	if found && p.listen != 0 && (host == loopback || host == "localhost") {
		return address(p.listen)
	}
	return value
}

// localArgs adds the ports to the arguments of "neaptide sidecar" and "neaptide sidecar drain". The last of a flag wins.
func (p podPorts) localArgs(args []string) []string {
	if len(args) == 0 || args[0] != "sidecar" || p.listen == 0 {
		return args
	}
	args = append(slices.Clone(args), "--"+sidecarapi.FlagListen+"="+address(p.listen))
	if args[1] == "drain" {
		return args
	}
	return append(args, "--"+sidecarapi.FlagHTTP+"="+address(p.http))
}

// url returns where a container's probe or hook goes. Only the sidecar's port
// is known to be the pod's own, so any other is refused.
func (p podPorts) url(get *corev1.HTTPGetAction, spec corev1.Container) (string, error) {
	port := get.Port
	for _, named := range spec.Ports {
		if port.Type == intstr.String && port.StrVal == named.Name {
			port = intstr.FromInt32(named.ContainerPort)
		}
	}
	if port.IntValue() != sidecarapi.HTTPPort || p.http == 0 || get.Host != "" {
		return "", fmt.Errorf("the local node supports httpGet only to port %d of the pod's sidecar", sidecarapi.HTTPPort)
	}
	return "http://" + address(p.http) + "/" + strings.TrimPrefix(get.Path, "/"), nil
}
