package nomad

import (
	"context"
	"fmt"
	"time"

	"github.com/golang/snappy"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/gc"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleLaunches() {
	op.Handle(&s.handlers, op.DispatchJob, unlessRejecting(s, s.dispatchJob))
	op.Handle(&s.handlers, op.ForcePeriodic, s.forcePeriodic)
	op.Handle(&s.handlers, op.CollectGarbage, func(ctx context.Context, _ *op.QueryOptions) (*op.Empty, error) {
		return &op.Empty{}, gc.Sweep(ctx, s.store, s.gate, gc.Ages{}, time.Now())
	})
	op.Handle(&s.handlers, op.ReconcileSummaries, func(ctx context.Context, _ *op.QueryOptions) (*op.WriteMeta, error) {
		return commit(ctx, s, state.ResetTallies{})
	})
}

func (s *Server) dispatchJob(ctx context.Context, req *op.JobDispatchRequest) (*op.JobDispatchReply, error) {
	if len(req.Payload) > model.MaxPayloadSize {
		return nil, fmt.Errorf("Payload exceeds maximum size; %d > %d", len(req.Payload), model.MaxPayloadSize)
	}
	if highest := s.config.Jobs.MaxPriority; req.Priority < 0 || req.Priority > highest {
		return nil, fmt.Errorf("dispatch job priority must be between [1, %d]", highest)
	}
	dispatch := model.Dispatch{Meta: req.Meta, IDPrefix: req.IdPrefixTemplate, IdempotencyToken: req.IdempotencyToken, Priority: req.Priority}
	if len(req.Payload) > 0 {
		dispatch.Payload = snappy.Encode(nil, req.Payload)
	}
	child, index, err := state.Commit(ctx, s.gate, state.DispatchJob{Job: jobNamed(req, req.JobID), Dispatch: dispatch})
	return &op.JobDispatchReply{
		WriteMeta: op.WriteMeta{Index: index}, DispatchedJobID: child.JobID, JobCreateIndex: child.JobCreateIndex,
		EvalID: child.EvalID, EvalCreateIndex: evalIndex(child.EvalID, index),
	}, err
}

func (s *Server) forcePeriodic(ctx context.Context, req *op.PeriodicForceRequest) (*op.PeriodicForceReply, error) {
	child, index, err := state.Commit(ctx, s.gate, state.ForcePeriodic{Job: jobNamed(req, req.JobID)})
	return &op.PeriodicForceReply{WriteMeta: op.WriteMeta{Index: index}, EvalID: child.EvalID, EvalCreateIndex: index}, err
}
