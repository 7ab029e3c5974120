package main

import (
	"context"
	"errors"
	"fmt"
	"log"
)

// byContender holds something for each contender, by name. One that failed has no entry.
type byContender[T any] map[string]T

// eachFleet measures all fleets at once. One that fails does not stop the others, whose results come with the error.
func eachFleet[T any](ctx context.Context, fleets []*fleet, measure func(context.Context, *fleet) (T, error)) (byContender[[]T], error) {
	type attempt struct {
		result T
		err    error
	}
	attempts, _ := inParallel(ctx, fleets, func(ctx context.Context, f *fleet) (a attempt, _ error) {
		if a.result, a.err = measure(ctx, f); a.err != nil {
			a.err = fmt.Errorf("%s: %w", f, a.err)
			log.Print(a.err)
		}
		return a, nil
	})
	results := byContender[[]T]{}
	var errs error
	for i, a := range attempts {
		if name := fleets[i].contender.String(); a.err == nil {
			results[name] = append(results[name], a.result)
		}
		errs = errors.Join(errs, a.err)
	}
	return results, errs
}

// summarize gives one figure for each contender.
func summarize[T any](results byContender[T], figure func(T) float64) byContender[float64] {
	figures := byContender[float64]{}
	for name, result := range results {
		figures[name] = figure(result)
	}
	return figures
}

// first is summarize for a workload with one fleet for each contender.
func first[T any](results byContender[[]T], figure func(T) float64) byContender[float64] {
	return summarize(results, func(all []T) float64 { return figure(all[0]) })
}
