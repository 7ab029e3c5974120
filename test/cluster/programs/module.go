package programs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// toolModule is a Go module under test/tools. Each has its own go.mod, which
// keeps its dependencies out of ours.
//
// The modules ask for the same versions of what they share (gRPC, client-go),
// so that Go compiles those once. Upgrade them together.
type toolModule struct {
	dir     string
	modfile string
}

// findModule looks upward from the working directory, and then from this source
// file, for a caller that runs outside the checkout.
func findModule(name, modfile string) (toolModule, error) {
	workDir, _ := os.Getwd()
	_, thisFile, _, _ := runtime.Caller(0)
	for _, dir := range []string{workDir, thisFile} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			module := toolModule{dir: filepath.Join(dir, "test", "tools", name), modfile: cmp.Or(modfile, "go.mod")}
			if _, err := os.Stat(filepath.Join(module.dir, module.modfile)); err == nil {
				return module, nil
			}
		}
	}
	return toolModule{}, errors.New("find test/tools: run this inside a checkout of Neaptide")
}

// pin hashes the module's requirements and source, with anything else that
// shapes what is made from it.
func (m toolModule) pin(recipe string) (string, error) {
	sources, err := filepath.Glob(filepath.Join(m.dir, "*.go"))
	if err != nil {
		return "", fmt.Errorf("list source in %q: %w", m.dir, err)
	}
	input := []byte(runtime.GOOS + runtime.GOARCH + recipe)
	for _, path := range append(sources, filepath.Join(m.dir, m.modfile)) {
		content, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("read pin: %w", err)
		}
		input = append(input, content...)
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(input)), nil
}

func (m toolModule) command(ctx context.Context, verb string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", append([]string{verb, "-modfile=" + m.modfile}, args...)...)
	cmd.Dir = m.dir
	cmd.Env = append(cmd.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	return cmd
}

// describe downloads a package and fills in a "go list" template for it.
func (m toolModule) describe(ctx context.Context, pkg, template string, output io.Writer) (string, error) {
	var answer strings.Builder
	cmd := m.command(ctx, "list", "-find", "-f", template, pkg)
	cmd.Stdout = &answer
	if err := run(cmd, output); err != nil {
		return "", fmt.Errorf("look up package %q: %w", pkg, err)
	}
	return strings.TrimSpace(answer.String()), nil
}
