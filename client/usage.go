package client

import (
	"context"
	"runtime"

	"github.com/drover-sched/drover/client/runner"
	"github.com/drover-sched/drover/client/stats"
	"github.com/drover-sched/drover/internal/op"
)

func (c *Client) handleStats() {
	collector := &c.usage
	collector.AllocDir, collector.Cores = c.config.AllocDir, runtime.NumCPU()
	if r := c.Node().NodeResources; r != nil && r.Cpu.TotalCpuCores > 0 {
		collector.TotalMHz, collector.Cores = float64(r.TotalMHz()), int(r.Cpu.TotalCpuCores)
	}
	op.Handle(&c.mux, op.NodeStats, func(ctx context.Context, _ *op.OnNode) (*op.NodeStatsReply, error) {
		host, err := collector.Host(ctx)
		return &op.NodeStatsReply{HostStats: host}, err
	})
	op.Handle(&c.mux, op.AllocStats, func(ctx context.Context, req *op.AllocStatsRequest) (*op.AllocStatsReply, error) {
		r, err := c.allocs.runner(req.AllocID)
		if err != nil {
			return nil, err
		}
		usage, err := collector.Alloc(ctx, c.runsOf(r, req.Task))
		return &op.AllocStatsReply{Stats: usage}, err
	})
}

// runsOf returns the latest run of one task, or of all if only is empty.
func (c *Client) runsOf(r *runner.Runner, only string) map[string]stats.Run {
	runs := map[string]stats.Run{}
	for name := range r.Status().TaskStates {
		task, known := taskNamed(r.Wish().Alloc, name)
		if launch, started := r.Launch(name); known && started && (only == "" || only == name) {
			runs[name] = stats.Run{Driver: c.allocs.host.Drivers[task.Driver], ID: launch.Spec.ID}
		}
	}
	return runs
}
