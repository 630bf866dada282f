package planner

import (
	"context"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
)

// pieceSize is how many placements one entry of a divided plan holds. Its apply holds up every other write.
const pieceSize = 2000

// divisible reports whether each of a plan's placements stands alone. Room that a plan frees counts only within the same entry.
func divisible(plan *model.Plan) bool {
	return !plan.AllAtOnce && len(plan.Change) == 0 &&
		!slices.ContainsFunc(plan.Place, func(a *model.Allocation) bool { return len(a.PreemptedAllocations) > 0 })
}

// store commits the plan that a pass made for an evaluation, in pieces if it is large. Until
// the last, and after it if a placement was refused, the evaluation stays open for another pass.
func (p *Planner) store(ctx context.Context, plan *model.Plan, eval *model.Evaluation) (state.PlanApplied, error) {
	if len(plan.Place) <= pieceSize || !divisible(plan) {
		applied, _, err := p.submit(ctx, plan)
		return applied, err
	}
	open := *eval
	open.SnapshotIndex, open.QueuedAllocations = 0, plan.Eval.QueuedAllocations // it supersedes nothing yet
	piece, total := *plan, state.PlanApplied{Whole: true}
	piece.Eval, piece.Blocked = &open, nil
	for rest := plan.Place; len(rest) > 0; {
		n := min(len(rest), pieceSize)
		if piece.Place, rest = rest[:n], rest[n:]; len(rest) == 0 && total.Whole {
			piece.Eval, piece.Blocked = plan.Eval, plan.Blocked
			piece.Eval.ModifyIndex = open.ModifyIndex
		}
		applied, index, err := p.submit(ctx, &piece)
		total = state.PlanApplied{Whole: total.Whole && applied.Whole, Placed: total.Placed + applied.Placed}
		if err != nil || applied.Placed == 0 {
			return total, err
		}
		open.ModifyIndex = index
		piece.Deployment, piece.DeploymentUpdates, piece.FollowUps = nil, nil, nil
	}
	return total, nil
}
