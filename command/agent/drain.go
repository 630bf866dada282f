package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/internal/model"
)

const (
	defaultDrainDeadline = time.Hour
	// drainMargin is the time, after the deadline, for the last tasks to stop.
	drainMargin = 5 * time.Second
)

// drainNode carries out drain_on_shutdown, if that is set.
func (a *agent) drainNode() error {
	settings := a.config.Load().Client.Drain
	if a.client == nil || settings == nil {
		return nil
	}
	spec := model.DrainSpec{Deadline: settings.Deadline.Or(defaultDrainDeadline), IgnoreSystemJobs: cmd.Value(settings.IgnoreSystemJobs)}
	ctx := context.Background()
	if spec.Deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, spec.Deadline+drainMargin)
		defer cancel()
	}
	if cmd.Value(settings.Force) {
		spec.Deadline = -time.Second
	}
	a.logger.Info("draining the node before shutdown")
	if err := a.client.Drain(ctx, spec); err != nil {
		return fmt.Errorf("The node could not be drained before shutdown: %w", err)
	}
	return nil
}
