package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/neaptide-dev/neaptide/test/cluster/programs"
)

// report prints the results, and keeps a copy with the raw data.
func (b *bench) report(out io.Writer, outcomes []outcome) error {
	var rows []row
	var failures string
	loads := [][]string{{"During", "CPU in use, mean", "Busiest 5 s", "Highest load average"}}
	for i, o := range outcomes {
		if o.err != nil {
			failures += fmt.Sprintf("INCOMPLETE: the figures of %s leave out the fleets that failed.\n", b.workloads[i])
		}
		if len(o.rows) > 0 {
			rows = append(rows, o.rows...)
			loads = append(loads, append([]string{b.workloads[i].name}, b.machine.summary(o.from, o.to)...))
		}
	}
	text := strings.Join([]string{b.conditions(), markdown(resultTable(b.contenders, rows)), markdown(loads), failures}, "\n")
	_, _ = fmt.Fprintf(out, "\n%s\nLogs and raw data are in %s\n", text, b.Dir)
	if err := os.WriteFile(filepath.Join(b.Dir, "results.md"), []byte(text), 0o644); err != nil {
		return fmt.Errorf("write results: %w", err)
	}
	return nil
}

func (b *bench) conditions() string {
	timings := "Temporal, the HPA and worker heartbeats are on their default timings."
	if b.quick {
		timings = "The timings were cut short by -quick, so THESE FIGURES MEAN NOTHING."
	}
	return fmt.Sprintf("%s/%s, %d CPUs, Temporal %s. %s In brackets is the ratio to %s.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU(), programs.TemporalVersion(), timings, tunedKEDA)
}
