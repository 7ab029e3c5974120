package programs

import (
	"io"
	"os/exec"
	"time"

	"github.com/neaptide-dev/neaptide/test/cluster/internal/tether"
)

// run runs a tool to its end. Whatever it prints and nobody else reads goes to output.
func run(cmd *exec.Cmd, output io.Writer) error {
	cmd.Stderr = output
	if cmd.Stdout == nil {
		cmd.Stdout = output
	}
	// The children of a cancelled tool hold its output open.
	cmd.WaitDelay = 5 * time.Second
	wait, err := tether.Start(cmd)
	if err != nil {
		return err
	}
	return wait()
}
