package stats

import (
	"context"
	"fmt"
	"slices"

	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"

	"github.com/drover-sched/drover/internal/op"
)

// coreTimes is how one core has spent its time so far, in any unit.
type coreTimes struct {
	name               string
	user, system, idle float64
	// waiting is idle time with I/O under way; total includes kinds of work that have no field.
	waiting, total float64
}

// Host measures the whole machine.
func (c *Collector) Host(ctx context.Context) (*op.HostStats, error) {
	cores, err := c.cpus.measure(ctx, "", readCores)
	if err != nil {
		return nil, fmt.Errorf("measuring the host's CPU: %w", err)
	}
	memory, err := mem.VirtualMemoryWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("measuring the host's memory: %w", err)
	}
	host := &op.HostStats{
		CPU:       c.coreUsage(cores.before.value, cores.after.value),
		Memory:    op.HostMemory{Total: memory.Total, Available: memory.Available, Used: memory.Used, Free: memory.Free},
		DiskStats: []op.HostDisk{},
		Uptime:    uint64(uptime().Seconds()),
		Timestamp: cores.after.at.UnixNano(),
	}
	for _, core := range host.CPU {
		host.CPUTicksConsumed += core.TotalTicks
	}
	// A file system that cannot be read is no reason to withhold the rest.
	host.AllocDirStats, _ = diskUsage(c.AllocDir)
	partitions, _ := disk.PartitionsWithContext(ctx, false)
	for _, partition := range partitions {
		if usage, err := diskUsage(partition.Mountpoint); err == nil {
			usage.Device, usage.Mountpoint = partition.Device, partition.Mountpoint
			host.DiskStats = append(host.DiskStats, usage)
		}
	}
	return host, nil
}

func (c *Collector) coreUsage(before, after []coreTimes) (cores []op.HostCPU) {
	for _, now := range after {
		var then coreTimes
		if i := slices.IndexFunc(before, func(t coreTimes) bool { return t.name == now.name }); i >= 0 {
			then = before[i]
		}
		total := now.total - then.total
		share := func(part float64) float64 { return min(max(percent(part, total), 0), 100) }
		busy := share(total - (now.idle - then.idle) - (now.waiting - then.waiting))
		cores = append(cores, op.HostCPU{
			CPU: now.name, User: share(now.user - then.user), System: share(now.system - then.system), Idle: share(now.idle - then.idle),
			TotalPercent: busy, TotalTicks: c.mhz(busy),
		})
	}
	return cores
}

func diskUsage(path string) (op.HostDisk, error) {
	usage, err := disk.Usage(path)
	if err != nil {
		return op.HostDisk{}, err
	}
	return op.HostDisk{
		Size: usage.Total, Used: usage.Used, Available: usage.Free,
		UsedPercent: usage.UsedPercent, InodesUsedPercent: usage.InodesUsedPercent,
	}, nil
}
