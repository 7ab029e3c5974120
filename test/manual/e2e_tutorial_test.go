//go:build e2e

package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The tutorial's sh blocks are run in order. A text block after one is what it must print: those
// lines in that order, in which ... stands for anything. A command may fail only if that text has its error.
func TestTutorial(t *testing.T) {
	t.Parallel()
	term := terminal{t, local.exports()}
	blocks := blocksOf(t, root+"/docs/tutorial.md")
	require.Equal(t, []block{{"sh", "make tutorial\n"}, {"sh", "source " + envFile + "\n"}}, blocks[:2], "these two have made the site and the terminal")
	for i := 2; i < len(blocks); i++ {
		if blocks[i].language != "sh" {
			continue
		}
		var want string
		if i+1 < len(blocks) && blocks[i+1].language == "text" {
			want = blocks[i+1].text
		}
		output, err := term.try(blocks[i].text, "")
		t.Logf("\n%s\n%s", blocks[i].text, output)
		require.Equal(t, strings.Contains(want, "Error:"), err != nil, "it ended with: %v", err)
		require.Regexp(t, outline(want), strings.Join(strings.Fields(output), " "))
	}
}

func outline(lines string) string {
	var patterns []string
	for line := range strings.Lines(lines) {
		patterns = append(patterns, regexp.QuoteMeta(strings.Join(strings.Fields(line), " ")))
	}
	return regexp.MustCompile(` ?(\\\.){3} ?`).ReplaceAllString(strings.Join(patterns, ".*"), ".*")
}
