// Package packaging tests what users install: the chart, its monitoring files and the output of make dist.
//
// Tests with the build tag e2e need helm, promtool, git and make on PATH. They skip
// when one is missing, unless the variable CI is set.
package packaging
