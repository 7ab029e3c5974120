package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	// Without optimisation and debug data, a cold build takes about half as long.
	quickFlags     = "all=-N -l -dwarf=false"
	optimisedFlags = "all=-dwarf=false"
	linkerFlags    = "-s -w"
)

// goSource says how to build a program that conda-forge may not supply.
type goSource struct {
	module     string // A folder in test/tools.
	modfile    string // Empty means go.mod.
	pkg        string
	versionVar string // A variable to set to the version of pkg's module.
	optimised  bool
}

// A recipe describes the cache entry that holds a program.
type recipe func(f *Finder, name string) (entry, error)

func (s goSource) compilerFlags() string {
	if s.optimised {
		return optimisedFlags
	}
	return quickFlags
}

func (s goSource) recipe(f *Finder, name string) (entry, error) {
	module, err := findModule(s.module, s.modfile)
	if err != nil {
		return entry{}, err
	}
	pin, err := module.pin(fmt.Sprint(s, s.compilerFlags(), linkerFlags))
	if err != nil {
		return entry{}, err
	}
	return entry{
		dir:    filepath.Join(f.cache, "go", name+"-"+pin),
		file:   name,
		action: "build " + name + " from source",
		fill: func(ctx context.Context, dir string, output io.Writer) error {
			return s.build(ctx, module, filepath.Join(dir, name), output)
		},
	}, nil
}

func (s goSource) build(ctx context.Context, module toolModule, executable string, output io.Writer) error {
	ldflags := linkerFlags
	if s.versionVar != "" {
		version, err := module.describe(ctx, s.pkg, "{{.Module.Version}}", output)
		if err != nil {
			return err
		}
		ldflags += " -X " + s.versionVar + "=" + version
	}
	cmd := module.command(ctx, "build", "-v", "-buildvcs=false",
		"-gcflags="+s.compilerFlags(), "-ldflags="+ldflags, "-o", executable, s.pkg)
	cmd.Env = append(cmd.Env, "CGO_ENABLED=0")
	return compile(cmd, filepath.Dir(executable), output)
}

// compile runs a go build whose result goes into the folder dir.
func compile(cmd *exec.Cmd, dir string, output io.Writer) error {
	// A killed build would leave gigabytes in the system's temporary folder.
	scratch := filepath.Join(dir, "scratch")
	if err := os.MkdirAll(scratch, 0o755); err != nil {
		return err
	}
	cmd.Env = append(cmd.Env, "GOTMPDIR="+scratch)
	if err := run(cmd, output); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
}
