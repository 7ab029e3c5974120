package cli

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// controls maps each command to the answer that accepts it.
var controls = map[string]v1alpha1.ControlAnswer{
	"abort orders":           {Control: v1alpha1.ControlAbort, Value: "v2", Accepted: true},
	"pause orders":           {Control: v1alpha1.ControlPause, Value: "v2", Accepted: true},
	"resume orders":          {Control: v1alpha1.ControlResume, Value: "v2", Accepted: true},
	"retry orders":           {Control: v1alpha1.ControlRetry, Value: "v2", Accepted: true},
	"promote orders":         {Control: v1alpha1.ControlPromote, Value: "v2", Accepted: true},
	"promote orders --full":  {Control: v1alpha1.ControlPromoteFull, Value: "v2", Accepted: true},
	"release orders":         {Control: v1alpha1.ControlRelease, Value: "true", Accepted: true},
	"reclaim orders":         {Control: v1alpha1.ControlReclaim, Value: "true", Accepted: true},
	"wake orders v1 --for=0": {Control: v1alpha1.ControlWake, Value: "v1 0s", Accepted: true},
}

func withOrders(t *testing.T) *apiServer {
	s := newAPIServer(t)
	s.add("orders", "")
	return s
}

func TestAnAcceptedControlSaysSo(t *testing.T) {
	for command, want := range map[string]string{
		"abort orders":           "Accepted abort for build v2 of shop/orders\n",
		"promote orders --full":  "Accepted promote for build v2 of shop/orders\n",
		"release orders":         "Accepted release for shop/orders\n",
		"wake orders v1 --for=0": "Build v1 may sleep again\n",
	} {
		s := withOrders(t)
		s.writeAnswer("orders", v1alpha1.ControlAnswer{Control: controls[command].Control, Message: "An earlier refusal"})
		s.answerWith(controls[command])
		out, err := s.run(command)
		require.NoError(t, err, command)
		assert.Equal(t, want, out)
	}
}

func TestARefusalFailsWithTheAnswer(t *testing.T) {
	for command, answer := range controls {
		s := withOrders(t)
		answer.Accepted, answer.Message = false, "Refused: build v2 is already Current"
		s.answerWith(answer)
		out, err := s.run(command)
		assert.EqualError(t, err, answer.Message+"\nTo see where it stands, run: neaptide status -n shop orders", command)
		assert.Empty(t, out, command)
	}
}

func TestAnAnnotationThatGoesUnansweredIsNotAccepted(t *testing.T) {
	for command, answer := range controls {
		for _, answeredBefore := range []bool{false, true} {
			s := withOrders(t)
			if answeredBefore {
				s.writeAnswer("orders", answer)
			}
			s.afterPatch = s.removeAnnotations
			out, err := s.run(command)
			assert.ErrorContains(t, err, "has gone with no answer", command)
			assert.Empty(t, out, command)
		}
	}
}

func TestTheAnswerToAnotherRequestIsNotOurs(t *testing.T) {
	s := withOrders(t)
	s.answerWith(v1alpha1.ControlAnswer{Control: v1alpha1.ControlAbort, Value: "v3", Accepted: true})
	out, err := s.run("abort orders")
	assert.ErrorContains(t, err, `another request, "v3"`)
	assert.Empty(t, out)
}

func TestARequestThatNobodyTakesStands(t *testing.T) {
	out, err := withOrders(t).run("abort orders --timeout=10ms")
	assert.ErrorContains(t, err, "the request stands")
	assert.Empty(t, out)
}

func TestAControlDoesNotGuessItsBuild(t *testing.T) {
	for patch, want := range map[string]string{"{metadata: {generation: 2}}": "--build", "{status: {targetBuildID: null}}": "no build yet"} {
		s := withOrders(t)
		s.merge("orders", patch)
		_, err := s.run("promote orders")
		assert.ErrorContains(t, err, want)
		assert.Empty(t, s.patches)

		s.answerWith(controls["abort orders"])
		_, err = s.run("abort orders --build=v2")
		assert.NoError(t, err)
	}
}

func TestWakeOfAnUnknownBuildListsTheBuilds(t *testing.T) {
	s := withOrders(t)
	s.answerWith(v1alpha1.ControlAnswer{Control: v1alpha1.ControlWake, Value: "v0 10m0s", Message: "Refused to wake"})
	_, err := s.run("wake orders v0")
	assert.ErrorContains(t, err, "Refused to wake\nChoose one of: v2, v1")
}

func TestWakeWaitsForReadyPods(t *testing.T) {
	s := withOrders(t)
	s.answerWith(v1alpha1.ControlAnswer{Control: v1alpha1.ControlWake, Value: "v1 10m0s", Accepted: true})
	_, err := s.run("wake orders v1 --timeout=100ms")
	assert.ErrorContains(t, err, "no ready pods yet")

	s.merge("orders", `{status: {versions: [{buildID: v1, awakeUntil: "2026-03-01T12:00:00Z", pools: [{replicas: 1, readyReplicas: 1}]}]}}`)
	out, err := s.run("wake orders v1")
	require.NoError(t, err)
	assert.Equal(t, "Build v1 is awake for 10m0s\n", out)
}

func TestAnAbortDoesNotWaitForTheStatus(t *testing.T) {
	s := withOrders(t)
	s.merge("orders", "{metadata: {generation: 2}}")
	s.answerWith(controls["abort orders"])
	out, err := s.run("abort orders")
	require.NoError(t, err)
	assert.Contains(t, out, "Accepted")
}
