package tether

import (
	"io"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestGrandchildDiesWithTheCommand(t *testing.T) {
	// The pipe stays open for as long as the grandchild lives.
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	cmd := exec.Command("sh", "-c", "sleep 60 &")
	cmd.Stdout = writer
	wait, err := Start(cmd)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	require.NoError(t, wait())

	require.NoError(t, reader.SetReadDeadline(time.Now().Add(20*time.Second)))
	_, err = io.ReadAll(reader)
	require.NoError(t, err)
}
