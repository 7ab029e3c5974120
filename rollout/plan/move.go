package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/neaptide-dev/neaptide/internal/temporal"
	"github.com/neaptide-dev/neaptide/rollout/api/v1alpha1"
)

// A workflow is moved by an override. Its children and later runs would inherit that, and so never
// reach a newer build. Each override is therefore lifted once its workflow has run on the new build.

// visibilityLag is how long a change to a workflow may take to show in a list.
const visibilityLag = 10 * time.Second

// MovedIn is set on a build for as long as workflows that were moved to it may have their override.
type MovedIn struct {
	From []string `json:"from"`
	// At is when the latest was moved.
	At time.Time `json:"at"`
}

// Overridden is what a scan of those workflows has found.
type Overridden struct {
	// Arrived have run on the build.
	Arrived []temporal.Run
	// NoneSince, if set, is the start of a whole scan that found no override.
	NoneSince time.Time
}

// MoveNeeds lists the reads that moves of workflows need.
type MoveNeeds struct {
	// Count is a build whose pinned workflows need a fresh count, or empty.
	Count string
	// Move is under way, unless it is zero.
	Move v1alpha1.MoveStatus
}

// NeedsOfMove says what to read.
func NeedsOfMove(snapshot Snapshot) (needs MoveNeeds) {
	if len(snapshot.Builds) > 0 && !snapshot.Builds[0].Progress.Manager.Move.Done {
		needs.Move = snapshot.Builds[0].Progress.Manager.Move
		needs.Count = needs.Move.From
	}
	if r, asked := snapshot.request(v1alpha1.ControlMove); asked {
		move, _ := v1alpha1.ParseMove(r.Value) // The answer tells of a bad value.
		needs = MoveNeeds{Count: move.From}
	}
	return needs
}

// askToMove answers a request with what it would do or does, or else says why not.
func (p *planner) askToMove(r Request) (detail, refusal string) {
	move, err := v1alpha1.ParseMove(r.Value)
	if err != nil {
		return "", `the value must be JSON, as in {"from": "v1-5d8f", "to": "v2-77c1", "apply": true}`
	} else if p.Unread.IsSet() {
		return "", p.Unread.Message
	}
	move.To = cmp.Or(move.To, p.Routing.Current)
	if refusal := p.whyNotMove(move.From, move.To); refusal != "" {
		return "", refusal
	}
	count, err := p.pinnedOn(move.From).Get()
	if err != nil {
		return "", fmt.Sprintf("the workflows of build %s cannot be counted: %v", move.From, err)
	}
	if !move.Apply {
		return fmt.Sprintf("Open workflows that would move from build %s to build %s: %d", move.From, move.To, count), ""
	}
	p.Builds[0].Progress.Manager.Move = v1alpha1.MoveStatus{From: move.From, To: move.To}
	return fmt.Sprintf("Open workflows to move from build %s to build %s: %d", move.From, move.To, count), ""
}

func (p *planner) whyNotMove(fromID, toID string) string {
	switch to := p.build(toID); {
	case !p.knows(fromID):
		return fmt.Sprintf("there is no build %q", fromID)
	case p.returning().exists() && p.returning().From == fromID:
		return fmt.Sprintf("build %s is still being rolled back. Try again in a minute", fromID)
	case p.Routing.Routes(fromID):
		return fmt.Sprintf("build %s still gets new workflows. Roll it back, or deploy another, first", fromID)
	case to == nil:
		return fmt.Sprintf("there is no build %q to move to", toID)
	case fromID == toID:
		return fmt.Sprintf("the workflows are on build %s already", toID)
	case to.Version.Status == temporal.NotRegistered || to.Damage.IsSet() || len(to.Pools) == 0:
		return fmt.Sprintf("build %s has no workers that Temporal knows", toID)
	}
	return ""
}

// knows reports whether there is such a build, or such a foreign version.
func (p *planner) knows(buildID string) bool {
	return p.build(buildID) != nil || p.foreign(buildID).ID != ""
}

func (p *planner) pinnedOn(buildID string) Reading[int64] {
	if b := p.build(buildID); b != nil {
		return b.Pinned
	}
	return p.foreign(buildID).Pinned
}

func (p *planner) isMovingTo(b *Build) bool {
	m := p.Builds[0].Progress.Manager.Move
	return m.To == b.ID && !m.Done
}

// moveWorkflows plans the next overrides of a move, and the lifting of those that have done their work.
func (p *planner) moveWorkflows() {
	m := &p.Builds[0].Progress.Manager.Move
	if m.Done && !p.knows(m.From) {
		*m = v1alpha1.MoveStatus{}
	} else if m.From != "" && !m.Done {
		p.goOnMoving(m)
	}
	if m.From != "" {
		p.plan.Report.Move = new(*m)
	}
	for i := range p.Builds {
		p.liftOverrides(&p.Builds[i])
	}
}

func (p *planner) goOnMoving(m *v1alpha1.MoveStatus) {
	if m.Message = p.whyNotMove(m.From, m.To); m.Message != "" {
		m.Done = true
		return
	}
	p.recheckIn(soon)
	runs, err := p.ToMove.Get()
	left, countErr := p.pinnedOn(m.From).Get()
	switch to := p.build(m.To); {
	case err != nil || countErr != nil:
		if _, asked := p.request(v1alpha1.ControlMove); !asked {
			m.Message = cmp.Or(err, countErr).Error()
		}
	case len(runs) > 0:
		in := &to.Progress.MovedIn
		if in.At = p.now; !slices.Contains(in.From, m.From) {
			in.From = append(slices.Clip(in.From), m.From)
		}
		p.decision(to).Pressing = true
		for _, run := range runs {
			p.decision(to).Overrides = append(p.decision(to).Overrides, temporal.Override{Run: run, BuildID: m.To})
		}
	case left > 0 && p.now.Sub(to.Progress.MovedIn.At) < visibilityLag:
	case left > 0:
		m.Done, m.Message = true, fmt.Sprintf("workflows are left (%d) on task queues that build %s does not poll", left, m.To)
		p.tell(&p.Builds[0], Warning(v1alpha1.ReasonWorkflowsMoved, "The move from build %s has ended, but %s", m.From, m.Message))
	default:
		m.Done = true
		p.tell(&p.Builds[0], Normal(v1alpha1.ReasonWorkflowsMoved, "The open workflows of build %s are now on build %s", m.From, m.To))
	}
}

func (p *planner) liftOverrides(b *Build) {
	in := &b.Progress.MovedIn
	if len(in.From) == 0 {
		return
	}
	p.recheckIn(whileRamps)
	found, _ := b.Overridden.Get() // The next pass tries again.
	for _, run := range found.Arrived {
		p.decision(b).Overrides = append(p.decision(b).Overrides, temporal.Override{Run: run})
	}
	if found.NoneSince.Sub(in.At) > visibilityLag && !p.isMovingTo(b) {
		*in = MovedIn{}
	}
}
