package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	// Without optimisation and debug data, a cold build takes about half as long.
	quickFlags     = "all=-N -l -dwarf=false"
	optimisedFlags = "all=-dwarf=false"
	linkerFlags    = "-s -w"
)

// goSource says how to build a program.
type goSource struct {
	module     string // A folder in test/tools.
	modfile    string // Empty means go.mod.
	pkg        string
	versionVar string // A variable to set to the version of pkg's module.
	edit       edit
	optimised  bool
}

func (s goSource) compilerFlags() string {
	if s.optimised {
		return optimisedFlags
	}
	return quickFlags
}

// edit is a change to a command whose only source file is main.go. Zero means none.
type edit struct{ old, new string }

func (e edit) apply(source string) (string, error) {
	if count := strings.Count(source, e.old); count != 1 {
		return "", fmt.Errorf("found %q %d times, want once", e.old, count)
	}
	return strings.Replace(source, e.old, e.new, 1), nil
}

func (f *Finder) goBuild(program Program) (entry, error) {
	source := program.source
	module, err := findModule(source.module, source.modfile)
	if err != nil {
		return entry{}, err
	}
	pin, err := module.pin(fmt.Sprint(source, source.compilerFlags(), linkerFlags))
	if err != nil {
		return entry{}, err
	}
	return entry{
		dir:    filepath.Join(f.cache, "go", program.name+"-"+pin),
		file:   program.name,
		action: "build " + program.name + " from source",
		fill: func(ctx context.Context, dir string, output io.Writer) error {
			return source.build(ctx, module, filepath.Join(dir, program.name), output)
		},
	}, nil
}

func (s goSource) build(ctx context.Context, module toolModule, executable string, output io.Writer) error {
	scratch := filepath.Join(filepath.Dir(executable), "scratch")
	if err := os.MkdirAll(scratch, 0o755); err != nil {
		return err
	}
	target, err := s.target(ctx, module, scratch, output)
	if err != nil {
		return err
	}
	ldflags := linkerFlags
	if s.versionVar != "" {
		version, err := module.describe(ctx, s.pkg, "{{.Module.Version}}", output)
		if err != nil {
			return err
		}
		ldflags += " -X " + s.versionVar + "=" + version
	}

	cmd := module.command(ctx, "build", "-v", "-buildvcs=false",
		"-gcflags="+s.compilerFlags(), "-ldflags="+ldflags, "-o", executable, target)
	// A killed build would leave gigabytes in the system's temporary folder.
	cmd.Env = append(cmd.Env, "GOTMPDIR="+scratch)
	if err := run(cmd, output); err != nil {
		return err
	}
	return os.RemoveAll(scratch)
}

// target returns what to build: the package, or an edited copy of its main.go,
// since Go allows no overlay on the module cache.
func (s goSource) target(ctx context.Context, module toolModule, scratch string, output io.Writer) (string, error) {
	if s.edit == (edit{}) {
		return s.pkg, nil
	}
	dir, err := module.describe(ctx, s.pkg, "{{.Dir}}", output)
	if err != nil {
		return "", err
	}
	original, err := os.ReadFile(filepath.Join(dir, "main.go"))
	if err != nil {
		return "", err
	}
	edited, err := s.edit.apply(string(original))
	if err != nil {
		return "", fmt.Errorf("edit %s: %w", s.pkg, err)
	}
	path := filepath.Join(scratch, "main.go")
	return path, os.WriteFile(path, []byte(edited), 0o644)
}
