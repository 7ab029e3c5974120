package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const clock = "15:04:05.000"

// saveJobs leaves the end of an unfinished job empty, and the wait of one that never started.
func (f *fleet) saveJobs(start time.Time, jobs []job) error {
	lines := []string{"submitted,duration_seconds,wait_seconds,ended,attempt,build,pod"}
	for _, j := range jobs {
		var wait, ended string
		if !j.Started.IsZero() {
			wait = fmt.Sprintf("%.3f", j.wait().Seconds())
		}
		if !j.unfinished() {
			ended = j.ended.Format(clock)
		}
		if !j.submitted.IsZero() {
			lines = append(lines, fmt.Sprintf("%s,%.3f,%s,%s,%d,%s,%s", j.submitted.Format(clock), j.duration.Seconds(), wait, ended, j.Attempt, j.BuildID, j.Pod))
		}
	}
	return saveLines(filepath.Join(f.Dir, "jobs", f.namespace(), f.name+start.Format("-150405.csv")), lines)
}

func (b *bench) savePods() error {
	lines := []string{"fleet,time,replicas,pods"}
	for _, fleet := range b.census.fleets() {
		for _, s := range b.census.history(fleet) {
			lines = append(lines, fmt.Sprintf("%s,%s,%d,%d", fleet, s.at.Format(clock), s.replicas, s.pods))
		}
	}
	return saveLines(filepath.Join(b.Dir, "pods.csv"), lines)
}

func saveLines(path string, lines []string) error {
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644)
	}
	if err != nil {
		return fmt.Errorf("save raw data: %w", err)
	}
	return nil
}
