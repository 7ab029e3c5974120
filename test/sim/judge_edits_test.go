package sim

import (
	"reflect"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/neaptide-dev/neaptide/test/sim/model"
)

// edit is a person's change to a Deployment's pod template.
type edit struct {
	buildID  string
	original *corev1.PodTemplateSpec
	standing stopwatch
}

// judgeTemplate takes a nil before for a new Deployment.
func (r *run) judgeTemplate(actor model.Actor, before, after *appsv1.Deployment) {
	if before == nil || before.Generation == after.Generation || equality.Semantic.DeepEqual(&before.Spec.Template, &after.Spec.Template) {
		return
	}
	e, edited := r.edits[after.UID]
	restored := edited && equality.Semantic.DeepEqual(e.original, &after.Spec.Template)
	switch {
	case actor == neaptide:
		r.require(4, restored, "Neaptide gave %s another pod template", after.Name)
		// An apply that has other news as well does not count as undoing.
		if reflect.DeepEqual(before.Annotations, after.Annotations) {
			r.pass.editsUndone++
		}
		delete(r.edits, after.UID)
	case restored:
		delete(r.edits, after.UID)
	case !edited:
		r.edits[after.UID] = edit{buildID: buildOf(after), original: &before.Spec.Template}
	}
}

func (r *run) judgeEditsLeft() {
	for uid, e := range r.edits {
		// A build that is due to go is not repaired, and cannot go until its revision says so.
		cannotGo := r.during(oldRevisionsLocked) && r.isOld(e.buildID) && !r.temporal.Routing.Routes(e.buildID)
		waited := e.standing.while(r.live() && !cannotGo && !r.during(outages...) && !r.during(staleCache) && r.wholeFor(e.buildID) > 0)
		r.edits[uid] = e
		r.require(9, waited < 2*reaction, "an edit to the pod template of %s has stood for %s", e.buildID, waited)
	}
}

// judgePass runs when a pass has ended, and its process lives.
func (r *run) judgePass() {
	// After a lost reply, Neaptide cannot know that it has undone anything.
	r.require(9, r.pass.editsTold >= r.pass.editsUndone || !r.replyLostAt.Before(r.pass.beganAt), "an edit was undone with no event")
}
