package runner

import (
	"context"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/pause"
)

// maxDisconnectPause bounds the pause between attempts to remove a network.
const maxDisconnectPause = 5 * time.Minute

// disconnect removes the network of an allocation that has ended, and tries until it has. tried is called
// after the first attempt: a successor must wait for the ports, but not for a plugin that is broken.
func (r *Runner) disconnect(ctx context.Context, alloc *model.Allocation, tried func()) {
	if group, _ := alloc.Group(); len(group.Networks) == 0 {
		tried()
		return
	}
	err := r.host.Disconnect(ctx, alloc.ID)
	tried()
	for delay := retryPause; err != nil && ctx.Err() == nil; delay = min(2*delay, maxDisconnectPause) {
		r.logger.Warn("could not clean up; trying again", "error", err)
		if pause.For(ctx, delay) {
			err = r.host.Disconnect(ctx, alloc.ID)
		}
	}
}
