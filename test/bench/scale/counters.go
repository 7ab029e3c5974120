package main

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"
)

// counters are Neaptide's own metrics at one moment.
type counters struct {
	at                                              time.Time
	deploymentReads, queueReads, visibility, writes float64
	cpuSeconds, residentBytes                       float64
}

func (b *bench) counters(ctx context.Context) (counters, error) {
	m, err := b.neaptide.Metrics(ctx)
	return counters{
		at: time.Now(), deploymentReads: m.TemporalCalls("deployment-read"), queueReads: m.TemporalCalls("queue-read"),
		visibility: m.TemporalCalls("visibility"), writes: m.Writes(),
		cpuSeconds: m.Sum("process_cpu_seconds_total", ""), residentBytes: m.Sum("process_resident_memory_bytes", ""),
	}, err
}

// printPeakMemory prints nothing where there is no /proc.
func (b *bench) printPeakMemory() error {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", b.neaptide.PID()))
	match := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
	if match == nil {
		return nil
	}
	kibibytes, err := strconv.Atoi(string(match[1]))
	fmt.Printf("Peak resident memory: %d MiB\n", kibibytes>>10)
	return err
}
