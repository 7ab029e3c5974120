package doctor

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/neaptide-dev/neaptide/internal/sidecar/sidecarapi"
	"github.com/neaptide-dev/neaptide/internal/temporal"
)

// busyPods adds 8 pods of 100 slots.
func (f *fakeTemporal) busyPods(sdk string, used int64) {
	for i := range 8 {
		h := f.run(sdk, "1.49.0")
		h.Host, h.SentAt, h.Activity.Used = fmt.Sprintf("orders-5d8f7c9b4-xk2p%c", "bcdfghjk"[i]), time.Now(), used
	}
}

func TestHeldPodsOfAUsersOwnScaledObject(t *testing.T) {
	findings := examineWorkers(t, func(f *fakeTemporal) { f.busyPods("temporal-go", 15) })
	require.Len(t, findings, 2)
	requireOne(t, findings[:1], Note, "About 5 of its 8 busy pods") // The load needs 2, and the gang is 3.
	require.Contains(t, findings[0].Fix, "allowPacking")

	requireOne(t, examineWorkers(t, func(f *fakeTemporal) { f.busyPods("temporal-go", 80) }), Note, "Go SDK")
	requireOne(t, examine(t, func(p *installation) {
		p.unversioned()
		p.metadata()["allowPacking"] = "true"
		p.temporal.busyPods("temporal-go", 15)
	}), Note, "Go SDK")
}

func TestWorkersWithASidecarNeedNoAdvice(t *testing.T) {
	require.Empty(t, examineWorkers(t, func(f *fakeTemporal) {
		f.busyPods("temporal-go", 15)
		f.busyPods(temporal.SidecarSDK, 15)
		f.heartbeats[15].Activity.Total = 0
		f.poll(temporal.SessionQueueOf(jobs.Name), temporal.Poller{Identity: "1@pod"})
	}))
}

func TestWorkerThatOutlastsItsSidecarInTheListNeedsNoAdvice(t *testing.T) {
	require.Empty(t, examine(t, func(p *installation) {
		p.unversioned()
		p.temporal.run("temporal-go", "1.49.0")
		p.initContainers = []corev1.Container{{Name: sidecarapi.ContainerName}}
	}))
}
