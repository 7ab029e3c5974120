package rig

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"

	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/test/cluster"
	"github.com/neaptide-dev/neaptide/test/cluster/programs"
	"github.com/neaptide-dev/neaptide/test/registry"
)

const imageTag = "test"

// NeaptideImage is the chart's on a real node.
const NeaptideImage = cluster.RegistryHost + "/neaptide:" + imageTag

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
	executable, err := Find(ctx, programs.TypeScriptWorker(version))
	if err != nil {
		return "", err
	}
	repository := cluster.RegistryHost + "/typescript-" + version
	r.AddImage(repository, executable)
	return repository, nil
}

// MountTypeScriptWorker makes a pod on a real node run the example worker on a version of the TypeScript SDK.
// Node.js, its libraries and the SDK come from this machine, since an image of them would take 400 MB of the node's memory.
func MountTypeScriptWorker(ctx context.Context, pod *corev1.PodSpec, version string) error {
	script, err := Find(ctx, programs.TypeScriptWorker(version))
	if err != nil {
		return err
	}
	node, err := exec.LookPath("node")
	if err != nil {
		return err
	}
	c := &pod.Containers[0]
	c.Command = []string{node, script}
	libraries, _ := filepath.Glob("/lib*") // The pattern is valid.
	for i, path := range append(libraries, node, filepath.Dir(script)) {
		name := fmt.Sprint("host-", i)
		pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}})
		c.VolumeMounts = append(c.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: true})
	}
	return nil
}
