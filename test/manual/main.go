// Command manual runs the local cluster on which docs/tutorial.md is followed. Its tests check the docs and the examples.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/rig"
)

// envFile is where the tutorial expects its variables.
const envFile = "bin/tutorial.env"

func main() { rig.Main("tutorial", run) }

func run(ctx context.Context) error {
	fmt.Println("Starting Kubernetes, KEDA, Temporal and Neaptide ...")
	s, err := start(ctx)
	if err != nil {
		return err
	}
	defer fmt.Println("Stopped everything.")
	defer os.RemoveAll(s.Dir)
	defer s.Stop()
	if err := os.MkdirAll(filepath.Dir(envFile), 0o755); err != nil {
		return err
	}
	if err := os.WriteFile(envFile, []byte(s.exports()), 0o600); err != nil {
		return err
	}
	defer os.Remove(envFile)
	fmt.Printf("The logs of every program and pod are in %s\nReady. In another terminal, run: source %s\nCtrl-C stops everything.\n", s.LogDir, envFile)
	<-ctx.Done()
	return nil
}

// site is a cluster with Temporal and Neaptide on their default settings. It runs the Go example for the image example.com/greeter.
type site struct {
	*rig.Rig
	temporal *cluster.Temporal
	// bin holds the commands of the tutorial.
	bin string
}

func start(ctx context.Context) (*site, error) {
	r, err := rig.Start(ctx, rig.Options{Cluster: cluster.Options{Progress: os.Stdout}})
	if err != nil {
		return nil, err
	}
	s := &site{Rig: r, bin: filepath.Join(r.Dir, "bin")}
	if err := s.install(ctx); err != nil {
		r.Stop()
		return nil, fmt.Errorf("%w\nThe logs are in %s", err, r.LogDir)
	}
	return s, nil
}

func (s *site) install(ctx context.Context) (err error) {
	greeter := filepath.Join(s.bin, "greeter")
	if output, err := exec.CommandContext(ctx, "go", "-C", s.Programs.Root, "build", "-ldflags=-w", "-o", greeter, "./examples/workers/go").CombinedOutput(); err != nil {
		return fmt.Errorf("build the example worker: %w\n%s", err, output)
	}
	s.AddImage("example.com/greeter", greeter)
	commands := []string{s.Programs.Neaptide}
	for _, program := range []programs.Program{programs.Kubectl, programs.TemporalCLI} {
		path, err := rig.Find(ctx, program)
		if err != nil {
			return err
		}
		commands = append(commands, path)
	}
	for _, path := range commands {
		if err := os.Symlink(path, filepath.Join(s.bin, filepath.Base(path))); err != nil {
			return err
		}
	}
	if s.temporal, err = s.StartTemporal(ctx, cluster.TemporalOptions{}); err != nil {
		return err
	}
	if err := s.temporal.CreateNamespace(ctx, "default"); err != nil {
		return err
	}
	_, err = s.Serve(ctx)
	return err
}

// exports points a shell at the site.
func (s *site) exports() string {
	return fmt.Sprintf("export KUBECONFIG=%q KUBECACHEDIR=%q TEMPORAL_ADDRESS=%q PATH=%q:\"$PATH\"\n",
		s.Kubeconfig, filepath.Join(s.Dir, "kubectl"), s.temporal.Address, s.bin)
}
