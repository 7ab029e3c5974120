package programs

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"
)

const progressInterval = 15 * time.Second

// withProgress runs work, and meanwhile shows its latest line of output now and
// then. An error carries the last lines.
func (f *Finder) withProgress(action string, work func(output io.Writer) error) error {
	f.report("%s (once; the result is cached)", action)
	start := time.Now()
	elapsed := func() time.Duration { return time.Since(start).Round(time.Second) }

	var output transcript
	done := make(chan error, 1)
	go func() { done <- work(&output) }()
	for {
		select {
		case <-time.After(progressInterval):
			f.report("%s: %v %s", action, elapsed(), output.tail(1))
		case err := <-done:
			if err != nil {
				return fmt.Errorf("%s: %w\n%s", action, err, output.tail(20))
			}
			f.report("%s: done in %v", action, elapsed())
			return nil
		}
	}
}

func (f *Finder) report(format string, args ...any) {
	_, _ = fmt.Fprintf(f.progress, format+"\n", args...)
}

// transcript is a tool's output, readable while the tool writes.
type transcript struct {
	mu   sync.Mutex // Guards text.
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) tail(count int) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(t.text.String()), "\n")
	return strings.Join(lines[max(0, len(lines)-count):], "\n")
}
