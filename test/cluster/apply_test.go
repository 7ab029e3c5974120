package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEmptyDocumentsAreSkipped(t *testing.T) {
	objects, err := decodeManifest([]byte("---\n# Only a comment.\n---\nkind: A\n---\n\n---\nkind: B\n"))
	require.NoError(t, err)
	require.Len(t, objects, 2)
	require.Equal(t, "B", objects[1].GetKind())

	_, err = decodeManifest([]byte("kind: A\n---\nname: no kind\n"))
	require.ErrorContains(t, err, "object 2")
}
