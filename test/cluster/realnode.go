package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/neaptide-dev/neaptide/test/await"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/registry"
)

// RegistryHost begins the name of every image that a real node can pull.
const RegistryHost = "example.com"

// The sandbox gives /run, /var/lib and /var/log to the node alone, so its programs keep their usual folders.
const (
	containerdSocket = "/run/containerd/containerd.sock"
	nodeConfigDir    = "/run/node"
	podLogsDir       = "/var/log/pods"
)

const containerdConfig = `version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + RegistryHost + `/pause:1"
restrict_oom_score_adj = true
disable_apparmor = true
disable_hugetlb_controller = true
registry.config_path = "` + nodeConfigDir + `/registries"
cni.conf_dir = "` + nodeConfigDir + `/cni"
cni.bin_dir = %q
`

// kubeletConfig turns off whatever would measure or change the rest of the machine.
const kubeletConfig = `apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://` + containerdSocket + `
volumePluginDir: /var/lib/kubelet/volumeplugins
address: ` + loopback + `
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
failCgroupV1: false
makeIPTablesUtilChains: false
oomScoreAdj: 0
imageGCHighThresholdPercent: 100
localStorageCapacityIsolation: false
evictionHard: {memory.available: 1Mi}
`

func (c *Cluster) startRealNode(ctx context.Context) error {
	root, err := c.finder.NodeRoot(ctx)
	if err != nil {
		return err
	}
	c.Registry = registry.Start()
	logs, stopKeepingLogs := context.WithCancel(context.Background())
	go wait.UntilWithContext(logs, func(context.Context) { c.keepPodLogs() }, time.Second)
	// The containers end with the sandbox.
	c.stopRealNode = func() { stopKeepingLogs(); c.Registry.Stop() }

	pause := registry.Program{Executable: busybox(root), Entrypoint: []string{"/busybox", "sh", "-c", `trap exit TERM; /busybox sleep 365d & wait`}}
	if err := c.Registry.PushProgram(ctx, pause, "pause:1"); err != nil {
		return err
	}
	if err := writeFiles(nodeConfigDir, map[string]string{
		"containerd.toml":   fmt.Sprintf(containerdConfig, filepath.Join(root, "usr/lib/cni")),
		"kubelet.yaml":      kubeletConfig,
		"cni/pods.conflist": cniConfig,
		"registries/" + RegistryHost + "/hosts.toml": fmt.Sprintf("server = %[1]q\n[host.%[1]q]\n", "http://"+c.Registry.Address),
	}); err != nil {
		return err
	}
	return c.startNodePrograms(ctx, root)
}

// nodeEnv finds the programs and libraries that were unpacked in root.
func nodeEnv(root string) []string {
	libraries, _ := filepath.Glob(filepath.Join(root, "usr/lib/*-linux-gnu")) // The pattern is valid.
	return []string{
		"PATH=" + strings.Join([]string{filepath.Join(root, "usr/bin"), filepath.Join(root, "usr/sbin"), os.Getenv("PATH")}, ":"),
		"LD_LIBRARY_PATH=" + strings.Join(libraries, ":"),
	}
}

// KillContainer sends SIGKILL to a container of the real node, by the ID in its pod's status.
func (c *Cluster) KillContainer(ctx context.Context, id string) error {
	root, err := c.finder.NodeRoot(ctx)
	if err != nil {
		return err
	}
	kill := exec.CommandContext(ctx, filepath.Join(root, "usr/bin/ctr"), "--address="+containerdSocket, "--namespace=k8s.io",
		"tasks", "kill", "--signal=SIGKILL", strings.TrimPrefix(id, "containerd://"))
	kill.Env = nodeEnv(root)
	if output, err := kill.CombinedOutput(); err != nil {
		return fmt.Errorf("kill container %s: %w: %s", id, err, output)
	}
	return nil
}

func (c *Cluster) startNodePrograms(ctx context.Context, root string) error {
	env := nodeEnv(root)
	if _, err := c.runCommand(ctx, Command{
		Path: filepath.Join(root, "usr/bin/containerd"), Args: []string{"--config=" + nodeConfigDir + "/containerd.toml"}, Env: env,
		Ready: func(context.Context) error { _, err := os.Stat(containerdSocket); return err },
	}); err != nil {
		return err
	}
	kubeconfig, name := "--kubeconfig="+c.Kubeconfig, "--hostname-override="+nodeName
	if _, err := c.run(ctx, programs.Scheduler, Command{Args: []string{kubeconfig, "--leader-elect=false", "--secure-port=0"}}); err != nil {
		return err
	}
	if _, err := c.run(ctx, programs.Kubelet, Command{
		Args: []string{kubeconfig, name, "--node-ip=" + bridgeIP, "--config=" + nodeConfigDir + "/kubelet.yaml"}, Env: env, Ready: c.nodeCheck,
	}); err != nil {
		return err
	}
	_, err := c.run(ctx, programs.KubeProxy, Command{
		Args: []string{
			kubeconfig, name, "--proxy-mode=nftables", "--cluster-cidr=" + podRange,
			// Anything but 0 would be set for the whole machine.
			"--oom-score-adj=0", "--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0",
		},
		Env: env, Ready: TCPCheck(apiServiceIP + ":443"),
	})
	return err
}

// nodeCheck passes once the node takes pods.
func (c *Cluster) nodeCheck(ctx context.Context) error {
	node, err := c.client.CoreV1().Nodes().Get(ctx, nodeName, metav1.GetOptions{})
	if err != nil {
		return err
	}
	ready := slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
	return await.That(ready && len(node.Spec.Taints) == 0, "the node has taints %v and conditions %v", node.Spec.Taints, node.Status.Conditions)
}

// keepPodLogs copies what containers have written to PodLog, since the kubelet removes a pod's logs with it.
func (c *Cluster) keepPodLogs() {
	pods, _ := os.ReadDir(podLogsDir) // There are none yet.
	for _, pod := range pods {
		// The folder is NAMESPACE_NAME_UID, and holds CONTAINER/RESTARTS.log.
		parts := strings.Split(pod.Name(), "_")
		files, _ := filepath.Glob(filepath.Join(podLogsDir, pod.Name(), "*", "*.log"))
		var text []byte
		for _, file := range files {
			content, _ := os.ReadFile(file) // It may just have gone.
			text = append(text, content...)
		}
		if kept := c.PodLog(parts[0], parts[1]); len(text) > 0 {
			_ = writeFiles(filepath.Dir(kept), map[string]string{filepath.Base(kept): string(text)}) // The next round tries again.
		}
	}
}

// writeFiles writes texts, by their paths below dir.
func writeFiles(dir string, texts map[string]string) error {
	for name, text := range texts {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}
