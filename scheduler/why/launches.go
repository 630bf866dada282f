package why

import (
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// brood is a parent's children.
type brood struct {
	live             int
	newest           *model.Job
	pending, running *model.Job // the oldest with each status
}

func (in *inquiry) brood() (b brood) {
	older := func(known, child *model.Job) *model.Job {
		if known == nil || child.CreateIndex < known.CreateIndex {
			return child
		}
		return known
	}
	for child := range in.State.Children(in.Job.Key()) {
		if b.newest == nil || child.CreateIndex > b.newest.CreateIndex {
			b.newest = child
		}
		switch child.Status {
		case model.JobPending:
			b.live, b.pending = b.live+1, older(b.pending, child)
		case model.JobRunning:
			b.live, b.running = b.live+1, older(b.running, child)
		case model.JobDead:
		}
	}
	return b
}

// launches explains a periodic or parameterized job.
func (in *inquiry) launches() (findings []*model.Finding) {
	b := in.brood()
	children := []*model.Job{b.pending, b.running, b.newest}
	for i, child := range children {
		if child != nil && !slices.Contains(children[:i], child) {
			findings = append(findings, in.child(child)...)
		}
	}
	next := in.dispatch
	if !in.Job.IsParameterized() {
		findings, next = append(findings, in.overlap(b)...), in.nextLaunch
	}
	f := next()
	if b.newest != nil {
		f.note("The last launch was %s: %q is %s.", in.ago(nanos(b.newest.SubmitTime)), b.newest.ID, b.newest.Status)
	}
	if b.live > 1 {
		f.note("%d launches have not ended.", b.live)
	}
	return append(findings, f.Finding)
}

// child tells of a launch that is in trouble, and leaves the details to its own explanation.
func (in *inquiry) child(child *model.Job) []*model.Finding {
	if child.IsParent() {
		return nil
	}
	inner := &inquiry{Facts: in.Facts, now: in.now, left: in.left, withheld: in.withheld}
	inner.Job = child
	e := inner.explain()
	if e.State != model.StandingStuck && e.State != model.StandingWaiting {
		return nil
	}
	f := newFinding(e.State, model.CauseChild, "The launch %q is %s.", child.ID, e.State)
	for _, cause := range first(slices.DeleteFunc(allFindings(e), func(f *model.Finding) bool { return f.State != e.State }), maxNamed) {
		f.note("%s", cause.Text)
	}
	f.advise("See why", in.command("job why").Line(child.ID))
	return []*model.Finding{f.Finding}
}

func (in *inquiry) dispatch() finding {
	f := idle(model.CauseDispatch, "It is parameterized: it runs only when it is dispatched.")
	command, args := in.command("job dispatch"), []string{in.Job.ID}
	for _, key := range in.Job.ParameterizedJob.MetaRequired {
		command = command.Option("meta", key+"=VALUE")
	}
	if in.Job.ParameterizedJob.Payload == model.PayloadRequired {
		args = append(args, "PAYLOAD_FILE")
	}
	f.advise("Dispatch it", command.Line(args...))
	return f
}

func (in *inquiry) nextLaunch() finding {
	periodic := in.Job.Periodic
	if !periodic.Enabled {
		f := idle(model.CauseNoLaunch, "It launches nothing: its periodic block has enabled = false.")
		f.advise("Enable the block, and submit the job again", "")
		return f
	}
	f := idle(model.CauseNoLaunch, "It launches nothing more: no time to come matches its schedule.")
	if next, ok := periodic.Next(in.LastLaunch); ok {
		f = idle(model.CauseNextLaunch, "Its next launch is %s, at %s.", in.until(next), next.Format("2006-01-02 15:04:05 MST"))
		f.dueAt(next)
	}
	f.advise("Launch it now", in.command("job periodic force").Line(in.Job.ID))
	return f
}

// overlap tells of a launch that prohibit_overlap has skipped, or will skip.
func (in *inquiry) overlap(b brood) []*model.Finding {
	periodic := in.Job.Periodic
	if !periodic.Enabled || !periodic.ProhibitOverlap {
		return nil
	}
	var f finding
	switch skipped := in.skippedLast(b); {
	case skipped && b.live > 0:
		f = waiting(model.CauseOverlap, "The launch of %s was skipped: prohibit_overlap is set, and an earlier one has not ended.", in.ago(in.LastLaunch))
	case skipped:
		return []*model.Finding{idle(model.CauseOverlap, "The launch of %s was skipped: prohibit_overlap is set, and an earlier one had not ended.", in.ago(in.LastLaunch)).Finding}
	case b.live > 0:
		f = idle(model.CauseOverlap, "prohibit_overlap is set, so the next launch is skipped unless the last has ended by then.")
	default:
		return nil
	}
	blocker := b.running
	if blocker == nil {
		blocker = b.pending
	}
	f.note("%q was launched %s, and is %s.", blocker.ID, in.ago(nanos(blocker.SubmitTime)), blocker.Status)
	f.advise("Wait for it, or stop it", in.command("job stop").Line(blocker.ID))
	return []*model.Finding{f.Finding}
}

// skippedLast reports whether the schedule's last launch made no child. Children are collected
// oldest first, so one that was made would outlast any that came before it.
func (in *inquiry) skippedLast(b brood) bool {
	due, _ := in.Job.Periodic.Next(in.LastLaunch.Add(-time.Second))
	wasLaunch := due.Equal(in.LastLaunch) || in.LastLaunch.After(nanos(in.Job.SubmitTime))
	_, made := in.State.Job(in.Job.PeriodicChild(in.LastLaunch).Key())
	return wasLaunch && !made && b.newest != nil && nanos(b.newest.SubmitTime).Before(in.LastLaunch)
}
