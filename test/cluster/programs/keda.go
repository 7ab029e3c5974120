package programs

import (
	"context"
	"io"
	"os"
	"path/filepath"
)

const kedaModule = "github.com/kedacore/keda/v2"

// KEDAConfig returns a copy of the "config" folder of the pinned KEDA, which
// holds its CRDs and other manifests.
func (f *Finder) KEDAConfig(ctx context.Context) (string, error) {
	module, err := findModule(KEDAOperator.source.module, "")
	if err != nil {
		return "", err
	}
	pin, err := module.pin("")
	if err != nil {
		return "", err
	}
	return f.ensure(ctx, entry{
		dir:    filepath.Join(f.cache, "go", "keda-config-"+pin),
		action: "fetch KEDA's manifests",
		fill: func(ctx context.Context, dir string, output io.Writer) error {
			root, err := module.describe(ctx, KEDAOperator.source.pkg, "{{.Module.Dir}}", output)
			if err != nil {
				return err
			}
			return os.CopyFS(dir, os.DirFS(filepath.Join(root, "config")))
		},
	})
}
