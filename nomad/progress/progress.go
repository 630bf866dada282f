// Package progress is the leader duty that fails deployments at their progress deadlines.
// All else that moves a deployment on happens in the entry that causes it.
package progress

import (
	"context"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/nomad/alarm"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/rollout"
)

// Run watches deadlines until ctx ends.
func Run(ctx context.Context, store *state.Store, log state.Log, logger hclog.Logger) {
	clock := alarm.New[string]()
	defer store.Subscribe(func(now *state.Reader) {
		for d := range now.Deployments() {
			clock.Set(d.ID, rollout.Deadline(d))
		}
	}, func(changes *state.Changes) {
		for _, c := range changes.Deployments {
			clock.Set(c.Latest().ID, rollout.Deadline(c.New))
		}
	})()
	clock.Run(ctx, func(id string) error {
		_, _, err := state.Commit(ctx, log, state.ExpireDeployment{ID: id})
		if err != nil && ctx.Err() == nil {
			logger.Error("cannot fail a deployment at its deadline", "deployment_id", id, "error", err)
		}
		return err
	})
}
