// Package view writes rollouts for people to read in a terminal.
package view

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Terminal is what the output is laid out for.
type Terminal struct {
	Width int
	Color bool
}

// Color is an ANSI graphics code.
type Color string

// The colors.
const (
	Bold   Color = "1"
	Red    Color = "31"
	Green  Color = "32"
	Yellow Color = "33"
)

// Paint colors text, if the terminal takes color.
func (t Terminal) Paint(color Color, text string) string {
	if !t.Color {
		return text
	}
	return "\x1b[" + string(color) + "m" + text + "\x1b[0m"
}

// unbreakable matches a command, up to the end of its sentence, or else a word.
var unbreakable = regexp.MustCompile(`(?:neaptide|kubectl) [a-z-].*?(?:\.\B|$)|\S+`)

// Wrap breaks text into lines, of which the first begins with first and the others with rest.
// It breaks no word and no command, so that those can be copied.
func (t Terminal) Wrap(first, rest, text string) string {
	var out strings.Builder
	line, empty := first, true
	for _, word := range unbreakable.FindAllString(Clean(text), -1) {
		if !empty && width(line)+1+width(word) > t.Width {
			out.WriteString(line + "\n")
			line, empty = rest, true
		}
		if !empty {
			line += " "
		}
		line, empty = line+word, false
	}
	return out.String() + line + "\n"
}

// Clean keeps a message, which may quote anything, from steering the terminal.
func Clean(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

// Println writes one clean line.
func Println(out io.Writer, format string, args ...any) {
	fmt.Fprintln(out, Clean(fmt.Sprintf(format, args...)))
}

var plainWord = regexp.MustCompile(`^[\w./:@-]+$`)

// Word quotes text for a shell, if it needs that.
func Word(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func width(text string) int { return utf8.RuneCountInString(text) }

func pad(text string, to int) string { return text + strings.Repeat(" ", max(to-width(text), 0)) }
