package programs

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// nodePackages are a real node's container runtime, network and pause program.
var nodePackages = []string{"containerd", "runc", "containernetworking-plugins", "nftables", "busybox-static"}

// NodeRoot returns a folder into which Debian's packages for a real node are unpacked,
// with the libraries that this machine lacks. Installing them would start a daemon.
func (f *Finder) NodeRoot(ctx context.Context) (string, error) {
	pin, err := pin(strings.Join(nodePackages, " "), nil)
	if err != nil {
		return "", err
	}
	return f.ensure(ctx, entry{
		dir:    filepath.Join(f.cache, "debian", "node-"+pin),
		action: "fetch containerd and its helpers with apt-get",
		fill: func(ctx context.Context, dir string, output io.Writer) error {
			scratch := filepath.Join(dir, "scratch")
			if err := downloadPackages(ctx, scratch, output); err != nil {
				return err
			}
			packages, _ := filepath.Glob(filepath.Join(scratch, "*.deb")) // The pattern is valid.
			for _, file := range packages {
				if err := run(exec.CommandContext(ctx, "dpkg", "--extract", file, dir), output); err != nil {
					return fmt.Errorf("unpack %s: %w", filepath.Base(file), err)
				}
			}
			return os.RemoveAll(scratch)
		},
	})
}

// downloadPackages keeps apt's lists and downloads in dir, and so changes nothing else.
func downloadPackages(ctx context.Context, dir string, output io.Writer) error {
	lists := filepath.Join(dir, "lists")
	if err := os.MkdirAll(lists, 0o755); err != nil {
		return err
	}
	apt := func(args ...string) error {
		private := []string{
			"--yes", "-o", "Dir::State::Lists=" + lists, "-o", "Dir::Cache=" + dir, "-o", "Dir::Cache::Archives=" + dir,
			"-o", "Debug::NoLocking=1", "-o", "APT::Sandbox::User=root",
		}
		return run(exec.CommandContext(ctx, "apt-get", append(private, args...)...), output)
	}
	if err := apt("update"); err != nil {
		return err
	}
	return apt(append([]string{"install", "--download-only", "--reinstall", "--no-install-recommends"}, nodePackages...)...)
}
