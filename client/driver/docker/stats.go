package docker

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/driver"
)

// Stats implements driver.Driver.
func (d *Driver) Stats(ctx context.Context, id driver.RunID) (driver.Usage, error) {
	r, err := d.findLive(ctx, id)
	if err != nil {
		return driver.Usage{}, err
	}
	reply, err := d.engine.ContainerStats(ctx, r.container, client.ContainerStatsOptions{})
	if errdefs.IsNotFound(err) {
		return driver.Usage{}, driver.ErrNotRunning
	} else if err != nil {
		return driver.Usage{}, err
	}
	defer reply.Body.Close()
	var stats container.StatsResponse
	if err := json.NewDecoder(reply.Body).Decode(&stats); err != nil {
		return driver.Usage{}, err
	}
	if stats.Read.IsZero() {
		return driver.Usage{}, driver.ErrNotRunning
	}
	cpu, memory := stats.CPUStats.CPUUsage, stats.MemoryStats.Stats
	return driver.Usage{Counters: driver.Counters{ // by their names in cgroups version 1, and in version 2
		User: time.Duration(cpu.UsageInUsermode), System: time.Duration(cpu.UsageInKernelmode),
		RSS: cmp.Or(memory["total_rss"], memory["anon"]), Cache: cmp.Or(memory["total_cache"], memory["file"]),
		Swap: memory["total_swap"], Charged: stats.MemoryStats.Usage,
	}}, nil
}
