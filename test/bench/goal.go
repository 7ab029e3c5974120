package main

import (
	"fmt"
	"strings"
)

// goal is the most that one contender's figure should be: limit, plus factor times a peer's figure.
type goal struct {
	of     string
	limit  float64
	factor float64
	peer   string
}

// judge returns a text such as "neaptide-sidecar ≤ 0.2 × keda-tuned: met". It is empty if a figure is missing.
func (g goal) judge(r row) string {
	own, ran := r.values[g.of]
	peer, peerRan := r.values[g.peer]
	if !ran || (g.peer != "" && !peerRan) {
		return ""
	}
	var terms []string
	if g.factor == 1 {
		terms = append(terms, g.peer)
	} else if g.peer != "" {
		terms = append(terms, fmt.Sprintf("%.2g × %s", g.factor, g.peer))
	}
	if g.limit > 0 || g.peer == "" {
		terms = append(terms, r.unit.format(g.limit))
	}
	verdict := "missed"
	if own <= g.limit+g.factor*peer {
		verdict = "met"
	}
	return fmt.Sprintf("%s ≤ %s: %s", g.of, strings.Join(terms, " + "), verdict)
}
