package client

import (
	"maps"
	"slices"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
)

// MetricsConfig says which of its costlier series a client has.
type MetricsConfig struct {
	Host  bool // what the machine uses
	Tasks bool // what each task uses

	// Meta makes labels of a task's meta: of MetaKeys, or of all keys if that is empty.
	Meta     bool
	MetaKeys []string
}

func (c MetricsConfig) taskLabels(alloc *model.Allocation, name string) telemetry.Labels {
	group, _ := alloc.Group()
	task, ok := taskNamed(alloc, name)
	if !ok {
		return nil
	}
	labels := telemetry.Labels{
		{Name: "job", Value: alloc.Job.Name},
		{Name: "task_group", Value: alloc.TaskGroup},
		{Name: "alloc_id", Value: alloc.ID},
		{Name: "task", Value: name},
		{Name: "namespace", Value: alloc.Namespace},
	}.WithParent(alloc.Job)
	if !c.Meta {
		return labels
	}
	meta := alloc.Job.MergedMeta(group, task)
	for _, key := range slices.Sorted(maps.Keys(meta)) {
		// A job must not pass for one on another host, or in another namespace.
		if label := telemetry.Identifier(key); label != "host" && (len(c.MetaKeys) == 0 || slices.Contains(c.MetaKeys, key)) {
			labels = labels.With(label, meta[key])
		}
	}
	return labels
}

func (c MetricsConfig) reportTasks(r *telemetry.Report, alloc *model.Allocation, usage *op.AllocUsage) {
	const mib = 1 << 20
	for name, task := range usage.Tasks {
		labels, cpu, memory := c.taskLabels(alloc, name), task.ResourceUsage.CpuStats, task.ResourceUsage.MemoryStats
		telemetry.Gauge(r, "client.allocs.cpu.total_percent", cpu.Percent, labels)
		telemetry.Gauge(r, "client.allocs.cpu.user", cpu.UserMode, labels)
		telemetry.Gauge(r, "client.allocs.cpu.system", cpu.SystemMode, labels)
		telemetry.Gauge(r, "client.allocs.cpu.throttled_periods", cpu.ThrottledPeriods, labels)
		telemetry.Gauge(r, "client.allocs.cpu.throttled_time", cpu.ThrottledTime, labels)
		telemetry.Gauge(r, "client.allocs.cpu.total_ticks", cpu.TotalTicks, labels)
		r.Accumulate("client.allocs.cpu.total_ticks_count", cpu.TotalTicks, labels)
		for _, m := range []struct {
			measured, name string
			bytes          uint64
		}{
			{"RSS", "rss", memory.RSS}, {"Swap", "swap", memory.Swap}, {"Cache", "cache", memory.Cache},
			{"Usage", "usage", memory.Usage}, {"Max Usage", "max_usage", memory.MaxUsage},
		} {
			if slices.Contains(memory.Measured, m.measured) {
				telemetry.Gauge(r, "client.allocs.memory."+m.name, m.bytes, labels)
			}
		}
		if alloc.AllocatedResources == nil || alloc.AllocatedResources.Tasks[name] == nil {
			continue
		}
		granted := alloc.AllocatedResources.Tasks[name]
		telemetry.Gauge(r, "client.allocs.cpu.allocated", granted.Cpu.CpuShares, labels)
		telemetry.Gauge(r, "client.allocs.memory.allocated", granted.Memory.MemoryMB*mib, labels)
		if granted.Memory.MemoryMaxMB > 0 {
			telemetry.Gauge(r, "client.allocs.memory.max_allocated", granted.Memory.MemoryMaxMB*mib, labels)
		}
	}
}

// countStep is runner.Host.Stepped.
func (c MetricsConfig) countStep(alloc *model.Allocation, before, after lifecycle.State) {
	for i, task := range after.Tasks {
		var was lifecycle.Task
		if i < len(before.Tasks) {
			was = before.Tasks[i]
		}
		for _, name := range countersOf(was, task) {
			telemetry.Count(name, c.taskLabels(alloc, task.Name))
		}
	}
}

// countersOf names what has happened to a task in one step.
func countersOf(was, is lifecycle.Task) (names []string) {
	if is.Report.StartedAt.After(was.Report.StartedAt) {
		names = append(names, "client.allocs.running")
	}
	if is.Report.Restarts > was.Report.Restarts {
		names = append(names, "client.allocs.restart")
	}
	if ended := is.Phase == lifecycle.Dead && was.Phase != lifecycle.Dead; ended && is.Report.Failed {
		names = append(names, "client.allocs.failed")
	} else if ended {
		names = append(names, "client.allocs.complete")
	}
	for _, event := range is.Report.Events {
		known := func(old *model.TaskEvent) bool { return old.Time == event.Time && old.Type == event.Type }
		if event.Details["oom_killed"] == "true" && !slices.ContainsFunc(was.Report.Events, known) {
			names = append(names, "client.allocs.oom_killed")
		}
	}
	for range is.Deferred() - was.Deferred() {
		names = append(names, "client.template.deferrals")
	}
	return names
}
