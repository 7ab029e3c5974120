package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// style is the parameter of an ANSI colour sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

const (
	progressInterval = 10 * time.Second
	// textWidth keeps a timeline entry, with its time and label, within 100 columns.
	textWidth = 80
)

// screen only ever appends lines, so a log file reads the same as a terminal.
type screen struct {
	out    io.Writer
	colour bool
}

func newScreen(out *os.File) *screen {
	info, err := out.Stat()
	terminal := err == nil && info.Mode()&os.ModeCharDevice != 0
	return &screen{out: out, colour: terminal && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func (s *screen) paint(look style, text string) string {
	if !s.colour || look == plain {
		return text
	}
	return "\x1b[" + string(look) + "m" + text + "\x1b[0m"
}

func (s *screen) say(lines ...string) { _, _ = fmt.Fprintln(s.out, strings.Join(lines, "\n")) }

func (s *screen) heading(text string) { s.say("", s.paint(bold, text)) }

// entry prints one item of the timeline.
func (s *screen) entry(at time.Duration, look style, label, text string) {
	seconds := int(at.Seconds())
	margin := s.paint(dim, fmt.Sprintf("%3d:%02d", seconds/60, seconds%60)) + "  " + s.paint(look, fmt.Sprintf("%-8s", label))
	for _, line := range wrap(text, textWidth) {
		s.say(margin + "  " + s.paint(look, line))
		margin = strings.Repeat(" ", 16)
	}
}

// progress runs work, and shows signs of life while it takes long.
func (s *screen) progress(name string, work func() error) error {
	s.say(name + " ...")
	start, done := time.Now(), make(chan error, 1)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(progressInterval):
			s.say(s.paint(dim, fmt.Sprintf("  still at it after %v", time.Since(start).Round(time.Second))))
		}
	}
}

func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
