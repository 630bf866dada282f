// Package drainer is the leader duty that moves drains on. Package drain decides
// each step from the state alone, so a new leader carries on where the last one stopped.
package drainer

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/drain"
)

// retryPause is the rest after a step that could not be written.
const retryPause = time.Second

// Run takes each step as it falls due, until ctx ends.
func Run(ctx context.Context, store *state.Store, log state.Log, logger hclog.Logger) {
	for ctx.Err() == nil {
		seen := store.Watch()
		due, wakeAt := survey(seen, time.Now())
		if due {
			_, _, err := state.Commit(ctx, log, state.StepDrains{})
			if err != nil && ctx.Err() == nil {
				logger.Error("cannot move the drains on", "error", err)
			}
			wakeAt = time.Now().Add(retryPause) // a step that was taken ends the wait at once
		}
		wait(ctx, seen, wakeAt)
	}
}

// survey reports whether a step is due, and otherwise the next deadline, if there is one.
func survey(seen *state.Reader, now time.Time) (due bool, next time.Time) {
	for node := range seen.DrainingNodes() {
		if !drain.Next(seen, node, now).Idle() {
			return true, time.Time{}
		}
		if at := node.DrainStrategy.ForceDeadline; !at.IsZero() && (next.IsZero() || at.Before(next)) {
			next = at
		}
	}
	return false, next
}

// wait returns once something that was seen has changed, or at until unless that is zero.
func wait(ctx context.Context, seen *state.Reader, until time.Time) {
	if !until.IsZero() {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, until)
		defer cancel()
	}
	_ = seen.Wait(ctx) // the caller looks again, whatever the cause
}
