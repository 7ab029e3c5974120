package plan

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTotalIsDivided(t *testing.T) {
	old := func(replicas, ceiling, wanted int32) claim {
		return claim{gang: 1, most: 100, replicas: replicas, ceiling: ceiling, wanted: wanted}
	}
	current := func(replicas, ceiling, wanted int32) claim {
		c := old(replicas, ceiling, wanted)
		c.expectsTraffic = true
		return c
	}
	with := func(c claim, edit func(*claim)) claim { edit(&c); return c }
	asleep := old(0, 1, 0)
	for name, c := range map[string]struct {
		claims     []claim
		goals, now []int32
	}{
		"a lone version gets all":                {[]claim{current(0, 0, 1)}, []int32{20}, []int32{20}},
		"but no more than maxReplicas":           {[]claim{with(current(0, 0, 1), func(c *claim) { c.most = 8 })}, []int32{8}, []int32{8}},
		"room is left for sleepers":              {[]claim{current(3, 10, 3), asleep, asleep}, []int32{18, 0, 0}, []int32{18, 1, 1}},
		"until it is needed":                     {[]claim{current(18, 18, 50), asleep, asleep}, []int32{20, 0, 0}, []int32{20, 1, 1}},
		"an old version can use all":             {[]claim{current(0, 19, 0), old(1, 1, 50)}, []int32{0, 20}, []int32{1, 1}},
		"ceilings that serve stay":               {[]claim{current(2, 15, 2), old(4, 5, 4)}, []int32{15, 5}, []int32{15, 5}},
		"spare room goes in equal parts":         {[]claim{current(10, 10, 12), old(2, 10, 2)}, []int32{15, 5}, []int32{10, 5}},
		"a gang needs no spare room":             {[]claim{current(3, 20, 3), old(1, 1, 1)}, []int32{19, 1}, []int32{19, 1}},
		"a full total still leaves the gang":     {[]claim{current(20, 20, 50), with(old(0, 4, 50), func(c *claim) { c.gang = 4 })}, []int32{20, 4}, []int32{20, 4}},
		"pods that run are not taken":            {[]claim{current(16, 20, 50), old(1, 1, 50)}, []int32{16, 4}, []int32{16, 1}},
		"nor are those that are on their way":    {[]claim{with(current(2, 19, 16), func(c *claim) { c.load = 16 }), old(1, 1, 50)}, []int32{16, 4}, []int32{16, 1}},
		"nor those that the old ceiling let in":  {[]claim{with(current(14, 10, 50), func(c *claim) { c.vacated = 19 }), old(1, 1, 50)}, []int32{14, 6}, []int32{14, 1}},
		"unless their workers finish first":      {[]claim{with(current(19, 19, 50), func(c *claim) { c.packs = true }), old(1, 1, 50)}, []int32{10, 10}, []int32{10, 1}},
		"scaling by hand raises no ceiling":      {[]claim{current(40, 10, 50), old(10, 10, 50)}, []int32{10, 10}, []int32{10, 10}},
		"vacated room is not free":               {[]claim{with(current(5, 5, 5), func(c *claim) { c.vacated = 17 }), old(1, 1, 50)}, []int32{5, 15}, []int32{5, 3}},
		"room is free once its pods have gone":   {[]claim{current(5, 5, 5), old(1, 1, 50)}, []int32{5, 15}, []int32{5, 15}},
		"two do not get the same free room":      {[]claim{current(1, 1, 50), old(1, 1, 50)}, []int32{10, 10}, []int32{10, 10}},
		"Current's minReplicas comes first":      {[]claim{with(current(1, 1, 15), func(c *claim) { c.assured = 15 }), old(1, 1, 50)}, []int32{15, 5}, []int32{15, 5}},
		"pods kept for a rollback come last":     {[]claim{current(1, 1, 17), with(old(1, 1, 0), func(c *claim) { c.standby = 15 })}, []int32{17, 3}, []int32{17, 3}},
		"a total that was lowered waits for use": {[]claim{current(30, 50, 30)}, []int32{30}, []int32{30}},
	} {
		goals := divide(20, c.claims)
		require.Equal(t, c.goals, goals, name)
		require.Equal(t, c.now, approach(20, c.claims, goals), name)
	}
}
