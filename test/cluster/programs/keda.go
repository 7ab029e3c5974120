package programs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const (
	kedaModule  = "github.com/kedacore/keda/v2"
	defaultKEDA = "2.21"
)

// KEDAVersion returns the minor version that NEAPTIDE_KEDA selects.
func KEDAVersion() string {
	return cmp.Or(os.Getenv("NEAPTIDE_KEDA"), defaultKEDA)
}

// kedaRelease says how to build one version of KEDA.
type kedaRelease struct {
	modfile       string // In test/tools/keda. Empty means go.mod.
	compilerFlags string
}

func selectedKEDA() (kedaRelease, error) {
	switch version := KEDAVersion(); version {
	case defaultKEDA:
		// Neaptide needs the same versions of client-go, gRPC and Temporal's SDK.
		// With Go's default flags, those are compiled once for both.
		return kedaRelease{}, nil
	case "2.18":
		// This keeps the libraries that it was released with, and so shares none.
		return kedaRelease{modfile: "v2.18.mod", compilerFlags: quickFlags}, nil
	default:
		return kedaRelease{}, fmt.Errorf("NEAPTIDE_KEDA is %q: want 2.18, %s or nothing", version, defaultKEDA)
	}
}

// KEDAConfig returns the "config" folder of the pinned KEDA, which holds its CRDs
// and other manifests.
func (f *Finder) KEDAConfig(ctx context.Context) (string, error) {
	source, err := f.kedaSource()
	if err != nil {
		return "", err
	}
	dir, err := f.ensure(ctx, source)
	return filepath.Join(dir, "config"), err
}

// kedaSource is a trimmed copy of the pinned KEDA, as a module that requires what
// test/tools/keda does. It is a copy because Go allows no overlay on the module cache.
func (f *Finder) kedaSource() (entry, error) {
	module, err := findModule("keda", f.keda.modfile)
	if err != nil {
		return entry{}, err
	}
	pin, err := module.pin(fmt.Sprint(kedaTrim) + f.keda.compilerFlags)
	if err != nil {
		return entry{}, err
	}
	return entry{
		dir:    filepath.Join(f.cache, "go", "keda-"+pin),
		action: "fetch KEDA's source",
		fill: func(ctx context.Context, dir string, output io.Writer) error {
			root, err := module.describe(ctx, kedaModule+"/cmd/operator", "{{.Module.Dir}}", output)
			if err != nil {
				return err
			}
			if err := os.CopyFS(dir, os.DirFS(root)); err != nil {
				return err
			}
			if err := kedaTrim.apply(dir); err != nil {
				return fmt.Errorf("trim KEDA: %w", err)
			}
			return module.lendRequirements(ctx, dir, kedaModule, output)
		},
	}, nil
}

// keda builds one of KEDA's commands.
func keda(name, command string) Program {
	return Program{name: name, recipe: func(f *Finder, name string) (entry, error) {
		source, err := f.kedaSource()
		return entry{
			dir:    source.dir + "-" + command,
			file:   name,
			action: "build " + name + " from source",
			fill: func(ctx context.Context, dir string, output io.Writer) error {
				if _, err := f.ensure(ctx, source); err != nil {
					return err
				}
				build := goCommand(ctx, source.dir, "build", "-v", "-buildvcs=false",
					"-gcflags="+f.keda.compilerFlags, "-ldflags="+linkerFlags, "-o", filepath.Join(dir, name), "./cmd/"+command)
				return compile(build, dir, output)
			},
		}, err
	}}
}
