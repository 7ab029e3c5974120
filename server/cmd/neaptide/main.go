// Command neaptide scales and rolls out Temporal workers on Kubernetes.
package main

import (
	"os"

	"github.com/neaptide-dev/neaptide/internal/cli"
)

// version is set by the linker in a release.
var version string

func main() { os.Exit(cli.Main(version)) }
