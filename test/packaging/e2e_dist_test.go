//go:build e2e

package packaging

import (
	"debug/elf"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/neaptide-dev/neaptide/test/registry"
)

var allPlatforms = flag.Bool("all-platforms", false, "run make dist for every platform, each of which compiles everything again")

const version = "1.2.3-test"

func TestDistStartsAndPushes(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the image's program runs only on Linux")
	}
	need(t, "helm")
	r, dist := registry.Start(), t.TempDir()
	defer r.Stop()
	base, err := r.PushBase(t.Context())
	require.NoError(t, err)
	image, prefix := r.Address+"/platform/neaptide", filepath.Join(dist, "neaptide-"+version)
	command := []string{"make", "-C", root, "-f", "dist.mk", "VERSION=" + version, "DIST=" + dist, "IMAGE=" + image, "BASE_IMAGE=" + base}
	images, programs := 2, 4
	if !*allPlatforms {
		command = append(command, "IMAGE_PLATFORMS=linux/"+runtime.GOARCH, "PROGRAM_PLATFORMS=linux/"+runtime.GOARCH)
		images, programs = 1, 1
	}
	compile(t, append(command, "dist")...)

	t.Run("image", func(t *testing.T) {
		program := unpackImage(t, prefix+"-image-linux-"+runtime.GOARCH+".tar", image+":"+version)
		executable, err := elf.Open(program)
		require.NoError(t, err)
		assert.False(t, slices.ContainsFunc(executable.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), "it is not static")
		require.NoError(t, executable.Close())
		assert.Contains(t, run(t, program, "--version"), version)
		requireHealthy(t, program)
	})
	t.Run("program", func(t *testing.T) {
		dir := untar(t, prefix+"-linux-"+runtime.GOARCH+".tar.gz")
		assert.FileExists(t, filepath.Join(dir, "LICENSE"))
		assert.Contains(t, run(t, filepath.Join(dir, "neaptide"), "--version"), version)
	})
	t.Run("chart", func(t *testing.T) {
		output := run(t, "helm", "template", "neaptide", prefix+".tgz")
		assert.True(t, strings.Contains(output, `image: "`+image+":"+version+`"`), "it names another image")
		assert.Equal(t, 2, strings.Count(output, "\nkind: CustomResourceDefinition\n"))
	})
	t.Run("checksums", func(t *testing.T) {
		run(t, "sh", "-c", `cd "$0" && sha256sum --check checksums.txt`, dist)
		files, err := os.ReadDir(dist)
		require.NoError(t, err)
		t.Log(files)
		assert.Len(t, files, images+programs+2)
		assert.Equal(t, len(files)-1, strings.Count(read(t, filepath.Join(dist, "checksums.txt")), "\n"))
	})
	t.Run("push", func(t *testing.T) {
		compile(t, append(command, "push")...)
		platforms, err := r.Platforms(t.Context(), "platform/neaptide:"+version)
		require.NoError(t, err)
		assert.Equal(t, images, platforms)
	})
}

func TestGoInstallFromACloneStarts(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	run(t, "git", "clone", "--quiet", root, clone)
	compile(t, "env", "GOBIN="+bin, "go", "-C", clone, "install", "./server/cmd/neaptide")
	requireHealthy(t, filepath.Join(bin, "neaptide"))
}

func untar(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	run(t, "tar", "-xf", archive, "-C", dir)
	return dir
}

// unpackImage checks an image's name and user, and returns the path of its entry point.
func unpackImage(t *testing.T, tarball, name string) string {
	t.Helper()
	dir := untar(t, tarball)
	var images []struct {
		Config           string
		RepoTags, Layers []string
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, filepath.Join(dir, "manifest.json"))), &images))
	require.Len(t, images, 1)
	assert.Equal(t, []string{name}, images[0].RepoTags)

	var image struct {
		Config struct {
			User       string
			Entrypoint []string
		}
	}
	require.NoError(t, json.Unmarshal([]byte(read(t, filepath.Join(dir, images[0].Config))), &image))
	assert.Equal(t, "65532:65532", image.Config.User)
	require.Len(t, image.Config.Entrypoint, 1)
	topLayer := images[0].Layers[len(images[0].Layers)-1]
	files := untar(t, filepath.Join(dir, topLayer))
	// The image's folders are read-only, which would keep the test from removing them.
	run(t, "chmod", "-R", "u+w", files)
	return filepath.Join(files, image.Config.Entrypoint[0])
}

func requireHealthy(t *testing.T, program string) {
	t.Helper()
	s := serve(t, program, "serve", "--no-cluster")
	conn, err := grpc.NewClient(s.GRPC, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer func() { _ = conn.Close() }()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	require.NoError(t, err)
	assert.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, health.GetStatus())
}
