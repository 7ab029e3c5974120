package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// plot draws each contender's pods and waits under one load, on one time axis.
type plot struct {
	title string
	// names and runs are in the same order.
	names []string
	runs  []loadRun
}

const needColour = "#d9d9d9"

// colours can be told apart with any common colour blindness.
var colours = map[string]string{
	onDefaults: "#0072b2", withPacking: "#56b4e9", withSidecar: "#009e73", tunedKEDA: "#d55e00", "keda-shipped": "#e6ab02", "keda-counting": "#cc79a7",
}

func (b *bench) savePlot(w following, runs byContender[[]loadRun]) error {
	p := plot{title: w.title}
	for _, c := range b.contenders {
		for _, run := range runs[c.String()] {
			p.names, p.runs = append(p.names, c.String()), append(p.runs, run)
		}
	}
	if len(p.runs) == 0 {
		return nil
	}
	path := filepath.Join(b.Dir, w.name+".svg")
	if w.name == "square" && b.plot != "" {
		path = b.plot
	}
	if err := os.WriteFile(path, []byte(p.svg()), 0o644); err != nil {
		return fmt.Errorf("write plot: %w", err)
	}
	return nil
}

func (p plot) svg() string {
	c, l := &canvas{}, p.runs[0].load
	seconds, need := (l.length - l.leadIn).Seconds(), needSteps(l)
	longestWait := slices.Max(each(p.runs, func(r loadRun) float64 { return slices.Max(r.waits()) }))

	highest := need
	for _, r := range p.runs {
		highest = slices.Concat(highest, podSteps(r))
	}

	pods := c.panel("Pods", 220, seconds, slices.Max(each(highest, func(at point) float64 { return at.y })))
	pods.area(need, needColour)
	waits := c.panel("Wait of each job in seconds, by the time of its submission", 180, seconds, max(longestWait, 1))
	// The first run is drawn last, and so on top.
	for i, r := range slices.Backward(p.runs) {
		pods.line(podSteps(r), colours[p.names[i]])
		waits.line(each(r.jobs, func(j job) point { return point{r.secondsAt(j.submitted), j.wait().Seconds()} }), colours[p.names[i]])
	}
	waits.timeAxis()
	for i, name := range p.names {
		c.legend(i, name, colours[name])
	}
	c.legend(len(p.names), "need", needColour)
	return c.svg(p.title + ": pods and waits")
}

func (r loadRun) secondsAt(t time.Time) float64 { return (t.Sub(r.start) - r.leadIn).Seconds() }

func needSteps(l load) (points []point) {
	for at := l.leadIn; at < l.length; at += time.Second {
		points = append(points, point{(at - l.leadIn).Seconds(), l.need(at, at+time.Second)})
	}
	return points
}

func podSteps(r loadRun) (points []point) {
	end := r.start.Add(r.length)
	for _, s := range slices.Backward(r.sizes.between(r.start.Add(r.leadIn), end)) {
		points = append(points, point{r.secondsAt(end), float64(s.pods)}, point{r.secondsAt(s.at), float64(s.pods)})
		end = s.at
	}
	return points
}
