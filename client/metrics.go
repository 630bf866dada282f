package client

import (
	"cmp"
	"context"
	"sync"

	"github.com/drover-sched/drover/client/runner"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/scheduler/fit"
)

// Report is a telemetry.Source.
func (c *Client) Report(ctx context.Context, r *telemetry.Report) {
	node, runners := c.Node(), c.allocs.runners()
	labels := c.nodeLabels(node)

	// A first measurement of CPU use takes a moment, so all are made at once.
	var measuring sync.WaitGroup
	var host *op.HostStats
	if c.config.Metrics.Host {
		measuring.Go(func() { host, _ = c.usage.Host(ctx) }) // what cannot be measured has no series
	}
	usages := make([]*op.AllocUsage, len(runners))
	for i, run := range runners {
		if c.config.Metrics.Tasks && !run.Status().ClientStatus.Terminal() {
			measuring.Go(func() { usages[i], _ = c.usage.Alloc(ctx, c.runsOf(run, "")) })
		}
	}
	measuring.Wait()

	reportWork(r, runners, labels)
	reportRoom(r, node, runners, labels)
	if host != nil {
		reportHost(r, host, labels)
	}
	for i, usage := range usages {
		if usage != nil {
			c.config.Metrics.reportTasks(r, runners[i].Wish().Alloc, usage)
		}
	}
}

func (c *Client) nodeLabels(node *model.Node) telemetry.Labels {
	session, status := c.Session(), model.NodeReady
	if session.LastHeartbeat.IsZero() {
		status = model.NodeInitializing
	}
	return telemetry.Labels{
		{Name: "node_id", Value: node.ID},
		{Name: "datacenter", Value: node.Datacenter},
		{Name: "node_class", Value: cmp.Or(node.NodeClass, "none")},
		{Name: "node_pool", Value: node.NodePool},
		{Name: "node_status", Value: string(status)},
		{Name: "node_scheduling_eligibility", Value: string(cmp.Or(session.Eligibility, model.Eligible))},
	}
}

func reportWork(r *telemetry.Report, runners []*runner.Runner, labels telemetry.Labels) {
	allocs := map[string]int{"blocked": 0, "migrating": 0, "pending": 0, "running": 0, "terminal": 0}
	tasks := map[model.TaskStatus]int{model.TaskPending: 0, model.TaskRunning: 0, model.TaskDead: 0}
	deferred := 0
	for _, run := range runners {
		status, waits := run.Status(), run.Waits()
		allocs[stageOf(run.Wish().Alloc, status.ClientStatus, waits)]++
		for _, task := range status.TaskStates {
			tasks[task.State]++
		}
		deferred += waits.Deferred
	}
	for stage, count := range allocs {
		telemetry.Gauge(r, "client.allocations."+stage, count, labels)
	}
	for state, count := range tasks {
		telemetry.Gauge(r, "client.tasks."+string(state), count, labels)
	}
	telemetry.Gauge(r, "client.template.deferred_actions", deferred, labels)
}

func stageOf(alloc *model.Allocation, status model.ClientStatus, waits runner.Waits) string {
	group, ok := alloc.Group()
	switch {
	case status.Terminal():
		return "terminal"
	case waits.Blocked && ok && group.EphemeralDisk != nil && group.EphemeralDisk.Migrate:
		return "migrating"
	case waits.Blocked:
		return "blocked"
	case status == model.ClientRunning:
		return "running"
	default:
		return "pending"
	}
}

func reportRoom(r *telemetry.Report, node *model.Node, runners []*runner.Runner, labels telemetry.Labels) {
	var used fit.Size
	var aboveReserved int64 // MB that memory_max allows on top of memory
	for _, run := range runners {
		resources := run.Wish().Alloc.AllocatedResources
		if resources == nil || !fit.Holds(run.Status()) {
			continue
		}
		used = used.Plus(fit.DemandOf(resources).Size)
		for _, task := range resources.Tasks {
			aboveReserved += max(task.Memory.MemoryMaxMB-task.Memory.MemoryMB, 0)
		}
	}
	for prefix, size := range map[string]fit.Size{"client.allocated.": used, "client.unallocated.": fit.CapacityOf(node).Minus(used)} {
		telemetry.Gauge(r, prefix+"cpu", size.CPU, labels)
		telemetry.Gauge(r, prefix+"memory", size.MemoryMB, labels)
		telemetry.Gauge(r, prefix+"disk", size.DiskMB, labels)
	}
	telemetry.Gauge(r, "client.allocated.max_memory", used.MemoryMB+aboveReserved, labels)
	if node.NodeResources != nil {
		for _, network := range node.NodeResources.Networks { // no bandwidth is ever allocated
			if !network.Separate() {
				telemetry.Gauge(r, "client.unallocated.network", network.MBits, labels.With("device", network.Device))
			}
		}
	}
}

func reportHost(r *telemetry.Report, host *op.HostStats, node telemetry.Labels) {
	telemetry.Gauge(r, "client.uptime", host.Uptime, node)
	telemetry.Gauge(r, "client.host.memory.total", host.Memory.Total, node)
	telemetry.Gauge(r, "client.host.memory.available", host.Memory.Available, node)
	telemetry.Gauge(r, "client.host.memory.used", host.Memory.Used, node)
	telemetry.Gauge(r, "client.host.memory.free", host.Memory.Free, node)
	for _, core := range host.CPU {
		labels := node.With("cpu", core.CPU)
		telemetry.Gauge(r, "client.host.cpu.total", core.TotalPercent, labels)
		telemetry.Gauge(r, "client.host.cpu.total_percent", core.TotalPercent, labels)
		telemetry.Gauge(r, "client.host.cpu.user", core.User, labels)
		telemetry.Gauge(r, "client.host.cpu.system", core.System, labels)
		telemetry.Gauge(r, "client.host.cpu.idle", core.Idle, labels)
		telemetry.Gauge(r, "client.host.cpu.total_ticks", core.TotalTicks, labels)
		r.Accumulate("client.host.cpu.total_ticks_count", core.TotalTicks, labels)
	}
	seen := map[string]bool{} // a device may be mounted several times
	for _, disk := range host.DiskStats {
		if seen[disk.Device] {
			continue
		}
		seen[disk.Device] = true
		labels := node.With("disk", disk.Device)
		telemetry.Gauge(r, "client.host.disk.size", disk.Size, labels)
		telemetry.Gauge(r, "client.host.disk.used", disk.Used, labels)
		telemetry.Gauge(r, "client.host.disk.available", disk.Available, labels)
		telemetry.Gauge(r, "client.host.disk.used_percent", disk.UsedPercent, labels)
		telemetry.Gauge(r, "client.host.disk.inodes_percent", disk.InodesUsedPercent, labels)
	}
}
