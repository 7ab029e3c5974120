package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

const workerPackage = "./test/worker/cmd/worker"

// Programs are the executables of one version of Neaptide.
type Programs struct {
	// Root holds its source.
	Root             string
	Neaptide, Worker string
}

// Compile builds this checkout's Neaptide, with the given flags of go build, and its example worker into dir.
func Compile(ctx context.Context, dir string, flags ...string) (Programs, error) {
	root, err := programs.Checkout()
	if err != nil {
		return Programs{}, err
	}
	p := Programs{Root: root, Neaptide: filepath.Join(dir, "neaptide"), Worker: filepath.Join(dir, "worker")}
	// The Makefile says what the tag is for.
	build := []string{"go", "build", "-tags=kustomize_disable_go_plugin_support", "-ldflags=-w", "-o", dir}
	if err := p.run(ctx, slices.Concat(build, flags, []string{"./server/cmd/neaptide"})...); err != nil {
		return p, err
	}
	return p, p.run(ctx, append(build, workerPackage)...)
}

// Released returns these programs with the Neaptide and the source of an earlier commit.
func (p Programs) Released(ctx context.Context, commit string) (_ Programs, err error) {
	p.Neaptide, err = Find(ctx, programs.Release(commit))
	p.Root = filepath.Dir(p.Neaptide)
	return p, err
}

// Remove deletes what Compile has built.
func (p Programs) Remove() { _, _ = os.Remove(p.Neaptide), os.Remove(p.Worker) }

// Chart returns the folder of the Helm chart.
func (p Programs) Chart() string { return filepath.Join(p.Root, "charts", "neaptide") }

func (p Programs) crds() ([][]byte, error) {
	paths, err := filepath.Glob(filepath.Join(p.Chart(), "files", "crds", "*.yaml"))
	manifests := make([][]byte, len(paths))
	for i := 0; i < len(paths) && err == nil; i++ {
		manifests[i], err = os.ReadFile(paths[i])
	}
	return manifests, err
}

// run runs a command at the root of the source.
func (p Programs) run(ctx context.Context, args ...string) error {
	command := exec.CommandContext(ctx, args[0], args[1:]...)
	command.Dir = p.Root
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return nil
}

// Find returns the path of a program, which it fetches or builds if need be.
func Find(ctx context.Context, program programs.Program) (string, error) {
	finder, err := programs.NewFinder(nil)
	if err != nil {
		return "", err
	}
	return finder.Path(ctx, program)
}
