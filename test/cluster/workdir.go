package cluster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// workDir holds the files of one cluster or Temporal server.
type workDir struct {
	logs string
	data string // Of no use once the servers have stopped.
	temp string // The folder above both, if it is ours to remove.
}

// newWorkDir prepares dir, or a temporary folder if dir is empty. Each call gets
// a data folder of its own, so it never finds an earlier run's state.
func newWorkDir(dir, name string) (w workDir, err error) {
	if dir == "" {
		if dir, err = os.MkdirTemp("", "neaptide-"); err != nil {
			return workDir{}, fmt.Errorf("create temporary folder: %w", err)
		}
		w.temp = dir
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return workDir{}, fmt.Errorf("resolve folder: %w", err)
	}
	w.logs = filepath.Join(dir, "logs")
	if err = os.MkdirAll(w.logs, 0o755); err == nil {
		w.data, err = os.MkdirTemp(dir, name+"-")
	}
	if err != nil {
		return workDir{}, errors.Join(fmt.Errorf("prepare folder %q: %w", dir, err), os.RemoveAll(w.temp))
	}
	return w, nil
}

func (w workDir) log(name string) string { return filepath.Join(w.logs, name+".log") }

func (w workDir) file(name string) string { return filepath.Join(w.data, name) }

// clean leaves only the logs, and those only in a folder that the caller named.
func (w workDir) clean() {
	_ = os.RemoveAll(w.data)
	_ = os.RemoveAll(w.temp)
}
