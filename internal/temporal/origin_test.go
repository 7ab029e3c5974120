package temporal

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWorkerIsMatchedToItsPod(t *testing.T) {
	const pod, sibling = "orders-v1-5d8f7c6b9-x2x9z", "orders-v1-5d8f7c6b9-bcdfg"
	for name, origin := range map[string]Origin{
		"by its host":             {Identity: "billing", Host: pod},
		"by Go's identity":        {Identity: "1@" + pod + "@jobs"},
		"by TypeScript's":         {Identity: "1@" + pod},
		"on the host's network":   {Identity: "1@" + pod, Host: "node-1"},
		"with a prefix":           {Identity: "worker-" + pod},
		"with a suffix":           {Identity: pod + "-worker1"},
		"by its full domain name": {Identity: "1@" + pod + ".orders.shop.svc"},
	} {
		assert.True(t, origin.RunsIn(pod), name)
		assert.False(t, origin.RunsIn(sibling), name)
	}
	assert.False(t, Origin{Identity: "billing", Host: "node-1"}.RunsIn(pod))
}

func TestWorkersCountAsOnePodOnlyIfTheyNameIt(t *testing.T) {
	cut := strings.Repeat("a", 50) + "-5d8f7c6x2x9z"
	for host, pods := range map[string]int{"orders-5d8f7c6b9-x2x9z": 1, cut: 1, "node-1": 2, "ip-10-0-1-23": 2, "gke-main-pool-1a2b3c4d-x7zq": 2} {
		heartbeats := map[string]bool{Origin{Host: host, Process: "1"}.PodKey(): true, Origin{Host: host, Process: "2"}.PodKey(): true}
		pollers := map[string]bool{Origin{Identity: "1@" + host + "@a"}.PodKey(): true, Origin{Identity: "1@" + host + "@b"}.PodKey(): true, Origin{Identity: "2@" + host}.PodKey(): true}
		assert.Len(t, heartbeats, pods, host)
		assert.Len(t, pollers, pods, host)
	}
}

func TestOnlyAWorkerThatNamesAnotherDeploymentsPodIsRuledOut(t *testing.T) {
	for origin, may := range map[Origin]bool{
		{Host: "mail-5d8f7c6b9-x2x9z"}:                    true,
		{Identity: "worker-mail-5d8f7c6b9-x2x9z"}:         true,
		{Identity: "billing", Host: "node-1"}:             true,
		{Host: strings.Repeat("a", 50) + "-5d8f7c6x2x9z"}: true,
		{Host: "bulk-mail-5d8f7c6b9-x2x9z"}:               false,
		{Identity: "1@mail-flows-5d8f7c6b9-x2x9z"}:        false,
	} {
		assert.Equal(t, may, origin.MayBelongTo("mail"), origin)
	}
}
