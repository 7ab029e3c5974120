package programs

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
)

type condaPackage struct {
	name    string
	version string
}

// condaInstall keeps a whole environment for each package, since an executable
// may load libraries from beside it.
func (f *Finder) condaInstall(program Program) entry {
	pkg := program.conda
	file := filepath.Join("bin", program.name)
	return entry{
		dir:    filepath.Join(f.cache, "conda", pkg.name+"-"+pkg.version),
		file:   file,
		action: fmt.Sprintf("install %s %s from conda-forge", pkg.name, pkg.version),
		fill: func(ctx context.Context, dir string, output io.Writer) error {
			install := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--prefix", dir,
				"-c", "conda-forge", "--override-channels", pkg.name+"=="+pkg.version)
			if err := run(install, output); err != nil {
				return err
			}
			if !program.usable(ctx, filepath.Join(dir, file)) {
				return fmt.Errorf("its %s does not run here, or is the wrong version", program)
			}
			return nil
		},
	}
}
