package nomad

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleDrains() {
	op.Handle(&s.handlers, op.UpdateDrain, s.updateDrain)
	op.Handle(&s.handlers, op.UpdateEligibility, s.updateEligibility)
}

func (s *Server) updateDrain(ctx context.Context, req *op.DrainRequest) (*op.NodeChangeReply, error) {
	cmd := state.SetDrain{NodeID: req.NodeID, MarkEligible: req.MarkEligible, Meta: req.Meta, By: principalOf(ctx).String()}
	if nodeID := principalOf(ctx).nodeID; nodeID != "" && nodeID != req.NodeID {
		return nil, op.ErrPermissionDenied
	}
	if req.DrainStrategy != nil {
		cmd.Spec = &req.DrainStrategy.DrainSpec
	}
	return s.changeNode(ctx, cmd)
}

func (s *Server) updateEligibility(ctx context.Context, req *op.EligibilityRequest) (*op.NodeChangeReply, error) {
	if req.Eligibility != model.Eligible && req.Eligibility != model.Ineligible {
		return nil, fmt.Errorf("invalid scheduling eligibility %q", req.Eligibility)
	}
	return s.changeNode(ctx, state.SetEligibility{NodeID: req.NodeID, Eligibility: req.Eligibility})
}

func (s *Server) changeNode(ctx context.Context, cmd state.Command[state.NodeWritten]) (*op.NodeChangeReply, error) {
	done, err := s.commitNode(ctx, cmd)
	return &op.NodeChangeReply{
		WriteMeta: op.WriteMeta{Index: done.Index}, NodeModifyIndex: done.NodeModifyIndex,
		EvalIDs: done.EvalIDs, EvalCreateIndex: done.EvalCreateIndex,
	}, err
}
