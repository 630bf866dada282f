package lifecycle

import (
	"errors"
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// ErrCalledOff is the error of a StartFailed that follows a CallOff.
var ErrCalledOff = errors.New("the start was called off")

type explainedError struct {
	error
	event *model.TaskEvent
}

func (e explainedError) Unwrap() error { return e.error }

// Explain gives the error of a StartFailed the event that is to record it, unless it has one.
func Explain(err error, event *model.TaskEvent) error {
	if _, ok := errors.AsType[explainedError](err); ok {
		return err
	}
	return explainedError{err, event}
}

// SetupFailed explains err as a Setup Failure.
func SetupFailed(err error) error { return Explain(err, setupFailure(err)) }

// living returns the named task, unless it is dead.
func (s *step) living(name string) (*Task, bool) {
	for _, t := range s.tasks(alive) {
		if t.Name == name {
			return t, true
		}
	}
	return nil, false
}

func (e Noted) apply(s *step) {
	switch t, ok := s.living(e.Task); {
	case !ok:
	case e.Event.FailsTask:
		s.doom(t, e.Event)
	default:
		t.record(e.Event, s.now)
	}
}

// doom fails a task whatever its restart policy, unless it is on its way out already.
func (s *step) doom(t *Task, cause *model.TaskEvent) {
	if !s.mustStop(t) {
		t.record(cause, s.now)
		t.Doomed = true
	}
}

func (e Completed) apply(s *step) {
	if t, ok := s.living(e.Task); ok && !slices.Contains(t.Done, e.Key) {
		t.Done = append(slices.Clip(t.Done), e.Key)
	}
}
