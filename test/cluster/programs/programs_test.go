package programs

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func newTestFinder(t *testing.T) *Finder {
	t.Helper()
	return &Finder{cache: t.TempDir(), progress: io.Discard}
}

// fakeTools makes PATH hold only the given shell scripts.
func fakeTools(t *testing.T, scripts map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script), 0o755))
	}
	t.Setenv("PATH", dir)
	return dir
}

// fakeGo creates the file that follows -o.
const fakeGo = `while [ "$1" != -o ]; do shift; done; : > "$2"`

func TestSourcesAreTriedInOrder(t *testing.T) {
	const usable, old = "echo etcd Version: 3.6.1", "echo etcd Version: 3.3.9"
	for name, test := range map[string]struct {
		tools    map[string]string
		goOnly   bool
		fromPath bool
	}{
		"usable on PATH":   {tools: map[string]string{"etcd": usable}, fromPath: true},
		"too old on PATH":  {tools: map[string]string{"etcd": old, "go": fakeGo}},
		"micromamba fails": {tools: map[string]string{"micromamba": "exit 1", "go": fakeGo}},
		"Go is forced":     {tools: map[string]string{"etcd": usable, "go": fakeGo}, goOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			finder := newTestFinder(t)
			finder.goOnly = test.goOnly
			want := fakeTools(t, test.tools)
			if !test.fromPath {
				want = filepath.Join(finder.cache, "go")
			}
			path, err := finder.Path(t.Context(), Etcd)
			require.NoError(t, err)
			require.Contains(t, path, want)
			require.FileExists(t, path)
		})
	}
}

func TestRivalsFillAnEntryOnce(t *testing.T) {
	finder := newTestFinder(t)
	var fills atomic.Int32
	e := entry{dir: filepath.Join(finder.cache, "tool"), fill: func(_ context.Context, dir string, _ io.Writer) error {
		fills.Add(1)
		return os.Mkdir(dir, 0o755)
	}}
	var rivals errgroup.Group
	for range 8 {
		rivals.Go(func() error {
			_, err := finder.ensure(t.Context(), e)
			return err
		})
	}
	require.NoError(t, rivals.Wait())
	require.EqualValues(t, 1, fills.Load())
}

func TestFailedFillIsNotCached(t *testing.T) {
	finder := newTestFinder(t)
	e := entry{dir: filepath.Join(finder.cache, "tool"), fill: func(_ context.Context, dir string, output io.Writer) error {
		_, _ = io.WriteString(output, "disk full")
		return errors.Join(os.Mkdir(dir, 0o755), errors.New("exit status 1"))
	}}
	_, err := finder.ensure(t.Context(), e)
	require.ErrorContains(t, err, "disk full")
	require.False(t, e.cached())
}

func TestEachTemporalVersionHasItsOwnPin(t *testing.T) {
	finder, dirs := newTestFinder(t), map[string]bool{}
	for _, version := range []string{"1.29", "1.31", "1.32"} {
		program, err := Temporal(version)
		require.NoError(t, err)
		build, err := program.recipe(finder, program.name)
		require.NoError(t, err)
		dirs[build.dir] = true
	}
	require.Len(t, dirs, 3)

	_, err := Temporal("1.30")
	require.ErrorContains(t, err, "want 1.29")
}

func TestEachKEDAVersionHasItsOwnPin(t *testing.T) {
	t.Setenv("NEAPTIDE_CACHE", t.TempDir())
	dirs := map[string]bool{}
	for _, version := range []string{"2.18", "2.21"} {
		t.Setenv("NEAPTIDE_KEDA", version)
		finder, err := NewFinder(io.Discard)
		require.NoError(t, err)
		build, err := KEDAOperator.recipe(finder, KEDAOperator.name)
		require.NoError(t, err)
		dirs[build.dir] = true

		module, err := findModule("keda", finder.keda.modfile)
		require.NoError(t, err)
		requirements, err := os.ReadFile(filepath.Join(module.dir, module.modfile))
		require.NoError(t, err)
		require.Contains(t, string(requirements), kedaModule+" v"+version+".")
	}
	require.Len(t, dirs, 2)

	t.Setenv("NEAPTIDE_KEDA", "2.17")
	_, err := NewFinder(io.Discard)
	require.ErrorContains(t, err, "want 2.18")
}
