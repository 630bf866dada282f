package reconcile

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// class is what an allocation means for its slot.
type class int

const (
	// These have no part in a slot.

	gone     class = iota // stopped, and nothing is owed in its stead
	unwanted              // to be stopped: its job, group or deployment is over, or another took over

	// These leave their slot to a successor.

	vacated   // stopped by an earlier plan, and not replaced yet
	lost      // on a node that is gone
	migrating // marked to move
	exited    // a service whose tasks ended without failing

	// These are out of reach. They keep their slot, but may share it with a stand-in.

	disconnecting // its node has just been cut off
	disconnected  // already unknown

	// These occupy their slot. Of several, the one that comes last here stays.

	fenced   // lost, but its client may not have stopped it yet
	failed   // to be rescheduled now, later, or when a user asks
	running  // pending or running
	finished // batch work that is not to run again
)

// member is an allocation and its class.
type member struct {
	*model.Allocation
	class  class
	cutOff *model.AllocChange // what marks it unknown, if it is disconnecting
}

// classify decides an allocation's class.
func (g *group) classify(a *model.Allocation) class {
	obsolete := g.spec == nil || a.Job.CreateIndex != g.Job.CreateIndex || g.abandonedCanary(a)
	switch {
	case obsolete && a.ServerTerminal():
		return gone
	case obsolete && a.ClientStatus == model.ClientComplete && a.Job.Type.RunsToCompletion():
		return gone // and left as it is, as the record that its work was done
	case obsolete:
		return unwanted
	case a.ServerTerminal():
		return g.classifyStopped(a)
	case a.ClientStatus.Terminal():
		return g.classifyEnded(a)
	default:
		return g.classifyLive(a)
	}
}

// classifyStopped is for an allocation that the servers have told to stop.
func (g *group) classifyStopped(a *model.Allocation) class {
	wasLost, moved := a.DesiredDescription == descriptionLost, a.DesiredDescription == whyMoved(a)
	switch {
	case a.Replaced():
		return gone
	case wasLost && !g.due(fenceEnd(a, g.Now)):
		return fenced
	case moved && g.drainedForGood(a):
		if g.runsAgain(a) {
			return gone
		}
		return finished
	case wasLost, moved, a.DesiredStatus == model.DesiredEvict:
		return vacated
	default:
		return gone
	}
}

// classifyEnded is for a wanted allocation whose tasks have ended.
func (g *group) classifyEnded(a *model.Allocation) class {
	batch := g.Job.Type.RunsToCompletion()
	switch {
	case a.ClientStatus == model.ClientComplete && batch && g.runsAgain(a):
		return gone
	case a.ClientStatus == model.ClientComplete && batch:
		return finished
	case a.Replaced():
		return unwanted
	case a.ClientStatus == model.ClientFailed:
		return failed
	default:
		return exited
	}
}

// classifyLive is for a wanted allocation whose tasks are not known to have ended.
func (g *group) classifyLive(a *model.Allocation) class {
	node, exists := g.Nodes.Node(a.NodeID)
	cutOff := !exists || node.Status == model.NodeDown || node.Status == model.NodeDisconnected
	unknown := a.ClientStatus == model.ClientUnknown
	// With lost_after, an allocation that must never run twice is waited for without end.
	patient := exists && !g.expired(a) || disconnectOf(a).LostAfter > 0 && !replaceable(a)
	switch {
	case (cutOff || unknown) && (!patient || a.ClientStatus == model.ClientPending):
		return lost
	case a.DesiredTransition.ShouldMigrate():
		return migrating
	case unknown:
		return disconnected
	case cutOff:
		return disconnecting
	default:
		return running
	}
}

// runsAgain reports whether the job has changed so that batch work which has ended is due again.
func (g *group) runsAgain(a *model.Allocation) bool {
	if g.Job.Type == model.JobTypeBatch {
		return a.Job.Version != g.Job.Version
	}
	return g.tasksDiffer(a)
}

// drainedForGood reports whether a is batch work that a drain ends without a replacement.
func (g *group) drainedForGood(a *model.Allocation) bool {
	return g.Job.Type.RunsToCompletion() && a.DesiredTransition.SkipsReplacement()
}

// abandonedCanary reports whether a is a canary that can no longer be promoted.
// A system job's canary has replaced the old allocation, and so has to stay.
func (g *group) abandonedCanary(a *model.Allocation) bool {
	if !a.DeploymentStatus.IsCanary() || g.Job.Type.PerNode() {
		return false
	}
	d := g.Deployment
	if d == nil || d.ID != a.DeploymentID || !g.ofThisVersion(d) {
		return true
	}
	state := d.TaskGroups[g.name]
	return !d.Active() && (state == nil || !state.Promoted)
}

// stranded reports whether no client will ever report the end of a's tasks.
func (r *reconciler) stranded(a *model.Allocation) bool {
	if a.ClientStatus.Terminal() {
		return false
	}
	node, exists := r.Nodes.Node(a.NodeID)
	return !exists || node.Status == model.NodeDown || a.ClientStatus == model.ClientUnknown && r.expired(a)
}

// expired reports whether an allocation that is out of reach has used up its lost_after.
func (r *reconciler) expired(a *model.Allocation) bool {
	lostAfter := disconnectOf(a).LostAfter
	return lostAfter <= 0 || a.ClientStatus == model.ClientUnknown && r.due(a.FailedAt().Add(lostAfter))
}

// disconnectOf returns the disconnect block that a's client knows.
func disconnectOf(a *model.Allocation) model.DisconnectStrategy {
	if spec, ok := a.Group(); ok && spec.Disconnect != nil {
		return *spec.Disconnect
	}
	return model.DisconnectStrategy{}
}

// replaceable reports whether another allocation may run while a is out of reach.
func replaceable(a *model.Allocation) bool {
	replace := disconnectOf(a).Replace
	return replace == nil || *replace
}

// fenceEnd returns when the client of a lost allocation will have stopped it by
// itself, or the zero time if it does not. One not yet marked lost is lost now.
func fenceEnd(a *model.Allocation, now time.Time) time.Time {
	after := disconnectOf(a).StopOnClientAfter
	if after == nil {
		return time.Time{}
	}
	if since, ok := a.MarkedAt(model.ClientLost); ok {
		return since.Add(*after)
	}
	if a.ClientStatus.Terminal() {
		return time.Time{}
	}
	return now.Add(*after)
}
