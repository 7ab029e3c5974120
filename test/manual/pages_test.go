package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// find returns the files that match any of some patterns, each of which must match one.
func find(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		more, err := filepath.Glob(filepath.Join(root, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, more, pattern)
		paths = append(paths, more...)
	}
	return paths
}

func pages(t *testing.T) []string { return find(t, "*.md", "docs/*.md", "docs/*/*.md") }

var (
	fenced      = regexp.MustCompile("(?ms)^( *)```(\\w*)\\n(.*?)^ *```$")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\w -]`)
)

// block is a fenced block of a page.
type block struct{ language, text string }

func blocksOf(t *testing.T, page string) (blocks []block) {
	for _, match := range fenced.FindAllStringSubmatch(read(t, page), -1) {
		indent := regexp.MustCompile("(?m)^" + match[1])
		blocks = append(blocks, block{match[2], indent.ReplaceAllString(match[3], "")})
	}
	return blocks
}

func prose(t *testing.T, page string) string { return fenced.ReplaceAllString(read(t, page), "") }

func anchorsOf(t *testing.T, page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

// Links to other sites are not followed, since tests do not leave the machine.
func TestEveryLinkLeadsSomewhereAndEveryPageIsLinked(t *testing.T) {
	var linked []string
	for _, page := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			if strings.HasPrefix(match[1], "https://") {
				continue
			}
			target := page
			path, anchor, _ := strings.Cut(match[1], "#")
			if path != "" {
				target = filepath.Join(filepath.Dir(page), path)
				linked = append(linked, target)
			}
			_, err := os.Stat(target)
			if assert.NoError(t, err, page) && anchor != "" {
				assert.True(t, slices.Contains(anchorsOf(t, target), anchor), "%s links to %s, which has no such heading", page, match[1])
			}
		}
	}
	for _, page := range find(t, "docs/*.md", "docs/*/*.md") {
		assert.True(t, slices.Contains(linked, page), "nothing links to %s", page)
	}
}

func TestCodeInTheDocsIsThatOfTheExamples(t *testing.T) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	examples := map[string]string{
		"go":         words(read(t, root+"/examples/workers/go/main.go")),
		"typescript": words(read(t, root+"/examples/workers/typescript/worker.ts")),
	}
	for _, page := range []string{"tutorial.md", "workers.md"} {
		for _, b := range blocksOf(t, root+"/docs/"+page) {
			if example, ok := examples[b.language]; ok {
				assert.Contains(t, example, words(b.text), page)
			}
		}
	}
}
