//go:build e2e

package packaging

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const ociType = "application/vnd.oci.image."

type object = map[string]any

// registry is as much of an image registry as ko needs to pull and push. Its repositories share their content.
type registry struct {
	host string

	mu      sync.Mutex        // guards the fields below
	content map[string][]byte // by digest, tag or upload
	uploads int
}

// startRegistry serves base:latest, an image for amd64 and arm64 that holds one empty file and runs as root.
func startRegistry(t *testing.T) *registry {
	t.Helper()
	r := &registry{content: map[string][]byte{}}
	var files, layer bytes.Buffer
	archive, compressed := tar.NewWriter(&files), gzip.NewWriter(&layer)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "base", Mode: 0o644}))
	require.NoError(t, archive.Close())
	_, err := compressed.Write(files.Bytes())
	require.NoError(t, err)
	require.NoError(t, compressed.Close())

	encode := func(o object) []byte {
		data, err := json.Marshal(o)
		require.NoError(t, err)
		return data
	}
	var images []object
	for _, arch := range []string{"amd64", "arm64"} {
		config := object{"os": "linux", "architecture": arch, "rootfs": object{"type": "layers", "diff_ids": []string{digestOf(files.Bytes())}}}
		image := r.add("manifest.v1+json", encode(object{
			"schemaVersion": 2, "mediaType": ociType + "manifest.v1+json",
			"config": r.add("config.v1+json", encode(config)), "layers": []object{r.add("layer.v1.tar+gzip", layer.Bytes())},
		}))
		image["platform"] = object{"os": "linux", "architecture": arch}
		images = append(images, image)
	}
	index := encode(object{"schemaVersion": 2, "mediaType": ociType + "index.v1+json", "manifests": images})
	r.content["latest"], r.content[digestOf(index)] = index, index

	s := httptest.NewServer(r)
	t.Cleanup(s.Close)
	r.host = s.Listener.Addr().String()
	return r
}

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// add stores data before the server starts, and returns its descriptor.
func (r *registry) add(kind string, data []byte) object {
	r.content[digestOf(data)] = data
	return object{"mediaType": ociType + kind, "digest": digestOf(data), "size": len(data)}
}

func (r *registry) get(reference string) []byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.content[reference]
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body) // A short body gets another digest.
	r.mu.Lock()
	defer r.mu.Unlock()
	reference := path.Base(request.URL.Path)
	switch data, known := r.content[reference]; {
	case request.Method == http.MethodPost:
		r.uploads++
		w.Header().Set("Location", request.URL.Path+strconv.Itoa(r.uploads))
		w.WriteHeader(http.StatusAccepted)
	case request.Method == http.MethodPatch:
		r.content[reference] = body
		w.Header().Set("Location", request.URL.Path)
		w.WriteHeader(http.StatusAccepted)
	case request.Method == http.MethodPut:
		if strings.Contains(request.URL.Path, "/manifests/") {
			data = body
		}
		r.content[reference], r.content[digestOf(data)] = data, data
		w.WriteHeader(http.StatusCreated)
	case known:
		var manifest struct{ MediaType string }
		_ = json.Unmarshal(data, &manifest) // A blob has no type of its own.
		w.Header().Set("Content-Type", manifest.MediaType)
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
		w.Header().Set("Docker-Content-Digest", digestOf(data))
		_, _ = w.Write(data)
	case reference != "v2":
		http.NotFound(w, request)
	}
}
