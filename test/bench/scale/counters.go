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

// usage is what Neaptide used in some time. Calls and processor time are for each second.
type usage struct {
	deploymentReads, queueReads, visibility, writes float64
	cpu, residentBytes                              float64
}

func (u usage) String() string {
	return fmt.Sprintf("%.1f deployment reads, %.0f queue reads and %.1f visibility calls a second; %.0f writes; %.0f%% of a CPU; %.0f MiB resident",
		u.deploymentReads, u.queueReads, u.visibility, u.writes, 100*u.cpu, u.residentBytes/(1<<20))
}

func (b *bench) during(ctx context.Context, phase func(context.Context) error) (usage, error) {
	before, err := b.counters(ctx)
	if err != nil {
		return usage{}, err
	}
	if err := phase(ctx); err != nil {
		return usage{}, err
	}
	after, err := b.counters(ctx)
	seconds := after.at.Sub(before.at).Seconds()
	return usage{
		deploymentReads: (after.deploymentReads - before.deploymentReads) / seconds, queueReads: (after.queueReads - before.queueReads) / seconds,
		visibility: (after.visibility - before.visibility) / seconds, writes: after.writes - before.writes,
		cpu: (after.cpuSeconds - before.cpuSeconds) / seconds, residentBytes: after.residentBytes,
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
