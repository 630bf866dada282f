package why

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// endings is the events that tell how a run, or the attempt at one, ended.
var endings = []model.TaskEventType{
	model.EventTerminated, model.EventDriverFailure, model.EventSetupFailure, model.EventFailedValidation,
	model.EventArtifactFailed, model.EventHookFailed, model.EventRestoreFailed,
}

// failure is how a task last failed.
type failure struct {
	symptom
	what  string // a predicate: "exited with code 3"
	event *model.TaskEvent
	// told is set if the event's own words are evidence.
	told bool
}

// failureOf finds why a task last ended. It returns false if it has not, or was restarted on purpose.
func failureOf(t task) (failure, bool) {
	found := func(cause model.Cause, event *model.TaskEvent, told bool, format string, args ...any) (failure, bool) {
		what := fmt.Sprintf(format, args...)
		return failure{symptom{cause, t.Name, what}, what, event, told}, true
	}
	// An event that dooms a task says why, and what follows is only its execution.
	if i := slices.IndexFunc(t.Events, func(e *model.TaskEvent) bool { return e != nil && e.FailsTask && e.Type != model.EventNotRestarting }); i >= 0 {
		if doom := t.Events[i]; strings.HasPrefix(doom.DisplayMessage, "Template") {
			return found(model.CauseTemplate, doom, true, "could not render a template")
		}
		return found(model.CauseStartFailed, t.Events[i], true, "was failed by its client")
	}
	event, at := t.last(endings...)
	if event == nil {
		return failure{}, false
	}
	_, started := lastOf(t.Events[:at], model.EventStarted)
	signal, signalled := lastOf(t.Events[:at], model.EventRestartSignaled)
	revival, _ := lastOf(t.Events[at:], model.EventRestartSignaled)
	switch {
	case revival != nil && !t.Failed:
		return failure{}, false
	case event.Type == model.EventArtifactFailed:
		return found(model.CauseArtifact, event, true, "could not download an artifact")
	case event.Type == model.EventDriverFailure && strings.Contains(event.DisplayMessage, "Failed to pull"):
		return found(model.CauseImage, event, true, "could not download its image")
	case event.Type == model.EventRestoreFailed:
		return found(model.CauseCrashing, event, true, "vanished")
	case event.Type != model.EventTerminated:
		return found(model.CauseStartFailed, event, true, "could not be started")
	case signalled > started && strings.HasPrefix(signal.DisplayMessage, "healthcheck:"):
		return found(model.CauseCheck, signal, true, "was killed for a failing check")
	case signalled > started:
		return failure{}, false
	case event.Details["oom_killed"] == "true":
		return found(model.CauseOutOfMemory, event, false, "ran out of memory")
	case event.Signal != 0:
		return found(model.CauseCrashing, event, event.Message != "", "was killed by signal %d", event.Signal)
	}
	return found(model.CauseCrashing, event, event.Message != "", "exited with code %d", event.ExitCode)
}

// describe tells of a failure. What comes of it is for the caller to add.
func (in *inquiry) describe(a *model.Allocation, t task, how failure) finding {
	f := stuck(how.cause, "Task %q %s, %s.", t.Name, how.what, in.ago(nanos(how.event.Time)))
	if how.told {
		f.note("%s", sentence(how.event.DisplayMessage))
	}
	if how.cause == model.CauseCrashing && how.event.Type == model.EventTerminated && how.event.ExitCode == 0 && how.event.Signal == 0 {
		f.note("It is meant to keep running, so even that is a failure. Work that ends belongs in a batch job.")
	}
	if t.Restarts > 0 {
		f.note("Its restarts so far: %d.", t.Restarts)
	}
	switch how.cause {
	case model.CauseOutOfMemory:
		limit := t.Resources.MemoryMB
		if given := a.AllocatedResources; given != nil && given.Tasks[t.Name] != nil {
			limit = max(limit, int(given.Tasks[t.Name].Memory.MemoryMaxMB))
		}
		f.note("Its limit is %d MiB.", limit)
		f.advise("Raise memory or memory_max in the task's resources", "")
		in.attachLog(f, a, t.Name)
	case model.CauseCrashing, model.CauseCheck:
		in.attachLog(f, a, t.Name)
	default:
		f.advise("Mend that in the job, or on the node. To see all the events", in.command("alloc status").Line(short(a.ID)))
	}
	return f
}

// restarting finds a task that has failed, and waits to be started again.
func (in *inquiry) restarting(a *model.Allocation) (trouble, bool) {
	for _, t := range tasksOf(a) {
		event, _ := t.last(steps...)
		if t.State != model.TaskPending || event == nil || t.Restarts == 0 || event.Type == model.EventTemplate {
			continue
		}
		how, failed := failureOf(t)
		if !failed || how.event.Time < t.StartedAt.UnixNano() && !t.StartedAt.IsZero() {
			continue
		}
		return trouble{how.symptom, func() finding {
			f := in.describe(a, t, how)
			if event.Type != model.EventRestarting {
				f.Text += " It is being started again."
				return f
			}
			due := nanos(event.Time + event.StartDelay)
			f.Text += fmt.Sprintf(" It restarts %s.", in.until(due))
			f.dueAt(due)
			if in.overdue(due) {
				f.note("That was due %s.", in.ago(due))
				in.noteContact(f, a)
			}
			return f
		}}, true
	}
	return trouble{}, false
}

// justRestarted finds a task that runs, but has not run for long since it failed. A crash loop is mostly seen so.
func (in *inquiry) justRestarted(a *model.Allocation) (trouble, bool) {
	for _, t := range tasksOf(a) {
		if t.State != model.TaskRunning || t.Restarts == 0 || in.overdue(t.StartedAt) {
			continue
		}
		if how, failed := failureOf(t); failed && how.cause != model.CauseStartFailed {
			how.detail += ", running"
			return trouble{how.symptom, func() finding {
				f := in.describe(a, t, how)
				f.State = model.StandingWaiting
				f.Text += fmt.Sprintf(" It has run again for %s.", in.age(t.StartedAt))
				return f
			}}, true
		}
	}
	return trouble{}, false
}

// downfall is the trouble of a failed allocation: that of its task which failed first.
func (in *inquiry) downfall(a *model.Allocation) trouble {
	tasks := slices.DeleteFunc(tasksOf(a), func(t task) bool { return !t.Failed })
	slices.SortStableFunc(tasks, func(a, b task) int { return a.FinishedAt.Compare(b.FinishedAt) })
	for _, t := range tasks {
		if how, ok := failureOf(t); ok {
			return trouble{how.symptom, func() finding { return in.describe(a, t, how) }}
		}
	}
	return trouble{symptom{cause: model.CauseStartFailed}, func() finding {
		f := stuck(model.CauseStartFailed, "It failed %s.", in.ago(a.FailedAt()))
		if a.ClientDescription != "" {
			f.note("%s", sentence(a.ClientDescription))
		}
		f.advise("See its events", in.command("alloc status").Line(short(a.ID)))
		return f
	}}
}

// failed explains a failed allocation that has not been replaced, and says when it will be.
func (in *inquiry) failed(r *rehearsal, a *model.Allocation) trouble {
	t := in.downfall(a)
	due, held := in.replacement(r, a)
	t.detail += ", held: " + strconv.FormatBool(held != "")
	describe := t.describe
	t.describe = func() finding {
		f := describe()
		force := in.command("job eval -force-reschedule").Line(in.Job.ID)
		if before := len(a.Reschedules()); before > 0 {
			f.note("At least %s failed before it.", count(before, "allocation"))
		}
		switch {
		case held != "":
			f.Cause = model.CauseHeld
			f.Text += " It is held: nothing replaces it until you ask."
			f.note("%s", held)
			f.advise("Once the cause is mended, start it again", force)
		case due.After(in.now):
			f.Text += fmt.Sprintf(" The allocation is replaced %s.", in.until(due))
			f.dueAt(due)
			f.advise("Replace it now", force)
		default:
			f.Text += " The allocation's replacement is due."
		}
		return f
	}
	return t
}

// replacement returns when a failed allocation is replaced, or else why it is held.
func (in *inquiry) replacement(r *rehearsal, a *model.Allocation) (due time.Time, held string) {
	group, _ := in.Job.Group(a.TaskGroup)
	policy, d := group.ReschedulePolicy, r.deployment
	switch {
	case r.followed[a.ID] || a.DesiredTransition.ShouldForceReschedule():
		return in.now, ""
	case in.Job.Type == model.JobTypeSystem:
		return due, "A system job's allocation is replaced only when the job or a node changes."
	case in.Job.Type == model.JobTypeSysBatch:
		return due, "A sysbatch job's allocations are not rescheduled."
	case !policy.Enabled():
		return due, "The reschedule block allows no attempts."
	case a.Held(in.Job):
		return due, fmt.Sprintf("The reschedule block's %s in %s %s used up.", count(policy.Attempts, "attempt"), span(policy.Interval), agree(policy.Attempts, "is", "are"))
	case d != nil && d.Status != model.DeploymentSuccessful && !d.Active() && a.DeploymentID == d.ID:
		return due, "What a failed deployment placed is not rescheduled."
	}
	if eval := r.followUp(a); eval != nil {
		return eval.WaitUntil, ""
	}
	due, _ = a.NextReschedule(policy)
	return due, ""
}
