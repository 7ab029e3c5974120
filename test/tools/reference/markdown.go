package main

import "strings"

var escapeProse = strings.NewReplacer("\n", " ", "|", `\|`, "*", `\*`, "_", `\_`, "<", "&lt;").Replace

// code sets text as code in a table's cell.
func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + strings.ReplaceAll(text, "|", `\|`) + "`"
}

// sentence gives a flag's usage or a comment the form of one.
func sentence(text string) string {
	return escapeProse(strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + ".")
}

func row(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

// table begins one with these columns.
func table(columns ...string) string {
	return "\n" + row(columns...) + strings.Repeat("|---", len(columns)) + "|\n"
}
