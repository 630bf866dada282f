package why

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// patience is how long something that should take a moment may take, before it counts as stuck.
const patience = 30 * time.Second

func (in *inquiry) overdue(since time.Time) bool { return in.now.Sub(since) > patience }

// longPatience is the same for what may well take minutes, such as a download. It is the default progress_deadline.
const longPatience = 10 * time.Minute

func (in *inquiry) longOverdue(since time.Time) bool { return in.now.Sub(since) > longPatience }

// symptom is what allocations must share to share a finding.
type symptom struct {
	cause  model.Cause
	task   string
	detail string
}

// trouble is what is wrong with one allocation. Only one of those that share a symptom is described.
type trouble struct {
	symptom
	describe func() finding
}

// troubles explains the members of a group that do not run, or not well.
func (in *inquiry) troubles(r *rehearsal, g *group) (findings []*model.Finding) {
	type cluster struct {
		trouble
		allocs []*model.Allocation
	}
	var clusters []*cluster
	known := map[symptom]*cluster{}
	add := func(a *model.Allocation, t trouble) {
		if known[t.symptom] == nil {
			known[t.symptom] = &cluster{trouble: t}
			clusters = append(clusters, known[t.symptom])
		}
		known[t.symptom].allocs = append(known[t.symptom].allocs, a)
	}
	for _, a := range g.members {
		if t, ok := in.troubleOf(r, a); ok {
			add(a, t)
		}
	}
	if a := r.culprit(g); a != nil && len(clusters) == 0 {
		add(a, in.lateCulprit(a))
	}

	slices.SortStableFunc(clusters, func(a, b *cluster) int { return cmp.Compare(len(b.allocs), len(a.allocs)) })
	for _, c := range first(clusters, maxNamed) {
		f, example := c.describe(), c.allocs[0]
		where := fmt.Sprintf("In allocation %s, on node %s.", short(example.ID), in.nodeOf(example))
		if len(c.allocs) > 1 {
			where = fmt.Sprintf("In %d allocations, such as %s on node %s.", len(c.allocs), short(example.ID), in.nodeOf(example))
		}
		f.Evidence = slices.Insert(f.Evidence, 0, where)
		for _, a := range first(c.allocs, maxNamed) {
			f.Allocs = append(f.Allocs, a.ID)
		}
		findings = append(findings, f.Finding)
	}
	if more := len(clusters) - maxNamed; more > 0 {
		f := stuck(model.CauseNotExamined, "Its allocations have %s of trouble.", count(more, "more kind"))
		f.advise("List them", in.command("job allocs").Line(in.Job.ID))
		findings = append(findings, f.Finding)
	}
	return findings
}

func (in *inquiry) troubleOf(r *rehearsal, a *model.Allocation) (trouble, bool) {
	switch node, exists := in.State.Node(a.NodeID); {
	case a.ClientStatus == model.ClientComplete:
		return trouble{}, false
	case a.ClientStatus == model.ClientFailed:
		return in.failed(r, a), true
	case a.ClientStatus == model.ClientLost:
		return trouble{symptom{cause: model.CauseLost}, func() finding { return in.lost(r, a) }}, true
	case a.ClientStatus == model.ClientUnknown || !exists || outOfReach(node):
		return trouble{symptom{cause: model.CauseDisconnected}, func() finding { return in.disconnected(r, a) }}, true
	case a.ClientStatus == model.ClientPending && len(a.TaskStates) == 0:
		return trouble{symptom{cause: model.CauseNotFetched}, func() finding { return in.notFetched(a) }}, true
	}
	for _, look := range []func(*model.Allocation) (trouble, bool){in.restarting, in.notStarted, in.justRestarted} {
		if t, ok := look(a); ok {
			return t, true
		}
	}
	return in.unhealthy(r, a)
}

func (in *inquiry) notFetched(a *model.Allocation) finding {
	placed := nanos(a.CreateTime)
	f := waiting(model.CauseNotFetched, "It was placed %s, and its node has not fetched it.", in.ago(placed))
	in.noteContact(f, a)
	switch in.ask(f, a, "").Outcome {
	case Answered:
		f.Text = fmt.Sprintf("It was placed %s. Its node has fetched it, and has yet to report on it.", in.ago(placed))
	case Declined:
		f.note("The node answers, but does not know the allocation.")
	case Unreachable:
		f.State = model.StandingStuck
	}
	if in.overdue(placed) {
		f.State = model.StandingStuck
	}
	if f.State == model.StandingStuck {
		f.advise("Look at that node's agent, or have the allocation placed anew", in.command("alloc stop").Line(short(a.ID)))
	}
	return f
}

func (in *inquiry) lost(r *rehearsal, a *model.Allocation) finding {
	f := waiting(model.CauseLost, "It was lost with its node, and may still run there.")
	if eval := r.followUp(a); eval != nil {
		f.Text += fmt.Sprintf(" It is replaced %s, when stop_on_client_after has run out.", in.until(eval.WaitUntil))
		f.dueAt(eval.WaitUntil)
	}
	in.noteContact(f, a)
	return f
}

func (in *inquiry) disconnected(r *rehearsal, a *model.Allocation) finding {
	f := stuck(model.CauseDisconnected, "Its node cannot be reached, so nobody knows whether it runs.")
	in.noteContact(f, a)
	var rule model.DisconnectStrategy
	if spec, ok := a.Group(); ok && spec.Disconnect != nil {
		rule = *spec.Disconnect
	}
	switch eval := r.followUp(a); {
	case rule.Replace != nil && !*rule.Replace:
		f.note("The disconnect block has replace = false, so nothing takes its place.")
	case eval != nil && eval.TriggeredBy == model.TriggerAllocReschedule:
		f.State = model.StandingWaiting
		f.note("A stand-in is placed %s.", in.until(eval.WaitUntil))
		f.dueAt(eval.WaitUntil)
	case a.ClientStatus == model.ClientUnknown:
		f.note("It counts as lost %s, when lost_after has run out.", in.until(a.FailedAt().Add(rule.LostAfter)))
		f.dueAt(a.FailedAt().Add(rule.LostAfter))
	}
	f.advise("Bring the node back. If it is gone for good, give the allocation up", in.command("alloc stop").Line(short(a.ID)))
	return f
}

// task is one of an allocation's, and what its client last said of it.
type task struct {
	*model.Task
	*model.TaskState
}

// tasksOf returns the tasks that have been reported on, in the order of the job.
func tasksOf(a *model.Allocation) (tasks []task) {
	if group, ok := a.Group(); ok {
		for _, spec := range group.Tasks {
			if state := a.TaskStates[spec.Name]; state != nil {
				tasks = append(tasks, task{spec, state})
			}
		}
	}
	return tasks
}

// pendingTasks returns the tasks that do not run, and must for the allocation to count as running.
func pendingTasks(a *model.Allocation) []task {
	return slices.DeleteFunc(tasksOf(a), func(t task) bool {
		return t.State != model.TaskPending || t.Lifecycle.Phase() == model.HookPoststop
	})
}

func (t task) last(types ...model.TaskEventType) (*model.TaskEvent, int) {
	return lastOf(t.Events, types...)
}

// lastOf returns the latest event of those types and its place, or nil and -1.
func lastOf(events []*model.TaskEvent, types ...model.TaskEventType) (*model.TaskEvent, int) {
	for i, event := range slices.Backward(events) {
		if event != nil && slices.Contains(types, event.Type) {
			return event, i
		}
	}
	return nil, -1
}
