package reconcile

import (
	"cmp"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

const (
	// dueWindow is how near a time must be to count as now.
	dueWindow = time.Second

	// shareWindow is how far apart the times that share one follow-up may be.
	shareWindow = 5 * time.Second
)

// needOfFailed decides whether a failed allocation is replaced now, later, or is held.
func (g *group) needOfFailed(m *member) need {
	if m.DesiredTransition.ShouldForceReschedule() {
		return reschedule
	}
	switch at, eligible := g.nextReschedule(m); {
	case g.Job.Type == model.JobTypeSystem && g.retriesSystem(m):
		return reschedule
	case g.Job.Type.RunsToCompletion() && g.runsAgain(m.Allocation):
		return destructive
	case eligible && g.due(at):
		return reschedule
	case g.tasksDiffer(m.Allocation):
		return destructive
	}
	return nothing
}

// nextReschedule returns when a failed member is replaced unasked, and whether it is at all.
func (g *group) nextReschedule(m *member) (time.Time, bool) {
	at, eligible := m.NextReschedule(g.spec.ReschedulePolicy)
	// What a failed deployment placed would only fail again.
	doomed := g.current != nil && !g.current.Active() && m.DeploymentID == g.current.ID
	return at, eligible && !doomed && !g.Job.Type.PerNode()
}

// leave counts slots that this pass does not touch, and sees that their failures are rescheduled in time.
func (g *group) leave(slots []*slot) {
	for _, s := range slots {
		g.counts.Ignore++
		m := s.occupant
		if m == nil || m.class != failed || m.FollowupEvalID != "" && m.FollowupEvalID != g.Eval.ID {
			continue
		}
		if at, eligible := g.nextReschedule(m); eligible {
			g.counts.RescheduleLater++
			g.wakeAt(at, model.TriggerAllocReschedule, g.change(&model.AllocChange{ID: m.ID}))
		}
	}
}

// retriesSystem reports whether this evaluation replaces a failed allocation of a
// system job. Those have no delay, so a pass that the failure itself can cause must not.
func (g *group) retriesSystem(m *member) bool {
	switch g.Eval.TriggeredBy {
	case model.TriggerAllocFailure, model.TriggerDeployment, model.TriggerQueuedAllocs:
		return awaitsRoom(m)
	default:
		return true
	}
}

// awaitsRoom reports whether an earlier pass found no room for m's successor.
func awaitsRoom(m *member) bool {
	return m.RescheduleTracker != nil && m.RescheduleTracker.LastReschedule == model.RescheduleNoPlacement
}

// needOfAbsent decides whether an allocation that is out of reach gets a stand-in.
func (g *group) needOfAbsent(m *member) need {
	at, eligible := m.RescheduleAfter(g.spec.ReschedulePolicy, g.outSince(m))
	switch {
	case !eligible || !replaceable(m.Allocation) || g.Job.Type.PerNode():
		return nothing
	case g.due(at):
		return reschedule
	case m.class == disconnecting:
		g.wakeAt(at, model.TriggerAllocReschedule, m.cutOff)
	}
	return nothing
}

// markDisconnected records that an allocation has been cut off, and sees to its expiry.
func (g *group) markDisconnected(m *member) {
	if m.class != disconnecting {
		return
	}
	g.counts.Disconnect++
	m.cutOff = g.change(&model.AllocChange{ID: m.ID, ClientStatus: model.ClientUnknown, ClientDescription: descriptionDisconnected})
	g.wakeAt(g.Now.Add(disconnectOf(m.Allocation).LostAfter), model.TriggerDisconnectTimeout, m.cutOff)
}

// outSince returns when a member failed or was cut off.
func (g *group) outSince(m *member) time.Time {
	if m.class == disconnecting {
		return g.Now
	}
	return m.FailedAt()
}

// reschedule asks for a successor to a slot's failed occupant, or for a stand-in for its absent one.
func (g *group) reschedule(s *slot) {
	m := s.occupant
	if m == nil {
		m = s.absent[len(s.absent)-1]
	}
	g.counts.Place++
	p := g.replace(s, m.Allocation)
	if g.Job.Type != model.JobTypeSystem {
		g.counts.RescheduleNow++
		p.Tracker = m.Rescheduled(g.spec.ReschedulePolicy, g.outSince(m), g.Now)
	}
	if m.class != failed {
		return
	}
	p.IfPlaced = g.stopping(m.Allocation, descriptionRescheduled)
	p.IfPlaced.LastReschedule = model.RescheduleSucceeded
	if !awaitsRoom(m) {
		p.IfNot = &model.AllocChange{ID: m.ID, LastReschedule: model.RescheduleNoPlacement}
	}
}

func (r *reconciler) due(at time.Time) bool { return !at.After(r.Now.Add(dueWindow)) }

// timer is a time at which the job must be evaluated again.
type timer struct {
	at      time.Time
	trigger model.Trigger
	change  *model.AllocChange // is to name the follow-up; of two, the one that reschedules
}

func (r *reconciler) wakeAt(at time.Time, trigger model.Trigger, change *model.AllocChange) {
	r.timers = append(r.timers, timer{at, trigger, change})
}

// scheduleFollowUps turns the timers into evaluations. One that is shared waits
// for the last of its timers, so that no delay is cut short.
func (r *reconciler) scheduleFollowUps() {
	slices.SortStableFunc(r.timers, func(a, b timer) int {
		return cmp.Or(cmp.Compare(a.trigger, b.trigger), a.at.Compare(b.at))
	})
	var eval *model.Evaluation
	var first timer
	for _, t := range r.timers {
		if t.trigger != first.trigger || t.at.Sub(first.at) > shareWindow {
			first, eval = t, model.NewEvaluation(r.NewID(), r.Job, t.trigger, r.Now)
			eval.PreviousEval, eval.StatusDescription = r.Eval.ID, "created for delayed rescheduling"
			if t.trigger == model.TriggerDisconnectTimeout {
				eval.StatusDescription = "created for delayed disconnect timeout"
			}
			r.out.FollowUps = append(r.out.FollowUps, eval)
		}
		eval.WaitUntil = t.at
		if t.change.FollowupEvalID == "" || t.trigger == model.TriggerAllocReschedule {
			t.change.FollowupEvalID = eval.ID
		}
	}
}
