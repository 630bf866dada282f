package lifecycle

import (
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

func (Tick) apply(*step) {}

func (e Unblocked) apply(s *step) {
	s.State.Blocked = false
	for i := range s.State.Tasks {
		if t := &s.State.Tasks[i]; e.DataErr != nil && t.Phase != Dead {
			t.record(plain(model.EventMigrationFailed, "Starting without the previous allocation's data: "+e.DataErr.Error()), s.now)
		}
	}
}

func (e Wished) apply(s *step) {
	old := s.Wish.Alloc
	s.Wish = e.Wish
	alloc := s.Wish.Alloc
	if alloc == old {
		return
	}
	if !s.describesTasks(alloc) {
		// Tasks never change in place. Go on with the job that they were started from.
		patched := *alloc
		patched.Job, patched.TaskGroup = old.Job, old.TaskGroup
		s.Wish.Alloc = &patched
	}
	s.followDeployment()
	if alloc.ClientStatus == model.ClientUnknown {
		for _, t := range s.tasks(alive) {
			t.record(plain(model.EventReconnected, "Client reconnected"), s.now)
		}
	}
}

func (s *step) describesTasks(alloc *model.Allocation) bool {
	group, ok := alloc.Group()
	return ok && !slices.ContainsFunc(s.State.Tasks, func(t Task) bool {
		_, found := group.Task(t.Name)
		return !found
	})
}

func (e Unfit) apply(s *step) {
	if s.stopping() || s.toldToStop() {
		return
	}
	for _, t := range s.tasks(alive) {
		t.record(failing(setupFailure(e.Err)), s.now)
		if t.Phase == Waiting {
			s.die(t)
		}
	}
	s.beginStop()
}

// converge does all that the state calls for at this moment, whichever event led to it.
func (s *step) converge() {
	if s.State.Ended() && s.stopping() {
		s.judgeHealth()
		return
	}
	for _, t := range s.tasks(func(t *Task, _ *model.Task) bool { return t.Doomed }) {
		s.stop(t)
	}
	if !s.stopping() {
		s.considerStopping()
	}
	if s.stopping() {
		s.stopInOrder()
	}
	for _, t := range s.tasks(alive) {
		switch {
		case t.Phase == Killing && !s.now.Before(t.Due):
			t.Due = s.now.Add(killRetry)
			s.do(Kill{s.latestRun(t)})
		case s.mayStart(t):
			t.Admitted = true
			s.start(t)
		}
		s.payDebts(t)
	}
	s.judgeHealth()
}

func (s *step) mayStart(t *Task) bool {
	switch {
	case s.State.Blocked || s.mustStop(t):
		return false
	case t.Phase == Stranded: // the servers may have replaced it meanwhile, unless it belongs to this node
		return s.Wish.Confirmed || s.Wish.Alloc.Job.Type == model.JobTypeSystem
	}
	return t.Phase == Waiting && !s.now.Before(t.Due) && (t.Admitted || s.hasTurn(t))
}

// hasTurn reports whether the tasks that come before t in the start order have done their part.
func (s *step) hasTurn(t *Task) bool {
	hook := s.spec(t).Lifecycle.Phase()
	return s.none(func(other *Task, spec *model.Task) bool {
		switch otherHook := spec.Lifecycle.Phase(); {
		case hook == model.HookMain && otherHook == model.HookPrestart:
			return other.Phase != Dead && (other.Phase != Running || !spec.Lifecycle.IsSidecar())
		case hook == model.HookPoststart && otherHook == model.HookMain:
			return other.Phase != Dead && other.Phase != Running
		case hook == model.HookPoststop && otherHook != model.HookPoststop:
			return other.Phase != Dead
		}
		return false
	})
}

func (m Machine) stopping() bool { return !m.State.StopAt.IsZero() }

// toldToStop reports whether the allocation is no longer wanted.
func (m Machine) toldToStop() bool {
	return m.Wish.Alloc.Terminal() || m.Wish.Dropped || m.Wish.Destroyed
}

func (m Machine) skipsDelays() bool {
	return m.Wish.Destroyed || m.Wish.Alloc.DesiredTransition.SkipsShutdownDelay()
}

// cutOffDeadline is when stop_on_client_after runs out, or zero.
func (m Machine) cutOffDeadline() time.Time {
	disconnect := m.group().Disconnect
	if m.Wish.CutOffSince.IsZero() || disconnect == nil || disconnect.StopOnClientAfter == nil || *disconnect.StopOnClientAfter <= 0 {
		return time.Time{}
	}
	return m.Wish.CutOffSince.Add(*disconnect.StopOnClientAfter)
}

// mustStop reports whether t is doomed, or the stop of the allocation concerns it.
// Poststop tasks are spared, unless nothing ran that they could clean up after.
func (s *step) mustStop(t *Task) bool {
	if t.Doomed || !s.stopping() {
		return t.Doomed
	}
	return !isPoststop(s.spec(t)) || s.Wish.Destroyed || s.none(func(other *Task, _ *model.Task) bool { return other.Runs > 0 })
}

func (s *step) considerStopping() {
	failed := s.tasks(func(t *Task, _ *model.Task) bool { return t.Phase == Dead && t.Report.Failed })
	cutOff := s.cutOffDeadline()
	var cause *model.TaskEvent
	switch {
	case s.toldToStop(), !cutOff.IsZero() && !s.now.Before(cutOff):
		s.beginStop()
		return
	case len(failed) > 0:
		cause = siblingFailed(failed[0].Name)
	case !s.none(func(t *Task, spec *model.Task) bool { return t.Phase == Dead && spec.Leader }):
		cause = plain(model.EventLeaderDead, "Leader Task in Group dead")
	case s.none(func(t *Task, spec *model.Task) bool {
		return t.Phase != Dead && !spec.Lifecycle.IsSidecar() && !isPoststop(spec)
	}):
		cause = plain(model.EventMainDead, "Main tasks in the group died")
	default:
		return
	}
	for _, t := range s.tasks(func(t *Task, spec *model.Task) bool { return t.Phase != Dead && !isPoststop(spec) }) {
		t.record(cause, s.now)
	}
	s.beginStop()
}

func (s *step) beginStop() {
	s.State.StopAt = s.now
	delay := s.group().ShutdownDelay
	if delay != nil && !s.none(func(t *Task, _ *model.Task) bool { return t.hasProcess() }) {
		s.State.StopAt = s.now.Add(*delay)
	}
}

// stopRank orders the tasks that have a process: the leader, the rest, and last the sidecars that serve them.
func stopRank(spec *model.Task) int {
	switch {
	case spec.Leader:
		return 0
	case spec.Lifecycle.IsSidecar():
		return 2
	}
	return 1
}

func (s *step) stopInOrder() {
	for _, t := range s.tasks(func(t *Task, _ *model.Task) bool { return !t.hasProcess() && s.mustStop(t) }) {
		s.stop(t)
	}
	if s.now.Before(s.State.StopAt) && !s.skipsDelays() {
		return
	}
	left := s.tasks(func(t *Task, _ *model.Task) bool { return t.Phase != Dead && s.mustStop(t) })
	for _, t := range left {
		if !slices.ContainsFunc(left, func(other *Task) bool { return stopRank(s.spec(other)) < stopRank(s.spec(t)) }) {
			s.stop(t)
		}
	}
}
