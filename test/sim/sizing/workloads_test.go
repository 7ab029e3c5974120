package sizing

import (
	"math/rand/v2"
	"time"
)

// workload is some stages of load, of which those in the lead-in are not measured.
type workload struct {
	name           string
	slots          int
	leadIn, length time.Duration
	jobs           func(*rand.Rand) []*job
}

// stage is a time in which jobs come at a rate, or all at its start if it has no length.
type stage struct {
	seconds, rate float64
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// staged draws jobs that take from shortest to longest seconds. They come evenly, or else at random.
func staged(name string, slots int, leadIn, shortest, longest float64, even bool, stages ...stage) workload {
	w := workload{name: name, slots: slots, leadIn: seconds(leadIn)}
	for _, s := range stages {
		w.length += seconds(s.seconds)
	}
	w.jobs = func(random *rand.Rand) (jobs []*job) {
		add := func(at float64) {
			jobs = append(jobs, &job{at: seconds(at), duration: seconds(shortest + random.Float64()*(longest-shortest))})
		}
		var start float64
		for _, s := range stages {
			for n := 0.0; s.seconds == 0 && n < s.rate; n++ {
				add(start)
			}
			for at := start; at < start+s.seconds && s.rate > 0; {
				if add(at); even {
					at += 1 / s.rate
				} else {
					at += random.ExpFloat64() / s.rate
				}
			}
			start += s.seconds
		}
		return jobs
	}
	return w
}

var (
	squareWave = staged("square wave", 2, 60, 8, 8, true, stage{120, 1}, stage{80, 2}, stage{80, 0.5}, stage{80, 2}, stage{80, 0.5})
	randomJobs = staged("random jobs", 2, 60, 10, 40, false, stage{660, 0.64})
	falling    = staged("falling load", 2, 0, 10, 25, true, stage{90, 1}, stage{150, 0.5}, stage{240, 0.2})
	bursty     = staged("bursts", 2, 0, 10, 40, false,
		stage{40, 1}, stage{100, 0.05}, stage{30, 1.2}, stage{60, 0.3}, stage{120, 0.05}, stage{50, 0.8}, stage{200, 0.1})
	manySlots = staged("100 slots a pod", 100, 0, 10, 25, true, stage{0, 40}, stage{300, 2})
)
