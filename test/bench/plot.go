package main

import (
	"fmt"
	"slices"
	"time"
)

// plot draws the load, and under it each contender's pods and waits, on one time axis.
type plot struct {
	load     load
	from, to time.Time
	traces   []trace
}

// trace is what one contender did.
type trace struct {
	name  string
	sizes history
	jobs  []job
}

const needColour = "#d9d9d9"

// colours can be told apart with any common colour blindness.
var colours = map[string]string{"neaptide": "#0072b2", "keda-tuned": "#d55e00", "keda-shipped": "#e6ab02", "keda-counting": "#cc79a7"}

func (p plot) svg() string {
	c, seconds := &canvas{}, p.seconds(p.to)
	peakLoad := slices.Max(each(p.load.stages, func(s stage) float64 { return s.jobsPerSecond }))
	longestWait := slices.Max(each(p.traces, func(t trace) float64 { return slices.Max(waitSeconds(t.jobs)) }))

	loads := c.panel(fmt.Sprintf("Load: jobs a second, of %.0f s each", p.load.jobDuration.Seconds()), 70, seconds, peakLoad)
	loads.area(p.stageSteps(func(s stage) float64 { return s.jobsPerSecond }), needColour)
	pods := c.panel("Pods", 180, seconds, maxPods+1)
	pods.area(p.stageSteps(p.load.podsFor), needColour)
	waits := c.panel("Wait of each job in seconds, by the time of its submission", 180, seconds, longestWait)
	// The first trace is drawn last, and so on top.
	for _, t := range slices.Backward(p.traces) {
		pods.line(p.podSteps(t), colours[t.name])
		waits.line(each(t.jobs, func(j job) point { return point{p.seconds(j.submitted), j.wait().Seconds()} }), colours[t.name])
	}
	waits.timeAxis()
	for i, t := range p.traces {
		c.legend(i, t.name, colours[t.name])
	}
	c.legend(len(p.traces), "load, and its need", needColour)
	return c.svg("Load, pods and waits under a square wave")
}

func (p plot) seconds(t time.Time) float64 { return t.Sub(p.from).Seconds() }

func (p plot) stageSteps(level func(stage) float64) []point {
	var points []point
	var x float64
	for _, s := range p.load.stages[1:] {
		points = append(points, point{x, level(s)}, point{x + s.length.Seconds(), level(s)})
		x += s.length.Seconds()
	}
	return points
}

func (p plot) podSteps(t trace) []point {
	var points []point
	end := p.to
	for _, s := range slices.Backward(t.sizes.between(p.from, p.to)) {
		points = append(points, point{p.seconds(end), float64(s.pods)}, point{p.seconds(s.at), float64(s.pods)})
		end = s.at
	}
	return points
}
