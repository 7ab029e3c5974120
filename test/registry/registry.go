// Package registry runs an image registry on loopback, for "make image" and for a real node.
package registry

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"runtime"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// Registry keeps its images in memory, and speaks plain HTTP.
type Registry struct {
	// Address is its host and port.
	Address string
	server  *httptest.Server
}

// Start starts an empty registry.
func Start() *Registry {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	return &Registry{Address: server.Listener.Addr().String(), server: server}
}

// Stop ends the registry.
func (r *Registry) Stop() { r.server.Close() }

// PushBase stores a base for "make image", and returns its full name. It is for
// amd64 and arm64, holds no file, and runs as root.
func (r *Registry) PushBase(ctx context.Context) (string, error) {
	var index v1.ImageIndex = empty.Index
	for _, arch := range []string{"amd64", "arm64"} {
		image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}})
		if err != nil {
			return "", err
		}
		platform := v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: arch}}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: platform})
	}
	return r.Address + "/base", r.push(ctx, index, "base")
}

// PushTarball stores the image in a file that "make image" wrote, as REPOSITORY:TAG.
func (r *Registry) PushTarball(ctx context.Context, path, reference string) error {
	image, err := tarball.ImageFromPath(path, nil)
	if err != nil {
		return fmt.Errorf("read image %s: %w", path, err)
	}
	return r.push(ctx, image, reference)
}

// Program is an image that holds one statically linked executable.
type Program struct {
	// Executable is the file on this machine.
	Executable string
	// Entrypoint begins with the executable's absolute path in the image.
	Entrypoint []string
}

// PushProgram stores an image under each REPOSITORY:TAG.
func (r *Registry) PushProgram(ctx context.Context, program Program, references ...string) error {
	content, err := os.ReadFile(program.Executable)
	if err != nil {
		return err
	}
	var layer bytes.Buffer
	files := tar.NewWriter(&layer)
	headerErr := files.WriteHeader(&tar.Header{Name: program.Entrypoint[0], Mode: 0o755, Size: int64(len(content))})
	_, err = files.Write(content)
	if err := errors.Join(headerErr, err, files.Close()); err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: runtime.GOARCH, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: program.Entrypoint},
	})
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, static.NewLayer(layer.Bytes(), types.DockerUncompressedLayer)); err != nil {
		return err
	}
	return r.push(ctx, image, references...)
}

// Platforms returns for how many platforms REPOSITORY:TAG has an image.
func (r *Registry) Platforms(ctx context.Context, reference string) (int, error) {
	tag, err := name.NewTag(r.Address + "/" + reference)
	if err != nil {
		return 0, err
	}
	stored, err := remote.Get(tag, remote.WithContext(ctx))
	if err != nil || stored.MediaType.IsImage() {
		return 1, err
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(stored.Manifest))
	if err != nil {
		return 0, err
	}
	return len(index.Manifests), nil
}

func (r *Registry) push(ctx context.Context, content remote.Taggable, references ...string) error {
	for _, reference := range references {
		tag, err := name.NewTag(r.Address + "/" + reference)
		if err == nil {
			err = remote.Push(tag, content, remote.WithContext(ctx))
		}
		if err != nil {
			return fmt.Errorf("push %s: %w", reference, err)
		}
	}
	return nil
}
