package programs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// trim is a set of changes to a copy of a module. Paths are relative to its root.
type trim struct {
	remove []string // Globs of files. Each must match one.
	keep   []string // Files that stay although a glob matches them.
	// standIns, by package folder, let the rest compile without the removed files.
	standIns map[string]standIn
	edits    map[string]edit
}

// standIn is Go source, which may use the error errLeftOut.
type standIn struct {
	// constructor follows the name of each "New" function that the package has lost.
	// Empty means that nothing calls them any more.
	constructor  string
	declarations string
}

// edit replaces text that a file holds exactly once.
type edit struct{ old, new string }

func (t trim) apply(root string) error {
	lost, err := t.removeFiles(root)
	if err != nil {
		return err
	}
	for folder, standIn := range t.standIns {
		source := standIn.source(path.Base(folder), lost[folder])
		if err := os.WriteFile(filepath.Join(root, folder, "left_out.go"), []byte(source), 0o644); err != nil {
			return err
		}
	}
	for file, edit := range t.edits {
		if err := edit.apply(filepath.Join(root, file)); err != nil {
			return fmt.Errorf("edit %s: %w", file, err)
		}
	}
	return nil
}

var constructorName = regexp.MustCompile(`(?m)^func (New\w+)\(`)

// removeFiles returns the names of the constructors that each package folder has lost.
func (t trim) removeFiles(root string) (map[string][]string, error) {
	lost := map[string][]string{}
	for _, glob := range t.remove {
		files, err := fs.Glob(os.DirFS(root), glob)
		if err != nil || len(files) == 0 {
			return nil, fmt.Errorf("no file matches %q", glob)
		}
		for _, file := range files {
			if slices.Contains(t.keep, file) {
				continue
			}
			source, err := os.ReadFile(filepath.Join(root, file))
			if err != nil {
				return nil, err
			}
			for _, match := range constructorName.FindAllSubmatch(source, -1) {
				lost[path.Dir(file)] = append(lost[path.Dir(file)], string(match[1]))
			}
			if err := os.Remove(filepath.Join(root, file)); err != nil {
				return nil, err
			}
		}
	}
	return lost, nil
}

func (s standIn) source(packageName string, constructors []string) string {
	lines := []string{
		"package " + packageName,
		`import "errors"`,
		s.declarations,
		`var errLeftOut = errors.New("this was left out of the local cluster's build")`,
	}
	for _, name := range constructors {
		if s.constructor != "" {
			lines = append(lines, "func "+name+s.constructor)
		}
	}
	return strings.Join(lines, "\n\n") + "\n"
}

func (e edit) apply(file string) error {
	source, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if count := strings.Count(string(source), e.old); count != 1 {
		return fmt.Errorf("found %q %d times, want once", e.old, count)
	}
	return os.WriteFile(file, []byte(strings.Replace(string(source), e.old, e.new, 1)), 0o644)
}
