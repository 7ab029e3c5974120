package plan

import "math"

// Tally counts some workflows, and those of them that are bad in some way. A workflow
// counts once however often it is retried, so that the samples are independent.
type Tally struct{ Bad, All int64 }

// percent is 0 for no workflows.
func (t Tally) percent() float64 { return 100 * float64(t.Bad) / float64(max(t.All, 1)) }

// atLeast scales a small tally up. One with no workflows becomes a clean one.
func (t Tally) atLeast(all int64) Tally {
	if t.All >= all {
		return t
	}
	return Tally{int64(math.Ceil(float64(t.Bad*all) / float64(max(t.All, 1)))), all}
}

// oddsOfChance is Fisher's exact test, one-sided: the probability that the
// target gets this many of the bad workflows, or more, if both versions are equally good.
// 7 bad of 7, against none of 7, is 1 in 3432.
func oddsOfChance(targetBad, targetAll, currentBad, currentAll int64) float64 {
	bad, all := targetBad+currentBad, targetAll+currentAll
	if targetBad == 0 || targetBad*all <= bad*targetAll {
		return 1 // No more than its share.
	}
	var odds float64
	for k := targetBad; k <= min(bad, targetAll); k++ {
		term := math.Exp(logChoose(targetAll, k) + logChoose(currentAll, bad-k) - logChoose(all, bad))
		if odds += term; term <= odds*1e-9 {
			break
		}
	}
	return odds
}

func logChoose(n, k int64) float64 {
	logFactorial := func(x int64) float64 { v, _ := math.Lgamma(float64(x + 1)); return v }
	return logFactorial(n) - logFactorial(k) - logFactorial(n-k)
}
