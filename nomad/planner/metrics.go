package planner

import (
	"context"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/nomad/evalqueue"
	"github.com/drover-sched/drover/nomad/state"
)

func jobLabels(eval *model.Evaluation) telemetry.Labels {
	return telemetry.Labels{{Name: "job", Value: eval.JobID}, {Name: "namespace", Value: eval.Namespace}}
}

// timed is process, with the timers that Nomad's broker has.
func (p *Planner) timed(ctx context.Context, turn evalqueue.Turn) *model.Evaluation {
	eval, ok := p.Store.Read().Eval(turn.EvalID)
	if !ok || eval.Terminal() {
		return nil
	}
	began, labels := time.Now(), jobLabels(eval).With("eval_type", string(eval.Type)).With("triggered_by", string(eval.TriggeredBy))
	telemetry.Since("nomad.broker.wait_time", turn.Queued, labels)
	unfinished := p.process(ctx, turn.EvalID)
	telemetry.Since("nomad.worker.invoke_scheduler."+string(eval.Type), began, nil)
	telemetry.Since("nomad.broker.process_time", began, labels)
	telemetry.Since("nomad.broker.response_time", turn.Queued, labels)
	return unfinished
}

// submit commits a plan. There is no queue before that, so Nomad's three timers measure the same.
func (p *Planner) submit(ctx context.Context, plan *model.Plan) (state.PlanApplied, uint64, error) {
	p.submitting.Add(1)
	defer p.submitting.Add(-1)
	began := time.Now()
	applied, index, err := state.Commit(ctx, p.Log, state.NewApplyPlan(plan))
	for _, name := range [...]string{"nomad.worker.submit_plan", "nomad.plan.submit", "nomad.plan.apply"} {
		telemetry.Since(name, began, nil)
	}
	return applied, index, err
}

// Report gives the gauges of the evaluations and plans that are under way.
func (p *Planner) Report(r *telemetry.Report) {
	queue := p.queue.Load()
	if queue == nil {
		return
	}
	census, now := queue.Census(), p.Store.Read()
	live := func(ids []string) (evals []*model.Evaluation) {
		for _, id := range ids {
			if eval, ok := now.Eval(id); ok && !eval.Terminal() {
				evals = append(evals, eval)
			}
		}
		return evals
	}
	reportByType(r, "ready", live(census.Ready))
	reportByType(r, "unacked", live(census.Running))
	telemetry.Gauge(r, "nomad.broker.total_pending", len(live(census.Behind)), nil)
	reportDelayed(r, live(census.Delayed))
	reportBlocked(r, now, live(census.Blocked))
	telemetry.Gauge(r, "nomad.plan.queue_depth", p.submitting.Load(), nil)

	// No evaluation is ever in these states here, and alerts on them should find a series.
	for _, name := range [...]string{"broker.total_cancelable", "blocked_evals.total_escaped", "blocked_evals.total_quota_limit"} {
		telemetry.Gauge(r, "nomad."+name, 0, nil)
	}
}

func reportByType(r *telemetry.Report, stage string, evals []*model.Evaluation) {
	counts := map[model.JobType]int{model.JobTypeService: 0, model.JobTypeBatch: 0, model.JobTypeSystem: 0, model.JobTypeSysBatch: 0}
	for _, eval := range evals {
		counts[eval.Type]++
	}
	for jobType, count := range counts {
		telemetry.Gauge(r, "nomad.broker."+string(jobType)+"."+stage, count, nil)
	}
	telemetry.Gauge(r, "nomad.broker.total_"+stage, len(evals), nil)
}

// reportDelayed gives each job the seconds until its next delayed evaluation.
func reportDelayed(r *telemetry.Report, evals []*model.Evaluation) {
	telemetry.Gauge(r, "nomad.broker.total_waiting", len(evals), nil)
	next := map[model.NamespacedID]*model.Evaluation{}
	for _, eval := range evals {
		if other, ok := next[eval.JobKey()]; !ok || eval.WaitUntil.Before(other.WaitUntil) {
			next[eval.JobKey()] = eval
		}
	}
	for _, eval := range next {
		telemetry.Gauge(r, "nomad.broker.eval_waiting", time.Until(eval.WaitUntil).Seconds(), jobLabels(eval))
	}
}

// shortage is what blocked evaluations ask for, of the resources that ran out.
type shortage struct{ cpu, memory int }

func (s shortage) plus(o shortage) shortage { return shortage{s.cpu + o.cpu, s.memory + o.memory} }

func (s shortage) report(r *telemetry.Report, prefix string, labels telemetry.Labels) {
	telemetry.Gauge(r, prefix+"cpu", s.cpu, labels)
	telemetry.Gauge(r, prefix+"memory", s.memory, labels)
}

func shortageOf(failed *model.AllocMetric) (s shortage) {
	for _, task := range failed.ResourcesExhausted {
		s = s.plus(shortage{task.CPU * (1 + failed.CoalescedFailures), task.MemoryMB * (1 + failed.CoalescedFailures)})
	}
	return s
}

func reportBlocked(r *telemetry.Report, now *state.Reader, evals []*model.Evaluation) {
	type place struct{ datacenter, class, pool string }
	byJob, byPlace := map[model.NamespacedID]shortage{}, map[place]shortage{}
	for _, eval := range evals {
		failures := eval.FailedTGAllocs
		if previous, ok := now.Eval(eval.PreviousEval); ok && failures == nil {
			failures = previous.FailedTGAllocs
		}
		for _, failed := range failures {
			short, classes := shortageOf(failed), failed.ClassExhausted
			byJob[eval.JobKey()] = byJob[eval.JobKey()].plus(short)
			if len(classes) == 0 {
				classes = map[string]int{"": 0}
			}
			for datacenter := range failed.NodesAvailable {
				for class := range classes {
					at := place{datacenter, class, failed.NodePool}
					byPlace[at] = byPlace[at].plus(short)
				}
			}
		}
	}
	telemetry.Gauge(r, "nomad.blocked_evals.total_blocked", len(evals), nil)
	for job, short := range byJob {
		short.report(r, "nomad.blocked_evals.job.", telemetry.Labels{}.With("namespace", job.Namespace).With("job", job.ID))
	}
	for at, short := range byPlace {
		short.report(r, "nomad.blocked_evals.",
			telemetry.Labels{}.With("datacenter", at.datacenter).With("node_class", at.class).With("node_pool", at.pool))
	}
}
