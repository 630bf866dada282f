package monitor

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// Unplaced is the result when scheduling ended with work left over.
const Unplaced = cmd.Exit(2)

// Eval follows an evaluation, those that continue it, and then their deployment, if any.
// The deployment's result is the whole result, since it may outlast a lack of room.
func (m Monitor) Eval(ctx context.Context, id string) error {
	var result error
	var deploymentID string
	for id != "" {
		m.Headline("Monitoring evaluation %q", m.ID(id))
		progress := evalProgress{Monitor: m, status: api.EvalStatusPending, allocs: map[string]string{}}
		eval, err := watch(ctx, m, id, m.Env.Client.Evaluations().Info, func(eval *api.Evaluation) (bool, error) {
			ended := eval.Status != api.EvalStatusPending && eval.Status != api.EvalStatusBlocked
			return ended, progress.report(ctx, eval)
		})
		if err != nil {
			return fmt.Errorf("Error reading evaluation %q: %w", m.ID(id), err)
		}
		m.conclude(eval)
		if len(eval.FailedTGAllocs) > 0 || eval.Status == api.EvalStatusFailed {
			result = Unplaced
			m.stalled(eval.Namespace, eval.JobID)
		}
		id, deploymentID = eval.NextEval, eval.DeploymentID
	}
	if deploymentID != "" {
		return m.Deployment(ctx, deploymentID)
	}
	return result
}

func (m Monitor) conclude(eval *api.Evaluation) {
	if len(eval.FailedTGAllocs) == 0 {
		m.Headline("Evaluation %q finished with status %q", m.ID(eval.ID), eval.Status)
		return
	}
	m.Headline("Evaluation %q finished with status %q but failed to place all allocations:", m.ID(eval.ID), eval.Status)
	for group, metrics := range view.Sorted(eval.FailedTGAllocs) {
		m.Note("%s", view.Failure(group, metrics, "      "))
	}
	if eval.BlockedEval != "" {
		m.Note("Evaluation %q waiting for additional capacity to place remainder", m.ID(eval.BlockedEval))
	}
}

// evalProgress remembers what has been said about an evaluation.
type evalProgress struct {
	Monitor
	introduced   bool
	status       string
	deploymentID string
	allocs       map[string]string // client status by ID
}

func (p *evalProgress) report(ctx context.Context, eval *api.Evaluation) error {
	allocs, _, err := p.Env.Client.Evaluations().Allocations(eval.ID, cmd.Query(ctx, p.Namespace))
	if err != nil {
		return err
	}
	if !p.introduced {
		if eval.NodeID != "" {
			p.Note("Evaluation triggered by node %q", p.ID(eval.NodeID))
		}
		p.Note("Evaluation triggered by job %q", eval.JobID)
	}
	if eval.DeploymentID != p.deploymentID {
		p.Note("Evaluation within deployment: %q", p.ID(eval.DeploymentID))
	}
	for _, alloc := range slices.Backward(allocs) {
		p.reportAlloc(alloc, eval)
	}
	if eval.Status != p.status {
		p.Note("Evaluation status changed: %q -> %q", p.status, eval.Status)
	}
	p.introduced, p.status, p.deploymentID = true, eval.Status, eval.DeploymentID
	return nil
}

func (p *evalProgress) reportAlloc(alloc *api.AllocationListStub, eval *api.Evaluation) {
	switch before, known := p.allocs[alloc.ID]; {
	case !known && alloc.CreateIndex < eval.CreateIndex:
		p.Note("Allocation %q modified: node %q, group %q", p.ID(alloc.ID), p.ID(alloc.NodeID), alloc.TaskGroup)
	case !known:
		p.Note("Allocation %q created: node %q, group %q", p.ID(alloc.ID), p.ID(alloc.NodeID), alloc.TaskGroup)
	case before != alloc.ClientStatus:
		p.Note("Allocation %q status changed: %q -> %q (%s)", p.ID(alloc.ID), before, alloc.ClientStatus, alloc.ClientDescription)
	}
	p.allocs[alloc.ID] = alloc.ClientStatus
}
