package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// FirstRelease is the commit of Neaptide's first release.
const FirstRelease = "858a0fa"

// Release returns Neaptide as it was at a commit. Its source, and so its chart, lies in
// the same folder. It needs Git, and a checkout with its history.
func Release(commit string) Program {
	return Program{name: "neaptide", recipe: func(f *Finder, name string) (entry, error) {
		root, err := Checkout()
		return entry{
			dir:    filepath.Join(f.cache, "go", "neaptide-"+commit),
			file:   name,
			action: "build Neaptide as of commit " + commit,
			fill: func(ctx context.Context, dir string, output io.Writer) error {
				if err := os.MkdirAll(dir, 0o755); err != nil {
					return err
				}
				archive := filepath.Join(dir, "source.tar")
				if err := run(exec.CommandContext(ctx, "git", "-C", root, "archive", "--output="+archive, commit), output); err != nil {
					return fmt.Errorf("read the commit, which a shallow clone lacks (run git fetch --unshallow): %w", err)
				}
				if err := run(exec.CommandContext(ctx, "tar", "-xf", archive, "-C", dir), output); err != nil {
					return err
				}
				return compile(goCommand(ctx, dir, "build", "-v", "-buildvcs=false", "-ldflags="+linkerFlags, "-o", name, "./server/cmd/neaptide"), dir, output)
			},
		}, err
	}}
}
