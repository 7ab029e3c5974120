package main

import (
	"math/rand/v2"
	"time"
)

// arrival is a job of a load: when it comes, and how long it holds a slot.
type arrival struct{ at, duration time.Duration }

// load is the jobs that each contender gets, in the order of their arrival.
type load struct {
	arrivals []arrival
	// leadIn is the part of length that is not measured: it lets each contender grow from its first pod.
	leadIn, length time.Duration
}

// stage is a time of constant load.
type stage struct {
	length        time.Duration
	jobsPerSecond float64
}

// pattern describes a load. Its jobs come evenly, or else at random.
type pattern struct {
	leadIn            time.Duration
	stages            []stage
	shortest, longest time.Duration
	atRandom          bool
}

// load draws from a fixed seed, so every run has the same jobs.
func (p pattern) load(o options) load {
	random := rand.New(rand.NewPCG(1, 1))
	l := load{leadIn: o.span(p.leadIn)}
	for _, s := range p.stages {
		at := l.length
		for l.length += o.span(s.length); at < l.length; {
			l.arrivals = append(l.arrivals, arrival{at, p.shortest + time.Duration(random.Float64()*float64(p.longest-p.shortest))})
			gap := float64(time.Second) / s.jobsPerSecond
			if p.atRandom {
				gap *= random.ExpFloat64()
			}
			at += time.Duration(gap)
		}
	}
	return l
}

// measured drops the lead-in from jobs, which are in the order of the arrivals.
func (l load) measured(jobs []job) []job {
	for i, a := range l.arrivals {
		if a.at >= l.leadIn {
			return jobs[i:]
		}
	}
	return nil
}

// need returns the pod-seconds that the jobs would fill between two offsets, if
// none had to wait: 2 jobs a second of 8 s, at 2 slots a pod, fill 8 each second.
func (l load) need(from, to time.Duration) float64 {
	var work time.Duration
	for _, a := range l.arrivals {
		work += max(0, min(to, a.at+a.duration)-max(from, a.at))
	}
	return work.Seconds() / slotsPerPod
}
