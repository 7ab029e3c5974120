package convert

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

func TestAFilePastTheLimitIsRefused(t *testing.T) {
	doubling := "a0: &a0 [x, x]\n"
	for i := 1; i < 60; i++ {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	repeated := "text: &t " + strings.Repeat("x", 100<<10) + "\nlist: [" + strings.Repeat("*t, ", 20) + "]\n"
	for name, text := range map[string]string{
		"a long file":                   "# " + strings.Repeat("x", maxFileBytes),
		"many aliases of a long text":   "text: &t " + strings.Repeat("x", 250<<10) + "\nlist: [" + strings.Repeat("*t, ", 60_000) + "]",
		"many values in JSON":           "[" + strings.Repeat("1,", 300_000) + "1]",
		"aliases of aliases":            doubling,
		"an alias of itself":            "a: &a [*a]",
		"documents that fit one by one": strings.Repeat("---\n"+repeated, 3),
	} {
		_, err := Read("input", strings.NewReader(text))
		assert.ErrorIs(t, err, errTooLarge, name)
	}
	_, err := Read("input", strings.NewReader(repeated))
	assert.NoError(t, err)
}

func TestAnObjectThatPassesThroughKeepsItsValuesAndComments(t *testing.T) {
	const text = `# About it.
kind: Thing
base: &base {flag: yes, quoted: "no", mode: 0644, day: 2026-01-02}
merged:
  <<: *base
  more: 1e3 # Beside it.
folded: >
  one
    indented
  two

  three
script: |
  echo
  ---
`
	result, err := convert(text, Options{})
	require.NoError(t, err)
	out, err := result.YAML()
	require.NoError(t, err)
	want, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(jsonOf(out)))
	assert.JSONEq(t, string(want), string(result.Others[0].JSON))
	for _, line := range []string{"# About it.\n", "# Beside it.\n", "\n  <<: *base\n"} {
		assert.Contains(t, string(out), line)
	}

	// The encoder would write this null as an empty text.
	result, err = convert("{kind: Thing, empty: }", Options{})
	require.NoError(t, err)
	out, err = result.YAML()
	require.NoError(t, err)
	assert.JSONEq(t, `{"kind": "Thing", "empty": null}`, string(jsonOf(out)))
}
