package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const clock = "15:04:05.000"

func (f *fleet) saveJobs(jobs []job) error {
	lines := []string{"submitted,wait_seconds,ended,attempt,build,pod"}
	for _, j := range jobs {
		lines = append(lines, fmt.Sprintf("%s,%.3f,%s,%d,%s,%s", j.submitted.Format(clock), j.wait().Seconds(), j.ended.Format(clock), j.Attempt, j.BuildID, j.Pod))
	}
	return saveLines(filepath.Join(f.dir, "jobs", f.namespace(), f.name+jobs[0].submitted.Format("-150405.csv")), lines)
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
