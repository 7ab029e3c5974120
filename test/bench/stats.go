package main

import "slices"

// percentile interpolates between the two nearest of some values, of which there must be one.
func percentile(values []float64, percent float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	rank := percent / 100 * float64(len(sorted)-1)
	below := int(rank)
	above := min(below+1, len(sorted)-1)
	return sorted[below] + (rank-float64(below))*(sorted[above]-sorted[below])
}

func median(values []float64) float64 { return percentile(values, 50) }

func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

func each[In, Out any](items []In, f func(In) Out) []Out {
	results := make([]Out, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
