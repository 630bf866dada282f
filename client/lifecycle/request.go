package lifecycle

import (
	"errors"
	"fmt"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
)

// ErrNotRunning refuses a request that needs a process.
var ErrNotRunning = errors.New("Task not running")

func (e RestartAsked) apply(s *step) {
	if s.stopping() {
		s.do(Refuse{s.tooLateToRestart()})
		return
	}
	reason := "User requested running tasks to restart"
	if e.All {
		reason = "User requested all tasks to restart"
	} else if e.Task != "" {
		reason = "User requested task to restart"
	}
	targets, ok := s.targets(e.Task, func(t *Task) bool { return t.Phase == Running || e.All && t.Phase == Dead })
	if !ok {
		return
	}
	for _, t := range targets {
		t.record(restartSignaled(reason), s.now)
		if e.All {
			t.Admitted = false // the start order holds again
		}
		if t.Phase == Dead {
			s.restart(t, "", 0)
			continue
		}
		t.Rerun = true
		s.interrupt(t)
	}
}

func (s *step) tooLateToRestart() error {
	const refusal = "restart of an alloc that should not run"
	if s.Status().ClientStatus != model.ClientFailed {
		return errors.New(refusal)
	}
	command := quote.Nomad("job eval -force-reschedule").In(s.Wish.Alloc.Namespace).Line(s.Wish.Alloc.JobID)
	return fmt.Errorf("%s: it has failed; replace it with: %s", refusal, command)
}

func (e SignalAsked) apply(s *step) {
	targets, _ := s.targets(e.Task, (*Task).hasProcess)
	for _, t := range targets {
		t.record(signaling(e.Signal), s.now)
		s.do(Signal{Run: s.latestRun(t), Name: e.Signal})
	}
}

// targets returns the named task, or all if name is empty, as far as they are
// fit for a request. If none is, it refuses the request.
func (s *step) targets(name string, fit func(*Task) bool) ([]*Task, bool) {
	if _, known := s.group().Task(name); name != "" && !known {
		s.do(Refuse{fmt.Errorf("Could not find task %s", name)})
		return nil, false
	}
	targets := s.tasks(func(t *Task, _ *model.Task) bool { return (name == "" || t.Name == name) && fit(t) })
	if len(targets) == 0 {
		s.do(Refuse{ErrNotRunning})
	}
	return targets, len(targets) > 0
}
