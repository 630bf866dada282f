package nomad

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleJobWrites() {
	op.Handle(&s.handlers, op.RegisterJob, unlessRejecting(s, s.registerJob))
	op.Handle(&s.handlers, op.DeregisterJob, s.deregisterJob)
	op.Handle(&s.handlers, op.EvaluateJob, s.evaluateJob)
	op.Handle(&s.handlers, op.ValidateJob, s.validateJob)
	op.Handle(&s.handlers, op.PlanJob, s.planJob)
}

func (s *Server) registerJob(ctx context.Context, req *op.JobRegisterRequest) (*op.JobRegisterReply, error) {
	warnings, err := s.admit(req.Job, req.Head())
	if err != nil {
		return nil, err
	}
	if err := s.checkEvalPriority(req.EvalPriority); err != nil {
		return nil, err
	}
	req.Job.NomadTokenID = principalOf(ctx).accessorID()
	cmd := state.RegisterJob{
		Job: req.Job, Submission: req.Submission, EvalPriority: req.EvalPriority,
		PreserveCounts: req.PreserveCounts, PreserveResources: req.PreserveResources, Revive: s.config.Jobs.ReviveOnResubmit,
	}
	if req.EnforceIndex {
		cmd.IfIndex = &req.JobModifyIndex
	}
	if limit := s.config.Jobs.MaxSourceSize; req.Submission != nil && sourceSize(req.Submission) > limit {
		cmd.Submission = nil
		warnings = append(warnings, fmt.Sprintf("the job's source is over job_max_source_size (%d bytes), and was not kept", limit))
	}
	reply, err := s.commitJob(ctx, cmd)
	reply.Warnings = model.FormatWarnings(warnings)
	return reply, err
}

func sourceSize(source *model.JobSubmission) int {
	size := len(source.Source) + len(source.Variables)
	for name, value := range source.VariableFlags {
		size += len(name) + len(value)
	}
	return size
}

func (s *Server) deregisterJob(ctx context.Context, req *op.JobDeregisterRequest) (*op.JobRegisterReply, error) {
	if req.JobID == "" {
		return nil, op.BadRequest("missing job ID for deregistering")
	}
	if err := s.checkEvalPriority(req.EvalPriority); err != nil {
		return nil, err
	}
	reply, err := s.commitJob(ctx, state.DeregisterJob{
		Job: jobNamed(req, req.JobID), Purge: req.Purge, NoShutdownDelay: req.NoShutdownDelay, EvalPriority: req.EvalPriority,
	})
	reply.Index = reply.JobModifyIndex // 0 if there was no such job
	return reply, err
}

func (s *Server) evaluateJob(ctx context.Context, req *op.JobEvaluateRequest) (*op.JobRegisterReply, error) {
	if err := s.refuseUnsupportedJob(jobNamed(req, req.JobID)); err != nil {
		return nil, err
	}
	return s.commitJob(ctx, state.EvaluateJob{Job: jobNamed(req, req.JobID), ForceReschedule: req.EvalOptions.ForceReschedule})
}

func (s *Server) checkEvalPriority(priority int) error {
	if highest := s.config.Jobs.MaxPriority; priority < 0 || priority > highest {
		return op.BadRequest("Eval priority must be between 1 and %d inclusively", highest)
	}
	return nil
}

// commitJob applies a command on a job. It returns a reply even with an error.
func (s *Server) commitJob(ctx context.Context, cmd state.Command[state.JobWritten]) (*op.JobRegisterReply, error) {
	written, index, err := state.Commit(ctx, s.gate, cmd)
	return &op.JobRegisterReply{
		QueryMeta: op.QueryMeta{Index: index}, JobModifyIndex: written.JobModifyIndex,
		EvalID: written.EvalID, EvalCreateIndex: evalIndex(written.EvalID, index),
	}, err
}

// evalIndex returns a reply's EvalCreateIndex, which is 0 if the entry made no evaluation.
func evalIndex(evalID string, index uint64) uint64 {
	if evalID == "" {
		return 0
	}
	return index
}
