package nomad

import (
	"context"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/state"
)

// planJob registers the job in a copy of the state and schedules it there, so
// that a plan cannot differ from the registration that follows it.
func (s *Server) planJob(ctx context.Context, req *op.JobPlanRequest) (*op.JobPlanReply, error) {
	t, err := s.currentTerm()
	if err != nil {
		return nil, err
	}
	warnings, err := s.admit(req.Job, req.Head())
	if err != nil {
		return nil, err
	}
	written, before, after, err := state.DryRun(ctx, s.store, state.RegisterJob{Job: req.Job, Revive: s.config.Jobs.ReviveOnResubmit})
	if err != nil {
		return nil, err
	}

	reply := &op.JobPlanReply{Warnings: model.FormatWarnings(warnings)}
	old, exists := before.Job(req.Job.Key())
	if exists {
		reply.JobModifyIndex, reply.Index = old.JobModifyIndex, old.JobModifyIndex
	}
	job, _ := after.Job(req.Job.Key())
	if job.IsParent() { // it places nothing itself, so show what a launch would
		if written, _, after, err = state.DryRun(ctx, s.store, state.RegisterJob{Job: job.TrialChild(uuid.New())}); err != nil {
			return nil, err
		}
	}
	eval, _ := after.Eval(written.EvalID)
	plan, err := t.planner.Plan(after, eval)
	if err != nil {
		return nil, err
	}
	reply.Annotations, reply.FailedTGAllocs, reply.CreatedEvals = plan.Eval.PlanAnnotations, plan.Eval.FailedTGAllocs, plan.FollowUps
	if plan.Blocked != nil {
		reply.CreatedEvals = append(reply.CreatedEvals, plan.Blocked)
	}

	if req.Diff {
		reply.Diff = model.DiffJobs(old, job, true)
		reply.Diff.Annotate(reply.Annotations)
	}
	if job.IsPeriodic() && job.Periodic.Enabled {
		if next, ok := job.Periodic.Next(time.Now()); ok {
			reply.NextPeriodicLaunch = &next
		}
	}
	return reply, nil
}
