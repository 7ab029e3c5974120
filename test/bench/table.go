package main

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

// row is one measure. Less is always better.
type row struct {
	name   string
	unit   unit
	values byContender[float64]
	// goals is empty for a measure that only gives context.
	goals []goal
}

// unit is the format of a value.
type unit string

const (
	inSeconds unit = "%.1f s"
	asCount   unit = "%.0f"
	asFactor  unit = "%.2f"
)

func (u unit) format(value float64) string { return fmt.Sprintf(string(u), value) }

// resultTable lays out the rows, each figure with its ratio to tuned KEDA's.
func resultTable(contenders []contender, rows []row) [][]string {
	names := each(contenders, contender.String)
	table := [][]string{slices.Concat([]string{"Measure"}, names, []string{"Goals"})}
	for _, r := range rows {
		verdicts := slices.DeleteFunc(each(r.goals, func(g goal) string { return g.judge(r) }), func(text string) bool { return text == "" })
		table = append(table, slices.Concat([]string{r.name}, each(names, r.cell), []string{strings.Join(verdicts, "; ")}))
	}
	return table
}

func (r row) cell(name string) string {
	value, ran := r.values[name]
	switch base := r.values[tunedKEDA]; {
	case !ran:
		return "failed"
	case base == 0 || name == tunedKEDA:
		return r.unit.format(value)
	default:
		return fmt.Sprintf("%s (%.2f)", r.unit.format(value), value/base)
	}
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
