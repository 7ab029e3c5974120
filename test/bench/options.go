package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

type options struct {
	workloads  []workload
	contenders []contender
	trace      trace
	dir, plot  string
	limit      time.Duration

	wakeVersions, wakeRounds, burstRounds int
	quick                                 bool
}

func parseOptions(args []string) (o options, err error) {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	workloadNames := flags.String("workloads", "", "workloads to run, of wake, burst, deploy, square, random, falling and trace; the default is all, and trace needs -trace")
	contenderNames := flags.String("contenders", strings.Join([]string{onDefaults, withPacking, withSidecar, tunedKEDA}, ","), "contenders to run; there are also keda-shipped and keda-counting")
	tracePath := flags.String("trace", "", "CSV file of real arrivals, with the columns "+timeColumn+" and "+tokensColumn)
	flags.DurationVar(&o.limit, "limit", 90*time.Minute, "time after which the run is cut short, and reports what it has")
	flags.StringVar(&o.dir, "dir", "", "folder for the logs and raw data; the default is a new temporary one, which is kept")
	flags.StringVar(&o.plot, "plot", "", "file for the plot of the square wave; the default is square.svg in -dir")
	flags.IntVar(&o.wakeVersions, "wake-versions", 8, "versions that each contender wakes")
	flags.IntVar(&o.wakeRounds, "wake-rounds", 2, "wakes of each version; one takes about 3 minutes")
	flags.IntVar(&o.burstRounds, "burst-rounds", 3, "bursts for each contender")
	flags.BoolVar(&o.quick, "quick", false, "check the benchmark itself on short timings; its figures then mean nothing")
	_ = flags.Parse(args) // It exits on an error.

	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if min(o.wakeVersions, o.wakeRounds, o.burstRounds) < 1 {
		return o, errors.New("-wake-versions, -wake-rounds and -burst-rounds must be at least 1")
	}
	if o.limit <= 0 {
		return o, errors.New("-limit must be above zero, such as 20m")
	}
	if *tracePath != "" {
		if o.trace, err = readTrace(*tracePath); err != nil {
			return o, fmt.Errorf("-trace: %w", err)
		}
	}
	if o.workloads, err = chooseWorkloads(*workloadNames, o.trace != nil); err != nil {
		return o, fmt.Errorf("-workloads: %w", err)
	}
	if o.contenders, err = choose(allContenders(), *contenderNames); err != nil {
		return o, fmt.Errorf("-contenders: %w", err)
	}
	return o, nil
}

func chooseWorkloads(list string, hasTrace bool) ([]workload, error) {
	lacksTrace := func(w workload) bool { return w.name == traceWorkload && !hasTrace }
	if list == "" {
		return slices.DeleteFunc(allWorkloads(), lacksTrace), nil
	}
	chosen, err := choose(allWorkloads(), list)
	if slices.ContainsFunc(chosen, lacksTrace) {
		return nil, errors.New("trace needs -trace FILE")
	}
	return chosen, err
}

// choose returns the items that a comma-separated list names, in the order of all.
func choose[T fmt.Stringer](all []T, list string) ([]T, error) {
	var names []string
	for name := range strings.SplitSeq(strings.ToLower(list), ",") {
		name = strings.TrimSpace(name)
		if !slices.ContainsFunc(all, func(item T) bool { return item.String() == name }) {
			return nil, fmt.Errorf("%q is none of %v", name, all)
		}
		names = append(names, name)
	}
	return slices.DeleteFunc(all, func(item T) bool { return !slices.Contains(names, item.String()) }), nil
}

// span shortens a stretch of the benchmark under -quick.
func (o options) span(d time.Duration) time.Duration {
	if o.quick {
		return d / 10
	}
	return d
}
