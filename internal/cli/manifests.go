package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/neaptide-dev/neaptide/internal/cli/convert"
)

// readManifests reads files and folders. No path, or -, means standard input.
func readManifests(stdin io.Reader, paths []string) (documents []convert.Document, err error) {
	if file, ok := stdin.(*os.File); len(paths) == 0 && ok && term.IsTerminal(int(file.Fd())) {
		return nil, errors.New("there is nothing to read\nName some files, or pipe the manifests in")
	} else if len(paths) == 0 {
		paths = []string{"-"}
	}
	add := func(name string, r io.Reader) error {
		more, err := convert.Read(name, r)
		documents = append(documents, more...)
		return err
	}
	for _, path := range paths {
		if path == "-" {
			err = add("standard input", stdin)
		} else {
			err = eachManifest(path, add)
		}
		if _, isPath := errors.AsType[*fs.PathError](err); isPath {
			return nil, fmt.Errorf("%w\nCheck the path", err)
		} else if err != nil {
			return nil, err
		}
	}
	return documents, nil
}

// eachManifest visits a file, or the manifests in a folder and those below it.
func eachManifest(root string, visit func(name string, r io.Reader) error) error {
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += string(filepath.Separator) // Follow it if it is a link.
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || (path != root && !slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))) {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return visit(path, file)
	})
}
