package why

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
)

// steps is the events that tell how far the start of a task has got.
var steps = []model.TaskEventType{
	model.EventTaskSetup, model.EventRestarting, model.EventDownloadingArtifacts, model.EventDriver, model.EventTemplate,
}

// notStarted finds what an allocation's pending tasks wait for.
func (in *inquiry) notStarted(a *model.Allocation) (trouble, bool) {
	pending := pendingTasks(a)
	if len(pending) == 0 {
		return trouble{}, false
	}
	// A task whose set-up has begun holds up those whose turn has not come.
	for _, t := range pending {
		if event, _ := t.last(steps...); event != nil {
			return in.settingUp(a, t, event), true
		}
	}
	for _, t := range tasksOf(a) {
		if t.Lifecycle.Phase() == model.HookPrestart && !t.Lifecycle.IsSidecar() && t.State == model.TaskRunning {
			return trouble{symptom{cause: model.CausePrestart, task: t.Name}, func() finding { return in.prestart(a, t, pending) }}, true
		}
	}
	for _, id := range slices.Concat([]string{a.PreviousAllocation}, a.PreemptedAllocations) {
		if other, ok := in.State.Alloc(id); ok && !other.ClientStatus.Terminal() && other.ClientStatus != model.ClientUnknown {
			return trouble{symptom{cause: model.CausePredecessor}, func() finding { return in.predecessor(a, other) }}, true
		}
	}
	if a.PreviousAllocation != "" && a.MigratesDisk() {
		return trouble{symptom{cause: model.CausePredecessor, detail: "disk"}, func() finding {
			f := waiting(model.CausePredecessor, "It is fetching the data of allocation %s, which it replaces.", short(a.PreviousAllocation))
			since := nanos(a.CreateTime)
			if previous, ok := in.State.Alloc(a.PreviousAllocation); ok {
				since = nanos(max(a.CreateTime, previous.ModifyTime)) // the data is sent once that one has ended
			}
			in.checkProgress(f, a, in.longOverdue(since))
			return f
		}}, true
	}
	return in.settingUp(a, pending[0], &model.TaskEvent{Time: a.CreateTime}), true
}

func (in *inquiry) settingUp(a *model.Allocation, t task, event *model.TaskEvent) trouble {
	since := in.age(nanos(event.Time))
	switch event.Type {
	case model.EventDownloadingArtifacts:
		return trouble{symptom{cause: model.CauseArtifact, task: t.Name}, func() finding {
			what := agree(len(t.Artifacts), "its artifact", "its artifacts")
			if source := event.Details[model.DetailArtifact]; source != "" {
				what = fmt.Sprintf("the artifact %q", source)
			}
			f := waiting(model.CauseArtifact, "Task %q is downloading %s.", t.Name, what)
			f.note("That has taken at least %s.", since)
			in.checkProgress(f, a, in.longOverdue(nanos(event.Time)))
			return f
		}}
	case model.EventDriver:
		return trouble{symptom{cause: model.CauseImage, task: t.Name}, func() finding {
			f := waiting(model.CauseImage, "Task %q is downloading the image %q.", t.Name, event.Details["image"])
			f.note("%s ago: %s", since, sentence(event.DisplayMessage))
			in.checkProgress(f, a, in.longOverdue(nanos(event.Time)))
			return f
		}}
	case model.EventTemplate:
		return trouble{symptom{cause: model.CauseTemplate, task: t.Name}, func() finding { return in.missingData(t, event) }}
	default:
		return trouble{symptom{cause: model.CauseStarting, task: t.Name}, func() finding { return in.starting(a, t, event) }}
	}
}

func (in *inquiry) starting(a *model.Allocation, t task, event *model.TaskEvent) finding {
	f := waiting(model.CauseStarting, "Task %q is being set up.", t.Name)
	if latest, _ := t.last(event.Type, model.EventHookMessage, model.EventReceived); latest != nil {
		f.note("%s: %s", in.ago(nanos(latest.Time)), sentence(latest.DisplayMessage))
	}
	in.checkProgress(f, a, in.overdue(nanos(event.Time+event.StartDelay)))
	return f
}

// checkProgress makes a step of a start stuck if it is late, or its node is silent.
func (in *inquiry) checkProgress(f finding, a *model.Allocation, late bool) {
	if in.ask(f, a, "").Outcome == Unreachable || late {
		f.State = model.StandingStuck
		in.noteContact(f, a)
		f.advise("See its events", in.command("alloc status").Line(short(a.ID)))
	}
}

// The forms in which a client names a variable that it waits for: in a template, and in a secret block.
var (
	templateVariable = regexp.MustCompile(`^nomad\.var\.block\((.+)@([^@.]+)\.[^@]*\)$`)
	secretVariable   = regexp.MustCompile(`^variable (\S+) in namespace ([^\s,]+), for secret `)
)

func (in *inquiry) missingData(t task, event *model.TaskEvent) finding {
	told := strings.TrimPrefix(event.DisplayMessage, "Missing: ")
	names := []string{told}
	if all := event.Details[model.DetailMissing]; all != "" {
		names = strings.Split(all, "\n")
	} else if lookups := strings.SplitAfter(told, "), "); len(lookups) > 1 {
		names = lookups
	}
	var advice []model.Advice
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ", ")
		m := templateVariable.FindStringSubmatch(names[i])
		if m == nil {
			m = secretVariable.FindStringSubmatch(names[i])
		}
		if m != nil {
			names[i] = fmt.Sprintf("the variable %q", m[1])
			advice = append(advice, model.Advice{Text: "Create " + names[i], Command: quote.Nomad("var put").Pinned(m[2]).Line(m[1], "KEY=VALUE")})
		}
	}
	f := stuck(model.CauseTemplate, "Task %q waits for data that is missing: %s", t.Name, sentence(list(names)))
	f.note("Its node said so %s. The task starts once all of it exists, and the task may read it.", in.ago(nanos(event.Time)))
	if f.Advice = first(advice, maxNamed); len(advice) < len(names) {
		f.advise("Create what is missing, or correct its name in the job", "")
	}
	return f
}

func (in *inquiry) prestart(a *model.Allocation, t task, pending []task) finding {
	held := pending[max(0, slices.IndexFunc(pending, func(t task) bool { return t.Lifecycle == nil }))].Name
	f := waiting(model.CausePrestart, "Task %q waits for the prestart task %q to end, which has run for %s.", held, t.Name, in.age(t.StartedAt))
	if !in.Job.Type.RunsToCompletion() && in.longOverdue(t.StartedAt) { // in batch work it may be a stage like any other
		f.State = model.StandingStuck
	}
	in.attachLog(f, a, t.Name)
	f.advise("If that task is meant to keep running, give its lifecycle block sidecar = true", "")
	return f
}

func (in *inquiry) predecessor(a, other *model.Allocation) finding {
	if !in.sees(in.Sight.JobsIn(other.Namespace), hiddenJobs) {
		return waiting(model.CausePredecessor, "It waits for the end of an allocation in another namespace, which it evicts.")
	}
	f := waiting(model.CausePredecessor, "It waits for the end of allocation %s, which it replaces.", short(other.ID))
	if other.ID != a.PreviousAllocation {
		f.Text = fmt.Sprintf("It waits for the end of allocation %s of the job %q, which it evicts.", short(other.ID), other.JobID)
	}
	if group, ok := other.Group(); ok && group.ShutdownDelay != nil && *group.ShutdownDelay > 0 {
		f.note("That one's group has a shutdown_delay of %s.", span(*group.ShutdownDelay))
	}
	for _, t := range first(slices.DeleteFunc(tasksOf(other), func(t task) bool { return t.State == model.TaskDead }), maxNamed) {
		if event, _ := t.last(model.EventKilling, model.EventWaitingShutdownDelay); event != nil {
			f.note("Its task %q, %s: %s", t.Name, in.ago(nanos(event.Time)), sentence(event.DisplayMessage))
		} else {
			f.note("Its task %q is %s.", t.Name, t.State)
		}
	}
	if in.ask(f, other, "").Outcome == Unreachable || in.longOverdue(nanos(a.CreateTime).Add(timeToStop(other))) {
		f.State = model.StandingStuck
		in.noteContact(f, other)
	}
	f.advise("See how far that one has got", quote.Nomad("alloc status").Pinned(other.Namespace).Line(short(other.ID)))
	return f
}

// timeToStop returns the longest that an allocation's job allows it to take over ending.
func timeToStop(a *model.Allocation) (d time.Duration) {
	group, ok := a.Group()
	if !ok {
		return 0
	}
	if group.ShutdownDelay != nil {
		d = *group.ShutdownDelay
	}
	for _, t := range group.Tasks {
		d += t.ShutdownDelay + t.KillTimeout
	}
	return d
}
