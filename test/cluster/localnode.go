package cluster

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
)

const nodeName = "local"

// localNode stands in for the scheduler and the kubelet. It watches pods and gives
// each a runner.
type localNode struct {
	client corev1client.CoreV1Interface
	worker string
	dir    workDir
	log    *slog.Logger

	cancel  context.CancelFunc
	running sync.WaitGroup
	logFile *os.File

	mu      sync.Mutex // Guards runners and images.
	runners map[types.NamespacedName]*podRunner
	images  map[string]string // Executables by repository.
}

// AddImage makes the stand-in node run an executable for every tag of a repository.
func (c *Cluster) AddImage(repository, executable string) {
	c.node.mu.Lock()
	defer c.node.mu.Unlock()
	c.node.images[repository] = executable
}

func (n *localNode) executable(image string) string {
	n.mu.Lock()
	defer n.mu.Unlock()
	repository, _, _ := strings.Cut(image, ":")
	return cmp.Or(n.images[repository], n.worker)
}

// KillPod sends SIGKILL to a pod's worker. The pod stays, and the node restarts
// the process as it would after any crash.
func (c *Cluster) KillPod(namespace, name string) error {
	if c.node != nil {
		if runner := c.node.runner(types.NamespacedName{Namespace: namespace, Name: name}); runner != nil && runner.worker().kill() {
			return nil
		}
	}
	return fmt.Errorf("kill pod %s/%s: it has no running process", namespace, name)
}

// PodLog returns the path of a pod's log, which covers all its restarts and
// outlasts the pod. On the stand-in node, that of a sidecar has the name POD.CONTAINER.
func (c *Cluster) PodLog(namespace, name string) string { return podLog(c.dir, namespace, name) }

func podLog(dir workDir, namespace, name string) string {
	return dir.log("pods/" + namespace + "/" + name)
}

func (c *Cluster) startLocalNode() error {
	if c.options.Worker == "" {
		return nil
	}
	worker, err := exec.LookPath(c.options.Worker)
	if err != nil {
		return fmt.Errorf("find worker: %w", err)
	}
	logFile, err := os.Create(c.dir.log("node"))
	if err != nil {
		return fmt.Errorf("create node's log: %w", err)
	}
	handler := slog.NewTextHandler(logFile, nil)
	// client-go logs to the context's logger, and otherwise to our standard error.
	ctx, cancel := context.WithCancel(logr.NewContext(context.Background(), logr.FromSlogHandler(handler)))
	n := &localNode{
		client: c.client.CoreV1(), worker: worker, dir: c.dir, log: slog.New(handler),
		cancel: cancel, logFile: logFile, runners: map[types.NamespacedName]*podRunner{}, images: map[string]string{},
	}
	n.watch(ctx, "pods", &corev1.Pod{}, func(name types.NamespacedName, object any) {
		pod, _ := object.(*corev1.Pod)
		n.podChanged(ctx, name, pod)
	})
	n.watch(ctx, "secrets", &corev1.Secret{}, func(name types.NamespacedName, _ any) { n.secretChanged(name) })
	c.node = n
	return nil
}

// stop kills every pod's processes.
func (n *localNode) stop() {
	n.cancel()
	n.running.Wait()
	_ = n.logFile.Close()
}

// watch calls changed with each new state of each object, and nil once it is gone.
func (n *localNode) watch(ctx context.Context, resource string, kind runtime.Object, changed func(types.NamespacedName, any)) {
	notify := func(subject, state any) {
		if name, err := cache.DeletionHandlingObjectToName(subject); err == nil {
			changed(name.AsNamespacedName(), state)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(n.client.RESTClient(), resource, metav1.NamespaceAll, fields.Everything()),
		ObjectType:    kind,
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(object any) { notify(object, object) },
			UpdateFunc: func(_, object any) { notify(object, object) },
			DeleteFunc: func(object any) { notify(object, nil) },
		},
	})
	n.running.Go(func() { informer.RunWithContext(ctx) })
}

func (n *localNode) podChanged(ctx context.Context, name types.NamespacedName, pod *corev1.Pod) {
	n.mu.Lock()
	defer n.mu.Unlock()
	runner := n.runners[name]
	if runner != nil && pod != nil && runner.latest.Load().UID == pod.UID {
		runner.latest.Store(pod)
		runner.wake()
		return
	}
	if runner != nil {
		runner.cancel()
		delete(n.runners, name)
	}
	if pod != nil {
		n.runners[name] = n.startRunner(ctx, pod)
	}
}

func (n *localNode) secretChanged(secret types.NamespacedName) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for name, runner := range n.runners {
		if name.Namespace == secret.Namespace {
			runner.staleVolumes.Store(true)
			runner.wake()
		}
	}
}

func (n *localNode) runner(name types.NamespacedName) *podRunner {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.runners[name]
}
