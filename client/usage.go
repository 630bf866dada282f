package client

import (
	"context"
	"runtime"

	"github.com/drover-sched/drover/client/stats"
	"github.com/drover-sched/drover/internal/op"
)

func (c *Client) handleStats() {
	collector := &stats.Collector{AllocDir: c.config.AllocDir, Cores: runtime.NumCPU()}
	if r := c.Node().NodeResources; r != nil && r.Cpu.TotalCpuCores > 0 {
		collector.TotalMHz, collector.Cores = float64(r.TotalMHz()), int(r.Cpu.TotalCpuCores)
	}
	op.Handle(&c.mux, op.NodeStats, func(ctx context.Context, _ *op.OnNode) (*op.NodeStatsReply, error) {
		host, err := collector.Host(ctx)
		return &op.NodeStatsReply{HostStats: host}, err
	})
	op.Handle(&c.mux, op.AllocStats, func(ctx context.Context, req *op.AllocStatsRequest) (*op.AllocStatsReply, error) {
		runs, err := c.latestRuns(req)
		if err != nil {
			return nil, err
		}
		usage, err := collector.Alloc(ctx, runs)
		return &op.AllocStatsReply{Stats: usage}, err
	})
}

func (c *Client) latestRuns(req *op.AllocStatsRequest) (map[string]stats.Run, error) {
	r, err := c.allocs.runner(req.AllocID)
	if err != nil {
		return nil, err
	}
	runs := map[string]stats.Run{}
	for name := range r.Status().TaskStates {
		task, known := taskNamed(r.Wish().Alloc, name)
		if launch, started := r.Launch(name); known && started && (req.Task == "" || req.Task == name) {
			runs[name] = stats.Run{Driver: c.allocs.host.Drivers[task.Driver], ID: launch.Spec.ID}
		}
	}
	return runs, nil
}
