package programs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
)

// entry is a folder in the cache. It is either complete or absent, and its name
// holds its pin, so it never goes stale.
type entry struct {
	dir    string
	file   string // What the caller wants, relative to dir.
	action string // For people: "build etcd".
	// fill creates the folder dir, and writes what its tools print to output.
	fill func(ctx context.Context, dir string, output io.Writer) error
}

func (e entry) path() string { return filepath.Join(e.dir, e.file) }

func (e entry) cached() bool {
	_, err := os.Stat(e.path())
	return err == nil
}

// ensure fills the entry unless it is cached, and returns its path.
func (f *Finder) ensure(ctx context.Context, e entry) (string, error) {
	if e.cached() {
		return e.path(), nil
	}
	err := f.withProgress(e.action, func(output io.Writer) error { return e.create(ctx, output) })
	if err != nil {
		return "", err
	}
	return e.path(), nil
}

func (e entry) create(ctx context.Context, output io.Writer) error {
	if err := os.MkdirAll(filepath.Dir(e.dir), 0o755); err != nil {
		return err
	}
	held, err := lock(ctx, e.dir+".lock")
	if err != nil {
		return err
	}
	defer func() { _ = held.Close() }()
	if e.cached() {
		return nil // The lock's last holder did the work.
	}

	// The lock lets the name be fixed, so that a killed run's leftovers go too.
	staging := e.dir + ".partial"
	if err := errors.Join(os.RemoveAll(staging), os.RemoveAll(e.dir)); err != nil {
		return err
	}
	if err := e.fill(ctx, staging, output); err != nil {
		return errors.Join(err, os.RemoveAll(staging))
	}
	return os.Rename(staging, e.dir)
}

// lock waits for an exclusive lock, which lasts until the file is closed or the
// process dies.
func lock(ctx context.Context, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for {
		// A blocking call could not be cancelled.
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if errors.Is(err, syscall.EWOULDBLOCK) {
			select {
			case <-time.After(100 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		return nil, errors.Join(fmt.Errorf("lock %q: %w", path, err), file.Close())
	}
}
