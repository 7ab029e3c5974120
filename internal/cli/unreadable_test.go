package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// eachUnreadable runs a test on a sound rollout "mail" beside a rollout "orders"
// that the CRD lets in, that Go cannot decode, and that no controller has seen since.
func eachUnreadable(t *testing.T, test func(t *testing.T, s *apiServer, field string)) {
	for container, field := range map[string]string{
		`ports: [{containerPort: 80808080808}]`:         "containers[0].ports[0].containerPort",
		`resources: {limits: {memory: "1e1.5"}}`:        "containers[0].resources.limits.memory",
		`resources: {limits: {memory: "1e-999999999"}}`: "containers[0].resources.limits.memory",
	} {
		t.Run(container, func(t *testing.T) {
			s := newAPIServer(t)
			s.add("mail", "image: mail")
			s.add("orders", container)
			s.merge("orders", "{metadata: {generation: 2}}")
			test(t, s, field)
		})
	}
}

func TestCommandsNameAnUnreadableRolloutAndItsField(t *testing.T) {
	eachUnreadable(t, func(t *testing.T, s *apiServer, field string) {
		for _, command := range []string{"status", "status -A", "status orders"} {
			out, err := s.run(command)
			require.NoError(t, err, command)
			assert.Contains(t, out, "shop/orders  Stalled (InvalidSpec)", command)
			assert.Equal(t, 1, strings.Count(out, field), out)
			assert.Equal(t, command != "status orders", strings.Contains(out, "shop/mail  Progressing"), out)
		}
		_, err := s.run("wait orders --timeout=5s")
		assert.ErrorContains(t, err, field)
		out, err := s.run("doctor")
		assert.ErrorContains(t, err, "problems found")
		assert.Contains(t, out, "WorkerRollout shop/orders")
		assert.Contains(t, out, field)
	})
}

func TestCompletionOutlastsAnUnreadableRollout(t *testing.T) {
	eachUnreadable(t, func(t *testing.T, s *apiServer, _ string) {
		assert.Contains(t, s.complete("abort"), "mail\norders\n")
		assert.Contains(t, s.complete("wake", "orders"), "v1\tCurrent")
		assert.Contains(t, s.complete("abort", "orders", "--build"), "v2\tRamping")
	})
}

func TestControlsReachAnUnreadableRolloutAndLeaveItsSpec(t *testing.T) {
	eachUnreadable(t, func(t *testing.T, s *apiServer, _ string) {
		for command, answer := range controls {
			s.answerWith(answer)
			_, err := s.run(command)
			require.NoError(t, err, command)
			assert.JSONEq(t, fmt.Sprintf(`{"metadata": {"resourceVersion": "7", "annotations": {%q: %q}}}`, answer.Control, answer.Value), s.patches[len(s.patches)-1])
		}
	})
}

func TestStatusPrintsNoPartOfAnUnreadableSpec(t *testing.T) {
	eachUnreadable(t, func(t *testing.T, s *apiServer, field string) {
		for _, command := range []string{"status orders -o json", "status orders -o yaml"} {
			out, err := s.run(command)
			require.NoError(t, err)
			assert.NotContains(t, out, "worker")
			assert.Regexp(t, `unreadable"?: `, out)
			assert.Contains(t, out, field)
		}

		out, err := s.run("status -o json")
		require.NoError(t, err)
		var list v1alpha1.WorkerRolloutList
		require.NoError(t, json.Unmarshal([]byte(out), &list))
		mail, orders := list.Items[0], list.Items[1]
		assert.Equal(t, "WorkerRolloutList WorkerRollout", list.Kind+" "+mail.Kind)
		assert.Equal(t, "mail", mail.Spec.Template.Spec.Containers[0].Image)
		assert.Zero(t, orders.Spec)
		assert.Equal(t, "v2", orders.Status.TargetBuildID)
	})
}
