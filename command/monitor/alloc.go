package monitor

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// Restarted waits until those tasks of an allocation that were running before a restart have started again, or have ended.
// If it names no tasks, that means all.
func (m Monitor) Restarted(ctx context.Context, before *api.Allocation, tasks []string) error {
	_, err := watch(ctx, m, before.ID, m.Env.Client.Allocations().Info, func(now *api.Allocation) (bool, error) {
		if now.ServerTerminalStatus() || now.ClientTerminalStatus() || now.ClientStatus == api.AllocClientStatusUnknown {
			return true, nil
		}
		for name, was := range before.TaskStates {
			is := cmd.Value(now.TaskStates[name])
			restarting := is.State == "pending" || is.State == "running" && is.Restarts == was.Restarts
			if was.State == "running" && restarting && (len(tasks) == 0 || slices.Contains(tasks, name)) {
				return false, nil
			}
		}
		return true, nil
	})
	return err
}

// Replaced waits until the allocation that an evaluation places instead of old is running.
// If the evaluation places none, that is an error: there is nothing more to wait for.
func (m Monitor) Replaced(ctx context.Context, oldID, evalID string) error {
	eval, err := watch(ctx, m, evalID, m.Env.Client.Evaluations().Info, func(eval *api.Evaluation) (bool, error) {
		return eval.Status != api.EvalStatusPending, nil
	})
	if err != nil {
		return err
	}
	alloc, _, err := m.Env.Client.Allocations().Info(oldID, cmd.Query(ctx, m.Namespace))
	if err != nil {
		return err
	}
	if alloc.NextAllocation == "" {
		if metrics, failed := eval.FailedTGAllocs[alloc.TaskGroup]; failed {
			return fmt.Errorf("Failed to place allocation:\n%s", view.Reasons(metrics, "    "))
		}
		return errors.New("the scheduler placed no replacement")
	}
	for alloc.NextAllocation != "" {
		next := m.ID(alloc.NextAllocation)
		m.Note("Allocation %q replaced by %q, waiting for %q to start running", m.ID(alloc.ID), next, next)
		alloc, err = watch(ctx, m, alloc.NextAllocation, m.Env.Client.Allocations().Info, func(a *api.Allocation) (bool, error) {
			return a.ClientStatus != api.AllocClientStatusPending || a.ServerTerminalStatus(), nil
		})
		if err != nil {
			return err
		}
	}
	if alloc.ClientStatus != api.AllocClientStatusRunning && alloc.ClientStatus != api.AllocClientStatusComplete {
		return fmt.Errorf("its replacement %q is %s, with desired status %s", m.ID(alloc.ID), alloc.ClientStatus, alloc.DesiredStatus)
	}
	m.Note("Allocation %q is %q", m.ID(alloc.ID), alloc.ClientStatus)
	return nil
}
