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

// Checkout returns the root of Neaptide's source. It looks upward from the working
// directory, and then from this source file, for a caller that runs elsewhere.
func Checkout() (string, error) {
	workDir, _ := os.Getwd()
	_, thisFile, _, _ := runtime.Caller(0)
	for _, dir := range []string{workDir, thisFile} {
		for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
			if _, err := os.Stat(filepath.Join(dir, "test", "tools", "keda")); err == nil {
				return dir, nil
			}
		}
	}
	return "", errors.New("find test/tools: run this inside a checkout of Neaptide")
}

func findModule(name, modfile string) (toolModule, error) {
	root, err := Checkout()
	return toolModule{dir: filepath.Join(root, "test", "tools", name), modfile: cmp.Or(modfile, "go.mod")}, err
}

// pin hashes the module's requirements and source, with anything else that
// shapes what is made from it.
func (m toolModule) pin(recipe string) (string, error) {
	sources, err := filepath.Glob(filepath.Join(m.dir, "*.go"))
	if err != nil {
		return "", fmt.Errorf("list source in %q: %w", m.dir, err)
	}
	return pin(recipe, append(sources, filepath.Join(m.dir, m.modfile)))
}

// pin hashes the content of some files, with this machine's platform and a recipe.
func pin(recipe string, files []string) (string, error) {
	input := []byte(runtime.GOOS + runtime.GOARCH + recipe)
	for _, path := range files {
		content, err := os.ReadFile(path)
		if err != nil {
			return "", fmt.Errorf("read pin: %w", err)
		}
		input = append(input, content...)
	}
	return fmt.Sprintf("%.6x", sha256.Sum256(input)), nil
}

func (m toolModule) command(ctx context.Context, verb string, args ...string) *exec.Cmd {
	return goCommand(ctx, m.dir, append([]string{verb, "-modfile=" + m.modfile}, args...)...)
}

// goCommand runs Go in the folder of a module, for this machine.
func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GOWORK=off", "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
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

// lendRequirements makes the folder dir a module of the given path, which
// requires the same versions as this one.
func (m toolModule) lendRequirements(ctx context.Context, dir, path string, output io.Writer) error {
	for _, extension := range []string{".mod", ".sum"} {
		content, err := os.ReadFile(filepath.Join(m.dir, strings.TrimSuffix(m.modfile, ".mod")+extension))
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, "go"+extension), content, 0o644); err != nil {
			return err
		}
	}
	return run(goCommand(ctx, dir, "mod", "edit", "-module="+path, "-droprequire="+path), output)
}
