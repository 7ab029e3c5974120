package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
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
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+b.neaptide.HTTP+"/metrics", http.NoBody)
	if err != nil {
		return counters{}, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return counters{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	sum := func(series string) (total float64) {
		for _, match := range regexp.MustCompile(`(?m)^`+series+`.* (\S+)$`).FindAllSubmatch(text, -1) {
			value, _ := strconv.ParseFloat(string(match[1]), 64)
			total += value
		}
		return total
	}
	calls := func(class string) float64 {
		series := `neaptide_temporal_calls_total\{class="` + class + `"`
		return sum(series) - sum(series+`.*"CallBudgetSpent"`)
	}
	return counters{
		at: time.Now(), deploymentReads: calls("deployment-read"), queueReads: calls("queue-read"), visibility: calls("visibility"),
		writes:     calls("write") + sum(`rest_client_requests_total\{.*method="(?:POST|PUT|PATCH|DELETE)"`),
		cpuSeconds: sum("process_cpu_seconds_total"), residentBytes: sum("process_resident_memory_bytes"),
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
