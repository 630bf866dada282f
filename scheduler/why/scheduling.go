package why

import (
	"cmp"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/quote"
)

// scheduling explains what the scheduler could do, and has not done.
func (in *inquiry) scheduling(r *rehearsal) []*model.Finding {
	fitting := 0
	for _, g := range r.groups {
		fitting += g.fitting
	}
	if fitting+r.changes == 0 {
		return nil
	}
	work := count(fitting, "allocation") + " to place"
	if fitting == 0 {
		work = count(r.changes, "allocation") + " to update or stop"
	}
	if len(r.evals) == 0 {
		f := stuck(model.CauseNotEvaluated, "The job has %s, but nothing has asked the scheduler to.", work)
		f.advise("Have the scheduler look at the job", in.command("job eval").Line(in.Job.ID))
		return []*model.Finding{f.Finding}
	}

	next := slices.MinFunc(r.evals, func(a, b *model.Evaluation) int {
		return cmp.Or(a.WaitUntil.Compare(b.WaitUntil), cmp.Compare(a.CreateIndex, b.CreateIndex))
	})
	f := in.queued(next, work)
	f.note("Evaluation %s was made %s, and is %s.", short(next.ID), in.ago(nanos(next.CreateTime)), next.Status)
	return []*model.Finding{f.Finding}
}

func (in *inquiry) queued(next *model.Evaluation, work string) (f finding) {
	switch {
	case in.sees(in.Sight.SchedulerConfig, hiddenPause) && in.State.SchedulerConfig().PauseEvalBroker:
		f = stuck(model.CauseSchedulerPaused, "The scheduler is paused. It has %s.", work)
		f.advise("Let it go on", quote.Nomad("operator scheduler set-config -pause-eval-broker=false").Line())
	case in.sees(in.Sight.Agents, hiddenWorkers) && in.Unscheduled:
		f = stuck(model.CauseSchedulerPaused, "The leader has no scheduler for %s jobs. The job has %s.", in.Job.Type, work)
		f.advise("See its num_schedulers and enabled_schedulers", quote.Nomad("operator api").Line("/v1/agent/schedulers/config?server_id=leader"))
	case next.WaitUntil.After(in.now):
		f = waiting(model.CauseQueued, "The scheduler has %s, and looks at the job again %s.", work, in.until(next.WaitUntil))
		f.dueAt(next.WaitUntil)
		f.advise("Have it look now", in.command("job eval").Line(in.Job.ID))
	default:
		f = waiting(model.CauseQueued, "The scheduler has %s, and has yet to come to the job.", work)
		// A blocked evaluation may be old, and have had room for only a moment.
		if next.Status == model.EvalPending && in.overdue(nanos(next.CreateTime)) && in.overdue(next.WaitUntil) {
			f.State = model.StandingStuck
		}
	}
	return f
}
