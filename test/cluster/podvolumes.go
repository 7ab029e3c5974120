package cluster

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// secretVolumes keeps a pod's Secret volumes in a local folder. A local process
// has no mounts of its own, so it is given other paths instead. A pod's
// containers all see each other's mounts.
type secretVolumes struct {
	dir    string
	mounts map[string]string // From a path in the container to a local one.
}

// sync brings every Secret volume up to date.
func (v *secretVolumes) sync(pod *corev1.Pod, from sources) error {
	mounts := make(map[string]string)
	for _, volume := range pod.Spec.Volumes {
		if volume.Secret == nil {
			continue
		}
		link := filepath.Join(v.dir, volume.Name)
		files, err := volumeFiles(volume.Secret, from.secret)
		if err == nil {
			err = replaceFolder(link, files)
		}
		if err != nil {
			return fmt.Errorf("mount volume %q: %w", volume.Name, err)
		}
		for _, c := range containersOf(pod) {
			for _, mount := range c.spec.VolumeMounts {
				if mount.Name == volume.Name {
					mounts[path.Clean(mount.MountPath)] = filepath.Join(link, mount.SubPath)
				}
			}
		}
	}
	v.mounts = mounts
	return nil
}

// localPath rewrites a path under a mount, and leaves any other value alone. A
// mount at /etc/tls covers /etc/tls/key, but not /etc/tls-ca.
func (v *secretVolumes) localPath(value string) string {
	var innermost string
	for mount := range v.mounts {
		if strings.HasPrefix(value+"/", mount+"/") && len(mount) > len(innermost) {
			innermost = mount
		}
	}
	return v.mounts[innermost] + value[len(innermost):]
}

func (v *secretVolumes) remove() { _ = os.RemoveAll(v.dir) }

// volumeFiles returns the content of a volume by relative path.
func volumeFiles(volume *corev1.SecretVolumeSource, secret source) (map[string]string, error) {
	data, err := secret.all(volume.SecretName, volume.Optional)
	if err != nil || len(volume.Items) == 0 {
		return data, err
	}
	files := make(map[string]string)
	for _, item := range volume.Items {
		if content, found := data[item.Key]; found {
			files[item.Path] = content
		} else if !isSet(volume.Optional) {
			return nil, fmt.Errorf("%q has no key %q", volume.SecretName, item.Key)
		}
	}
	return files, nil
}

// replaceFolder points link at a new folder in one step, as a kubelet does, so
// that a certificate and its key change together. Old folders stay until the pod
// goes, since a reader may be on its way into one.
func replaceFolder(link string, files map[string]string) error {
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return err
	}
	dir, err := os.MkdirTemp(filepath.Dir(link), ".content-")
	if err != nil {
		return err
	}
	for name, content := range files {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	if err := os.Symlink(dir, dir+".link"); err != nil {
		return err
	}
	return os.Rename(dir+".link", link)
}
