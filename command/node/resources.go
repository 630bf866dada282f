package node

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

const (
	statsWait     = 10 * time.Second // for a node that cannot be reached
	statsRequests = 32               // at a time
)

// resources are amounts of CPU in MHz, and of memory and disk in MiB.
type resources struct{ cpu, memory, disk int64 }

// capacity is what a node offers to allocations.
func capacity(node *api.Node) resources {
	total, reserved := cmd.Value(node.NodeResources), cmd.Value(node.ReservedResources)
	return resources{
		cpu:    total.Cpu.CpuShares - int64(reserved.Cpu.CpuShares),
		memory: total.Memory.MemoryMB - int64(reserved.Memory.MemoryMB),
		disk:   total.Disk.DiskMB - int64(reserved.Disk.DiskMB),
	}
}

func allocated(node *api.Node, running []*api.Allocation) cmd.Table {
	var used resources
	for _, alloc := range running {
		granted := cmd.Value(alloc.AllocatedResources)
		used.disk += granted.Shared.DiskMB
		for _, task := range granted.Tasks {
			used.cpu += task.Cpu.CpuShares
			used.memory += task.Memory.MemoryMB
		}
	}
	total := capacity(node)
	count := fmt.Sprint(len(running))
	if node.NodeMaxAllocs > 0 {
		count += fmt.Sprintf("/%d", node.NodeMaxAllocs)
	}
	t := cmd.NewTable("CPU", "Memory", "Disk", "Alloc Count")
	t.Add(mhzOf(float64(used.cpu), total.cpu), bytesOf(used.memory*cmd.MiB, total.memory*cmd.MiB),
		bytesOf(used.disk*cmd.MiB, total.disk*cmd.MiB), count)
	return t
}

func mhzOf(used float64, total int64) string {
	return fmt.Sprintf("%.0f/%d MHz", math.Floor(used), total)
}

func bytesOf[N int64 | uint64](used, total N) string { return cmd.Bytes(used) + "/" + cmd.Bytes(total) }

// usage is what a node measures. Its host is nil if the node gives no statistics.
type usage struct {
	host   *api.HostStats
	allocs []*api.ResourceUsage
}

func measure(ctx context.Context, client *api.Client, node *api.Node, running []*api.Allocation) (usage, error) {
	ctx, cancel := context.WithTimeout(ctx, statsWait)
	defer cancel()
	use := usage{allocs: make([]*api.ResourceUsage, len(running))}
	var requests errgroup.Group
	requests.SetLimit(statsRequests)
	requests.Go(func() (err error) {
		use.host, err = client.Nodes().Stats(node.ID, cmd.Query(ctx, ""))
		return err
	})
	for i, alloc := range running {
		requests.Go(func() error {
			stats, err := client.Allocations().Stats(alloc, cmd.Query(ctx, alloc.Namespace))
			use.allocs[i] = cmd.Value(stats).ResourceUsage
			return err
		})
	}
	err := requests.Wait()
	return use, err
}

func (u usage) byAllocs(node *api.Node) cmd.Table {
	var cpu float64
	var memory int64
	for _, alloc := range u.allocs {
		mhz, bytes := view.Usage(alloc)
		cpu, memory = cpu+mhz, memory+int64(bytes)
	}
	total := capacity(node)
	return cmd.Table{{"CPU", "Memory"}, {mhzOf(cpu, total.cpu), bytesOf(memory, total.memory*cmd.MiB)}}
}

func (u usage) byHost(node *api.Node) cmd.Table {
	device := node.Attributes["unique.storage.volume"]
	disk := "(" + device + ")"
	for _, stats := range u.host.DiskStats {
		if stats.Device == device {
			disk = bytesOf(stats.Used, stats.Size)
		}
	}
	memory := cmd.Value(u.host.Memory)
	return cmd.Table{
		{"CPU", "Memory", "Disk"},
		{mhzOf(u.host.CPUTicksConsumed, cmd.Value(node.NodeResources).Cpu.CpuShares), bytesOf(memory.Used, memory.Total), disk},
	}
}

func printHostStats(env *cmd.Env, host *api.HostStats) {
	var cpus, disks []cmd.Pairs
	for _, cpu := range host.CPU {
		cpus = append(cpus, cmd.Pairs{
			{"CPU", cpu.CPU}, {"User", view.Percent(cpu.User)}, {"System", view.Percent(cpu.System)}, {"Idle", view.Percent(cpu.Idle)},
		})
	}
	for _, disk := range host.DiskStats {
		disks = append(disks, cmd.Pairs{
			{"Device", disk.Device}, {"MountPoint", disk.Mountpoint},
			{"Size", cmd.Bytes(disk.Size)}, {"Used", cmd.Bytes(disk.Used)}, {"Available", cmd.Bytes(disk.Available)},
			{"Used Percent", view.Percent(disk.UsedPercent)}, {"Inodes Percent", view.Percent(disk.InodesUsedPercent)},
		})
	}
	memory := cmd.Value(host.Memory)
	printBlocks(env, "CPU Stats", cpus...)
	printBlocks(env, "Memory Stats", cmd.Pairs{
		{"Total", cmd.Bytes(memory.Total)}, {"Available", cmd.Bytes(memory.Available)},
		{"Used", cmd.Bytes(memory.Used)}, {"Free", cmd.Bytes(memory.Free)},
	})
	printBlocks(env, "Disk Stats", disks...)
}

func printBlocks(env *cmd.Env, heading string, blocks ...cmd.Pairs) {
	env.Heading("%s", heading)
	for i, block := range blocks {
		if i > 0 {
			env.Line()
		}
		env.Pairs(block)
	}
}
