package main

import "time"

// stage is a time of constant load, with its jobs evenly spaced.
type stage struct {
	length        time.Duration
	jobsPerSecond float64
}

// load is a series of stages. The first is a lead-in, which is not measured:
// it lets each contender grow from its one first pod.
type load struct {
	jobDuration time.Duration
	stages      []stage
}

func (l load) leadIn() time.Duration { return l.stages[0].length }

func (l load) length() time.Duration {
	var total time.Duration
	for _, s := range l.stages {
		total += s.length
	}
	return total
}

// offsets returns when each job arrives.
func (l load) offsets() []time.Duration {
	var offsets []time.Duration
	var begin time.Duration
	for _, s := range l.stages {
		for at := time.Duration(0); at < s.length; at += time.Duration(float64(time.Second) / s.jobsPerSecond) {
			offsets = append(offsets, begin+at)
		}
		begin += s.length
	}
	return offsets
}

// measured drops the lead-in from jobs, which are in the order of offsets.
func (l load) measured(jobs []job) []job {
	return jobs[len(load{stages: l.stages[:1]}.offsets()):]
}

// podsFor returns the pods that a stage keeps full: 2 jobs a second of 8 s, at 2 slots a pod, need 8.
func (l load) podsFor(s stage) float64 {
	return s.jobsPerSecond * l.jobDuration.Seconds() / slotsPerPod
}

// neededPodSeconds is the work after the lead-in, divided by the slots of a pod.
func (l load) neededPodSeconds() float64 {
	var total float64
	for _, s := range l.stages[1:] {
		total += l.podsFor(s) * s.length.Seconds()
	}
	return total
}
