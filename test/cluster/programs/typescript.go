package programs

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// TypeScriptVersions are those of the SDK for which test/worker/typescript has a lock file.
var TypeScriptVersions = []string{"1.28.0", "1.20.3"}

// TypeScriptWorker returns the example worker on one version of the TypeScript SDK. It needs Node.js and npm.
func TypeScriptWorker(version string) Program {
	return Program{name: "worker.js", recipe: func(f *Finder, name string) (entry, error) {
		root, err := Checkout()
		if err != nil {
			return entry{}, err
		}
		source := filepath.Join(root, "test", "worker", "typescript")
		scripts, _ := filepath.Glob(filepath.Join(source, "*.js")) // The pattern is valid.
		files := slices.Concat(scripts, []string{filepath.Join(source, version, "package.json"), filepath.Join(source, version, "package-lock.json")})
		pin, err := pin("", files)
		return entry{
			dir:    filepath.Join(f.cache, "npm", "worker-"+version+"-"+pin),
			file:   name,
			action: "install the TypeScript SDK " + version + " with npm",
			fill: func(ctx context.Context, dir string, output io.Writer) error {
				if err := copyFiles(files, dir); err != nil {
					return err
				}
				for _, args := range [][]string{{"npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"}, {"node", "bundle.js"}} {
					cmd := exec.CommandContext(ctx, args[0], args[1:]...)
					cmd.Dir = dir
					if err := run(cmd, output); err != nil {
						return err
					}
				}
				return os.Chmod(filepath.Join(dir, name), 0o755)
			},
		}, err
	}}
}

// copyFiles creates the folder dir, with a copy of each file directly in it.
func copyFiles(files []string, dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, filepath.Base(file)), content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
