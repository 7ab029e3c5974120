package plan

import (
	"slices"
	"sort"
)

// claim is what one version's pool has, and asks, of a total.
type claim struct {
	// gang is its minCount, and most its maxReplicas.
	gang, most int32
	replicas   int32
	// ceiling is the one that it has now, and vacated a higher one that its HPA may still act on.
	ceiling, vacated int32
	// load is what the pacer may be raising it to at this moment.
	load int32
	// packs means that its workers finish their tasks when stopped.
	packs bool
	// expectsTraffic is true of Current, Ramping and the target.
	expectsTraffic bool

	// These are served in this order: Current's minReplicas, what work and traffic need, and pods kept for a rollback.
	assured, wanted, standby int32
}

func (c claim) awake() bool { return c.replicas > 0 || c.wanted > 0 || c.standby > 0 }

// least is what the version has whatever the total.
func (c claim) least() int32 {
	if c.awake() {
		return c.gang
	}
	return 0
}

// kept is the lowest ceiling that stops no task. Pods beyond any ceiling that we have set are someone's edit, and are not kept.
func (c claim) kept() int32 {
	if c.packs {
		return c.least()
	}
	return min(max(c.least(), min(c.replicas, max(c.ceiling, c.vacated)), min(c.load, c.ceiling)), c.most)
}

// room is how much of the total a ceiling takes. No ceiling can be below the gang, so under a sleeping version that one takes none.
func (c claim) room(ceiling int32) int32 {
	if ceiling <= c.gang {
		return c.least()
	}
	return ceiling
}

// occupied is the room that no other version may be given yet.
func (c claim) occupied() int32 { return max(c.replicas, c.room(max(c.ceiling, c.vacated))) }

// mayGrow reports whether spare room is of use to the version.
func (c claim) mayGrow() bool { return c.expectsTraffic || max(c.wanted, c.standby) > c.gang }

// divide returns the ceilings to aim for, which stay as they are while they serve every version.
//
// Of a total of 20, versions that need 12 and 2 get 15 and 5. Two that each need 20 get 10, unless
// one already runs 16 pods: then the other gets 4, and every pod that the first gives up, until both have 10.
func divide(total int32, claims []claim) []int32 {
	needs := serve(total, claims, claim.kept)
	goals, short := slices.Clone(needs), make([]bool, len(claims))
	var sleepingGangs int32
	for i, c := range claims {
		short[i] = needs[i] > max(c.ceiling, c.gang)
		if c.awake() || c.mayGrow() {
			goals[i] = max(needs[i], c.room(min(c.ceiling, c.most)))
		} else {
			sleepingGangs += c.gang
		}
	}
	switch {
	case sum(goals) > total:
		return addSpare(total, needs, claims, func(i int) bool { return claims[i].mayGrow() })
	case slices.Contains(short, true):
		return addSpare(total, goals, claims, func(i int) bool { return short[i] })
	default:
		// With room left for it, a version that wakes costs the others no edit.
		return addSpare(total-sleepingGangs, goals, claims, func(i int) bool { return claims[i].mayGrow() })
	}
}

// serve gives each claim its base, and then what it asks for, as far as the total goes.
func serve(total int32, claims []claim, base func(claim) int32) []int32 {
	pods := each(claims, base)
	pods = fill(total, pods, each(claims, func(c claim) int32 { return c.assured }))
	pods = fill(total, pods, each(claims, func(c claim) int32 { return c.wanted }))
	return fill(total, pods, each(claims, func(c claim) int32 { return c.standby }))
}

// addSpare gives what is left of the total to some claims, in equal parts.
func addSpare(total int32, pods []int32, claims []claim, gets func(i int) bool) []int32 {
	limits := make([]int32, len(claims))
	for i, c := range claims {
		if gets(i) {
			limits[i] = c.most - pods[i]
		}
	}
	sums := fill(total-sum(pods), make([]int32, len(claims)), limits)
	for i := range sums {
		sums[i] += pods[i]
	}
	return sums
}

// fill raises the lowest counts first, and of equal ones the earliest, until each is at its limit or their sum is total.
func fill(total int32, counts, limits []int32) []int32 {
	raisedTo := func(level int32) []int32 {
		raised := make([]int32, len(counts))
		for i, count := range counts {
			raised[i] = max(count, min(level, limits[i]))
		}
		return raised
	}
	level := int32(sort.Search(int(max(total, 0)), func(level int) bool { return sum(raisedTo(int32(level)+1)) > total }))
	filled, next := raisedTo(level), raisedTo(level+1)
	for i := range filled {
		if sum(filled) < total {
			filled[i] = next[i]
		}
	}
	return filled
}

// approach returns the ceilings to set now. One comes down to its goal at once, and goes up only into room that no other version occupies.
func approach(total int32, claims []claim, goals []int32) []int32 {
	ceilings := make([]int32, len(claims))
	free := total - sum(each(claims, claim.occupied))
	for i, c := range claims {
		granted := min(goals[i], c.occupied()+max(free, 0))
		free -= max(granted-c.occupied(), 0)
		ceilings[i] = max(granted, c.gang)
	}
	return ceilings
}

func each(claims []claim, count func(claim) int32) []int32 {
	counts := make([]int32, len(claims))
	for i, c := range claims {
		counts[i] = count(c)
	}
	return counts
}

func sum(counts []int32) (total int32) {
	for _, count := range counts {
		total += count
	}
	return total
}
