// Package render turns decisions into Kubernetes objects. It is pure.
package render

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// maxName lets pod names keep their ReplicaSet's whole name. It is within the
// 54 characters that KEDA allows a ScaledObject.
const maxName = 46

var (
	notInName  = regexp.MustCompile(`[^a-z0-9]+`)
	notInLabel = regexp.MustCompile(`[^A-Za-z0-9._-]+`)
)

// BuildID returns the default build ID of some pools, which must be in order of
// name: the first image's tag, and a hash of the templates and the copies. A lone pool's name
// does not count, so that a template and a single pool are the same build.
func BuildID(pools []v1alpha1.Pool, copies ...Copy) string { return buildID(pools, copies, false) }

// SidecarBuildID is BuildID for a build with the sidecar. Its image does not count, so that an upgrade of Neaptide makes no build.
func SidecarBuildID(pools []v1alpha1.Pool, copies ...Copy) string {
	return buildID(pools, copies, true)
}

func buildID(pools []v1alpha1.Pool, copies []Copy, sidecar bool) string {
	type named struct {
		Name     string          `json:"name,omitempty"`
		Template json.RawMessage `json:"template"`
		Sidecar  bool            `json:"sidecar,omitempty"`
		Copies   []Copy          `json:"copies,omitempty"`
	}
	parts := make([]named, len(pools))
	for i, pool := range pools {
		parts[i].Template, parts[i].Sidecar = mustJSON(pool.Template), sidecar
		if len(pools) > 1 {
			parts[i].Name = pool.Name
		}
	}
	parts[0].Copies = copies
	var tag string
	if containers := pools[0].Template.Spec.Containers; len(containers) > 0 {
		tag = imageVersion(containers[0].Image)
	}
	return withHash(notInLabel.ReplaceAllString(tag, "-"), hash(parts, 8), validation.LabelValueMaxLength)
}

// imageVersion returns an image's tag, or else the start of its digest, or else its name.
func imageVersion(image string) string {
	name, digest, _ := strings.Cut(image, "@")
	// A colon before the last slash belongs to the registry's port.
	name, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	_, digest, _ = strings.Cut(digest, ":")
	switch {
	case tag != "":
		return tag
	case digest != "":
		return digest[:min(len(digest), 12)]
	default:
		return name
	}
}

// ObjectName returns the name of a pool's Deployment, ScaledObject and disruption
// budget. Cleaning and cutting can make two texts alike, so it ends in a hash of the exact ones.
func ObjectName(rollout, buildID, pool string) string {
	const hashLength = 8
	suffix := buildID
	if pool != v1alpha1.DefaultPool {
		suffix = pool + "-" + buildID
	}
	// A long rollout name leaves room for the part that tells its builds apart.
	keep := max(maxName-hashLength-2-len(suffix), 18)
	text := rollout[:min(len(rollout), keep)] + "-" + suffix
	return withHash(notInName.ReplaceAllString(strings.ToLower(text), "-"), hash([]string{rollout, buildID, pool}, hashLength), maxName)
}

// RevisionName returns the name of the ControllerRevision that holds data.
func RevisionName(rollout string, data []byte) string {
	return withHash(notInName.ReplaceAllString(rollout, "-"), hash([]string{rollout, string(data)}, 10), validation.DNS1123LabelMaxLength)
}

// LabelValue returns text if it is a valid label value, and otherwise a distinct one that resembles it.
func LabelValue(text string) string {
	if len(validation.IsValidLabelValue(text)) == 0 {
		return text
	}
	return withHash(notInLabel.ReplaceAllString(text, "-"), hash(text, 10), validation.LabelValueMaxLength)
}

func withHash(prefix, hash string, maxLength int) string {
	prefix = strings.Trim(prefix[:min(len(prefix), maxLength-len(hash)-1)], "-._")
	if prefix == "" {
		return hash
	}
	return prefix + "-" + hash
}

func hash[T any](value T, digits int) string {
	sum := sha256.Sum256(mustJSON(value))
	return hex.EncodeToString(sum[:])[:digits]
}

func mustJSON[T any](value T) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err) // API types and strings always encode.
	}
	return data
}
