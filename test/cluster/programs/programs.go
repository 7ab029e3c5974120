// Package programs finds or builds the programs of the local cluster.
//
// It tries the cache, then PATH, then conda-forge through micromamba, and last a
// build from a Go module pinned under test/tools. So Go alone is enough, and the
// other sources only save time. Only the real node, the tutorial, the TypeScript
// workers and the first release need more. These variables steer it:
//
//	NEAPTIDE_CACHE     the cache folder; by default "neaptide" in the user's cache
//	NEAPTIDE_PROGRAMS  "go" ignores PATH and conda-forge
//	NEAPTIDE_TEMPORAL  the Temporal server: 1.29, 1.31 (the default) or 1.32
//	NEAPTIDE_KEDA      KEDA: 2.18 or 2.21 (the default)
package programs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Finder finds programs. Any number of goroutines and processes may share a cache.
type Finder struct {
	cache    string
	goOnly   bool
	keda     kedaRelease
	progress io.Writer
}

// NewFinder reads its settings from the environment. It reports slow work to
// progress, or to standard error if that is nil.
func NewFinder(progress io.Writer) (*Finder, error) {
	source := os.Getenv("NEAPTIDE_PROGRAMS")
	if source != "" && source != "go" {
		return nil, fmt.Errorf(`NEAPTIDE_PROGRAMS is %q: want "go" or nothing`, source)
	}
	keda, err := selectedKEDA()
	if err != nil {
		return nil, err
	}
	cache, err := cacheDir()
	if err != nil {
		return nil, fmt.Errorf("find cache folder (set NEAPTIDE_CACHE): %w", err)
	}
	if progress == nil {
		progress = os.Stderr
	}
	return &Finder{cache: cache, goOnly: source == "go", keda: keda, progress: progress}, nil
}

// Path returns the program's executable, fetching or building it if need be.
func (f *Finder) Path(ctx context.Context, program Program) (string, error) {
	if program.recipe == nil {
		return f.ensure(ctx, f.condaInstall(program))
	}
	build, err := program.recipe(f, program.name)
	if err != nil {
		return "", err
	}
	prebuilt := !f.goOnly && program.conda.name != ""
	if install := f.condaInstall(program); prebuilt && install.cached() {
		return install.path(), nil
	}
	if prebuilt && !build.cached() {
		if path, ok := f.findPrebuilt(ctx, program); ok {
			return path, nil
		}
	}
	return f.ensure(ctx, build)
}

func (f *Finder) findPrebuilt(ctx context.Context, program Program) (string, bool) {
	if path, err := exec.LookPath(program.name); err == nil && program.usable(ctx, path) {
		return path, true
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", false
	}
	path, err := f.ensure(ctx, f.condaInstall(program))
	if err != nil && ctx.Err() == nil {
		f.report("%v\nFalling back to Go.", err)
	}
	return path, err == nil
}

// usable says whether the executable at path is a version that the cluster can run.
func (p Program) usable(ctx context.Context, path string) bool {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	version, err := exec.CommandContext(ctx, path, strings.Fields(cmp.Or(p.versionCommand, "--version"))...).Output()
	return err == nil && p.versions.Match(version)
}

func cacheDir() (string, error) {
	if dir := os.Getenv("NEAPTIDE_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	return filepath.Join(dir, "neaptide"), err
}

// TemporalVersion returns the server version that NEAPTIDE_TEMPORAL selects.
func TemporalVersion() string {
	return cmp.Or(os.Getenv("NEAPTIDE_TEMPORAL"), defaultTemporal)
}
