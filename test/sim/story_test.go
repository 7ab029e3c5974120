package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

const (
	storyLength = 5 * time.Minute
	storyEvents = 20
)

// story is all the input of one run.
type story struct {
	seed   uint64
	setup  setup
	events []event
	bug    bug
}

type event struct {
	// number is its place in the story as it was drawn.
	number int
	at     time.Duration
	act    *act
	// choice picks among whatever the act can work on, and span says for how long.
	choice int
	span   time.Duration
}

// act is a kind of event.
type act struct {
	name string
	// weight is how often it is drawn.
	weight int
	do     func(*run, event)
}

func isUnversioned(seed uint64) bool { return seed%4 == 3 }

// draw leaves out some kinds of event at random. Rare combinations then come up far more often.
func draw(seed uint64) story {
	random := rand.New(rand.NewPCG(seed, 0))
	s := story{seed: seed, setup: drawSetup(random)}
	acts := slices.Concat(rolloutActs, sharedActs)
	if isUnversioned(seed) {
		s.setup, acts = drawHandWritten(random), slices.Concat(handWrittenActs, sharedActs)
	}
	var urn []*act
	for i := range acts {
		if acts[i].weight >= 8 || random.IntN(2) == 0 {
			urn = append(urn, slices.Repeat([]*act{&acts[i]}, acts[i].weight)...)
		}
	}
	var at time.Duration
	for range storyEvents {
		// Half of the events follow hard on another, which is when a fault hurts.
		if at += time.Duration(random.IntN(12)) * time.Second; random.IntN(2) == 0 {
			at = time.Duration(random.Int64N(int64(storyLength))).Truncate(time.Second)
		}
		s.events = append(s.events, event{at: at, act: pick(random, urn...), choice: random.IntN(60), span: pick[time.Duration](random, 3, 12, 40, 150) * time.Second})
	}
	slices.SortStableFunc(s.events, func(a, b event) int { return cmp.Compare(a.at, b.at) })
	for i := range s.events {
		s.events[i].number = i
	}
	return s
}

// only keeps the events of the given numbers.
func (s story) only(keep func(number int) bool) story {
	s.events = slices.DeleteFunc(slices.Clone(s.events), func(e event) bool { return !keep(e.number) })
	return s
}

// shrink drops every event without which the story still fails.
func (s story) shrink(fails func(story) bool) story {
	for shrunk := true; shrunk; {
		shrunk = false
		for _, e := range slices.Backward(s.events) {
			if shorter := s.only(func(number int) bool { return number != e.number }); fails(shorter) {
				s, shrunk = shorter, true
			}
		}
	}
	return s
}

func (s story) String() string {
	var text strings.Builder
	numbers := []string{}
	fmt.Fprintf(&text, "%+v\n", s.setup)
	for _, e := range s.events {
		fmt.Fprintf(&text, "%8s  %s (choice %d, span %s)\n", e.at, e.act.name, e.choice, e.span)
		numbers = append(numbers, fmt.Sprint(e.number))
	}
	fmt.Fprintf(&text, "Replay: go test ./test/sim -v -run Replay -seed %d -events %s", s.seed, cmp.Or(strings.Join(numbers, ","), "none"))
	return text.String()
}
