package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// machine records how busy the whole machine is, where there is a /proc to say so.
type machine struct {
	mu       sync.Mutex // Guards readings.
	readings []reading
}

type reading struct {
	at time.Time
	// busy and total count CPU ticks since boot.
	busy, total float64
	loadAverage float64
}

func watchMachine(ctx context.Context) *machine {
	m := &machine{}
	go wait.Until(func() {
		if r, err := readMachine(); err == nil {
			m.mu.Lock()
			defer m.mu.Unlock()
			m.readings = append(m.readings, r)
		}
	}, 5*time.Second, ctx.Done())
	return m
}

func readMachine() (reading, error) {
	var user, nice, system, idle, ioWait, irq, softIRQ, steal float64
	if err := scanFile("/proc/stat", new(string), &user, &nice, &system, &idle, &ioWait, &irq, &softIRQ, &steal); err != nil {
		return reading{}, err
	}
	r := reading{at: time.Now(), busy: user + nice + system + irq + softIRQ + steal}
	r.total = r.busy + idle + ioWait
	err := scanFile("/proc/loadavg", &r.loadAverage)
	return r, err
}

func scanFile(path string, fields ...any) error {
	content, err := os.ReadFile(path)
	if err == nil {
		_, err = fmt.Sscan(string(content), fields...)
	}
	return err
}

// summary returns the mean and the peak of CPU use, and the peak load average.
func (m *machine) summary(from, to time.Time) []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	var percents, loads []float64
	for i := 1; i < len(m.readings); i++ {
		if before, r := m.readings[i-1], m.readings[i]; r.at.After(from) && before.at.Before(to) {
			percents = append(percents, 100*(r.busy-before.busy)/(r.total-before.total))
			loads = append(loads, r.loadAverage)
		}
	}
	if len(percents) == 0 {
		return []string{"unknown", "unknown", "unknown"}
	}
	return []string{fmt.Sprintf("%.0f%%", mean(percents)), fmt.Sprintf("%.0f%%", slices.Max(percents)), fmt.Sprintf("%.1f", slices.Max(loads))}
}
