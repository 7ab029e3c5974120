package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// row is one measure. Less is always better.
type row struct {
	name string
	unit unit
	// values are in the order of the contenders.
	values []float64
	// goal is nil for a measure that only gives context.
	goal goal
}

// unit is the format of a value.
type unit string

const (
	inSeconds unit = "%.1f s"
	asCount   unit = "%.0f"
	asFactor  unit = "%.2f"
)

func (u unit) format(value float64) string { return fmt.Sprintf(string(u), value) }

// goal is what Neaptide aims for.
type goal interface {
	describe(unit) string
	// verdict is "met", "missed", or empty if that cannot be told.
	verdict(own float64, peers []float64) string
}

type atMost float64

func (g atMost) describe(u unit) string { return "≤ " + u.format(float64(g)) }

func (g atMost) verdict(own float64, _ []float64) string { return metIf(own <= float64(g)) }

type belowPeers struct{}

func (belowPeers) describe(unit) string { return "< each peer" }

func (belowPeers) verdict(own float64, peers []float64) string {
	if len(peers) == 0 {
		return ""
	}
	return metIf(own < slices.Min(peers))
}

func metIf(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}

// resultTable lays out the rows. Ratios and goals are there only if Neaptide ran, which then comes first.
func resultTable(contenders []contender, rows []row) [][]string {
	header := append([]string{"Measure"}, each(contenders, contender.String)...)
	_, judged := contenders[0].(neaptide)
	if judged {
		for _, peer := range contenders[1:] {
			header = append(header, "Ratio to "+peer.String())
		}
		header = append(header, "Goal", "Result")
	}
	table := [][]string{header}
	for _, r := range rows {
		cells := append([]string{r.name}, each(r.values, r.unit.format)...)
		if judged {
			cells = append(cells, r.judgement()...)
		}
		table = append(table, cells)
	}
	return table
}

func (r row) judgement() []string {
	own, peers := r.values[0], r.values[1:]
	cells := each(peers, func(peer float64) string {
		if peer == 0 {
			return ""
		}
		return asFactor.format(own / peer)
	})
	if r.goal == nil {
		return append(cells, "", "")
	}
	return append(cells, r.goal.describe(r.unit), r.goal.verdict(own, peers))
}

// markdown aligns a table whose first row is its header, so that it reads well in a terminal too.
func markdown(table [][]string) string {
	widths := make([]int, len(table[0]))
	for _, cells := range table {
		for i, cell := range cells {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	rule := each(widths, func(width int) string { return strings.Repeat("-", width) })
	var text strings.Builder
	for _, cells := range slices.Insert(slices.Clone(table), 1, rule) {
		for i, cell := range cells {
			fmt.Fprintf(&text, "| %-*s ", widths[i], cell)
		}
		text.WriteString("|\n")
	}
	return text.String()
}
