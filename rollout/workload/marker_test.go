package workload

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestOrphaningShowsInTheFinalizerAndThenInTheMarker(t *testing.T) {
	c := newCluster(t)
	rollout := c.pool.Rollout
	orphaned := func() bool {
		is, err := Orphaned(t.Context(), c, rollout)
		require.NoError(t, err)
		return is
	}
	require.False(t, orphaned(), "without a marker")
	require.NoError(t, c.writer().Mark(t.Context(), rollout))
	require.False(t, orphaned())

	rollout.Finalizers = []string{metav1.FinalizerOrphanDependents}
	require.True(t, orphaned())

	m := marker(rollout)
	require.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(m), m))
	edit(c, "garbage-collector", m, func(m *corev1.ConfigMap) { m.OwnerReferences, rollout.Finalizers = nil, nil })
	require.NoError(t, c.writer().Mark(t.Context(), rollout))
	require.True(t, orphaned(), "marking again must not hide it")

	require.NoError(t, c.writer().Unmark(t.Context(), rollout))
	require.False(t, orphaned())
}
