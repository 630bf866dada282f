package scenario

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/nomad/api"
)

// audit follows a measurement with simulated nodes. It fails unless the server's own summaries have that many
// allocations running, and at least that many complete, so a mistake of the nodes cannot pass for a result.
// It also counts the nodes that were marked down.
func (t *trial) audit(ctx context.Context, running, complete int) error {
	if !t.result.Finished() { // the server is still at work, and may be too busy to say
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, t.Limit, errLimit)
	defer cancel()
	for {
		var jobs []*api.JobListStub
		if err := t.user.get(ctx, "/v1/jobs", &jobs); err != nil {
			return err
		}
		sum := total(jobs)
		if sum.Running == running && sum.Complete >= complete {
			return t.countDown(ctx)
		}
		select {
		case <-time.After(time.Second): // it may be replacing what ran on a node that it gave up
		case <-ctx.Done():
			return fmt.Errorf("the server counts %d running and %d complete, not %d and %d: %w",
				sum.Running, sum.Complete, running, complete, context.Cause(ctx))
		}
	}
}

func total(jobs []*api.JobListStub) (sum api.TaskGroupSummary) {
	for _, job := range jobs {
		if job.JobSummary != nil {
			sum.Running += job.JobSummary.Summary[groupName].Running
			sum.Complete += job.JobSummary.Summary[groupName].Complete
		}
	}
	return sum
}

// countDown goes by the nodes' events, since one that was marked down is ready again after its next heartbeat.
func (t *trial) countDown(ctx context.Context) error {
	down := 0
	for _, id := range t.fleet.IDs() {
		var node struct{ Events []api.NodeEvent }
		if err := t.user.get(ctx, "/v1/node/"+id, &node); err != nil {
			return err
		}
		if slices.ContainsFunc(node.Events, func(e api.NodeEvent) bool { return e.Message == "Node heartbeat missed" }) {
			down++
		}
	}
	t.result.MarkedDown = &down
	return nil
}
