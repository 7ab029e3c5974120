package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/neaptide-dev/neaptide/internal/cli"
)

func flagsPage() string {
	page := markdownNotice + "# Flags\n\n`neaptide COMMAND --help` gives the same text. [Commands](../commands.md) explains their use.\n"
	for _, cmd := range cli.NewCommand("", []string{"neaptide"}).Commands() {
		page += commandSection(cmd)
	}
	return page
}

func commandSection(cmd *cobra.Command) string {
	kubectl := pflag.NewFlagSet("", pflag.ContinueOnError)
	genericclioptions.NewConfigFlags(false).AddFlags(kubectl)
	takesKubectls := cmd.Flags().Lookup("as") != nil

	var rows string
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if takesKubectls && kubectl.Lookup(f.Name) != nil {
			return
		}
		name, value := code("--"+f.Name), f.DefValue
		if f.Shorthand != "" {
			name += ", " + code("-"+f.Shorthand)
		}
		if slices.Contains([]string{"false", "[]", "0s"}, value) {
			value = ""
		}
		rows += row(name, code(value), sentence(f.Usage))
	})
	section := fmt.Sprintf("\n## %s\n\n%s\n\n%s", cmd.CommandPath(), code(cmd.UseLine()), sentence(cmd.Short))
	if takesKubectls {
		section += " It also takes kubectl's flags."
	}
	section += "\n"
	if rows != "" {
		section += table("Flag", "Default", "Meaning") + rows
	}
	for _, sub := range cmd.Commands() {
		section += commandSection(sub)
	}
	return section
}
