package rig

import (
	"context"
	"path/filepath"
	"runtime"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/registry"
)

const imageTag = "test"

// PushImages gives a real node's registry the image that "make image" makes, and the example worker under each tag.
func (r *Rig) PushImages(ctx context.Context, workerTags ...string) error {
	base, err := r.Registry.PushBase(ctx)
	if err != nil {
		return err
	}
	dir := filepath.Join(r.Dir, "images")
	if err := r.Programs.run(ctx, "make", "image", "VERSION="+imageTag, "DIST="+dir, "BASE_IMAGE="+base, "IMAGE_PLATFORMS=linux/"+runtime.GOARCH); err != nil {
		return err
	}
	if err := r.Registry.PushTarball(ctx, filepath.Join(dir, "neaptide-"+imageTag+"-image-linux-"+runtime.GOARCH+".tar"), "neaptide:"+imageTag); err != nil {
		return err
	}

	// These are the flags of Neaptide's image, so Go has compiled most of the worker already.
	if err := r.Programs.run(ctx, "env", "CGO_ENABLED=0", "go", "build", "-trimpath", "-ldflags=-s -w", "-o", dir, workerPackage); err != nil {
		return err
	}
	references := make([]string, len(workerTags))
	for i, tag := range workerTags {
		references[i] = "worker:" + tag
	}
	return r.Registry.PushProgram(ctx, registry.Program{Executable: filepath.Join(dir, "worker"), Entrypoint: []string{"/worker"}}, references...)
}

// AddTypeScriptWorker lets the stand-in node run the example worker on a version of the TypeScript SDK, and returns its repository.
func (r *Rig) AddTypeScriptWorker(ctx context.Context, version string) (string, error) {
	executable, err := find(ctx, programs.TypeScriptWorker(version))
	if err != nil {
		return "", err
	}
	repository := cluster.RegistryHost + "/typescript-" + version
	r.AddImage(repository, executable)
	return repository, nil
}
