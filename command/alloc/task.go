package alloc

import (
	"cmp"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

// task gathers what an allocation says about one of its tasks.
type task struct {
	name  string
	alloc *api.Allocation
	spec  api.Task
	state api.TaskState
}

// tasksOf lists the tasks that have a state, in the order in which they start.
func tasksOf(alloc *api.Allocation) []task {
	var tasks []task
	specs := groupOf(alloc).Tasks
	for name, state := range view.Sorted(alloc.TaskStates) {
		t := task{name: name, alloc: alloc, state: cmd.Value(state)}
		if i := slices.IndexFunc(specs, func(spec *api.Task) bool { return spec.Name == name }); i >= 0 {
			t.spec = *specs[i]
		}
		tasks = append(tasks, t)
	}
	order := []string{"prestart", "prestart sidecar", "main", "poststart sidecar", "poststart", "poststop"}
	slices.SortStableFunc(tasks, func(a, b task) int {
		return slices.Index(order, a.lifecycle()) - slices.Index(order, b.lifecycle())
	})
	return tasks
}

func (t task) lifecycle() string {
	lifecycle := cmd.Value(t.spec.Lifecycle)
	if lifecycle.Sidecar {
		return lifecycle.Hook + " sidecar"
	}
	return cmp.Or(lifecycle.Hook, "main")
}

func taskSummary(alloc *api.Allocation) cmd.Table {
	table := cmd.NewTable("Name", "State", "Last Event", "Time", "Lifecycle")
	for _, t := range tasksOf(alloc) {
		var last api.TaskEvent
		if n := len(t.state.Events); n > 0 {
			last = *t.state.Events[n-1]
		}
		table.Add(t.name, t.state.State, last.Type, cmd.Time(time.Unix(0, last.Time)), t.lifecycle())
	}
	return table
}

// printTask shows a task. Its usage is nil if the node gave none.
func (c *status) printTask(env *cmd.Env, t task, usage *api.ResourceUsage) {
	phase := ""
	if t.lifecycle() != "main" {
		phase = " (" + t.lifecycle() + ")"
	}
	env.Heading("Task %q%s is %q", t.name, phase, t.state.State)
	env.Printf("Task Resources:")
	env.Table(t.resources(usage))
	if c.stats && usage != nil {
		env.Section("Memory Stats", memoryStats(cmd.Value(usage.MemoryStats)), "")
		env.Section("CPU Stats", cpuStats(cmd.Value(usage.CpuStats)), "")
	}
	env.Section("Host Volumes:", t.volumes("host"), "")
	env.Section("CSI Volumes:", t.volumes("csi"), "")

	var times cmd.Pairs
	times.Add("Started At", view.TimeOrNA(t.state.StartedAt))
	times.Add("Finished At", view.TimeOrNA(t.state.FinishedAt))
	times.Add("Total Restarts", t.state.Restarts)
	times.Add("Last Restart", view.TimeOrNA(t.state.LastRestart))
	env.Heading("Task Events:")
	env.Pairs(times)

	events := cmd.NewTable("Time", "Type", "Description")
	for _, event := range slices.Backward(t.state.Events) {
		events.Add(cmd.Time(time.Unix(0, event.Time)), event.Type, cmp.Or(event.DisplayMessage, event.Message))
	}
	env.Heading("Recent Events:")
	env.Table(events)
}

func (t task) resources(usage *api.ResourceUsage) cmd.Table {
	all := cmd.Value(t.alloc.AllocatedResources)
	granted := cmd.Value(all.Tasks[t.name])
	cpu, memory := fmt.Sprintf("%d MHz", granted.Cpu.CpuShares), cmd.Bytes(granted.Memory.MemoryMB*cmd.MiB)
	if usage != nil {
		mhz, bytes := view.Usage(usage)
		cpu, memory = fmt.Sprintf("%.0f/%s", math.Floor(mhz), cpu), cmd.Bytes(bytes)+"/"+memory
	}

	memories := []string{memory}
	if limit := granted.Memory.MemoryMaxMB; limit > 0 && limit != granted.Memory.MemoryMB {
		memories = append(memories, "Max: "+cmd.Bytes(limit*cmd.MiB))
	}
	var ports []string
	for _, network := range granted.Networks {
		for _, port := range slices.Concat(network.DynamicPorts, network.ReservedPorts) {
			ports = append(ports, port.Label+": "+net.JoinHostPort(network.IP, strconv.Itoa(port.Value)))
		}
	}

	table := cmd.NewTable("CPU", "Memory", "Disk", "Addresses")
	columns := [][]string{{cpu}, memories, {cmd.Bytes(all.Shared.DiskMB * cmd.MiB)}, ports}
	for row := range max(len(memories), len(ports)) {
		table.Add()
		for _, column := range columns {
			if row < len(column) {
				table.Extend(column[row])
			} else {
				table.Extend(cmd.Blank)
			}
		}
	}
	return table
}

func (t task) volumes(kind string) cmd.Table {
	table := cmd.NewTable("ID", "Read Only")
	for _, mount := range t.spec.VolumeMounts {
		if volume := groupOf(t.alloc).Volumes[cmd.Value(mount.Volume)]; volume != nil && volume.Type == kind {
			table.Add(volume.Name, cmd.Value(mount.ReadOnly))
		}
	}
	return table
}

func memoryStats(m api.MemoryStats) cmd.Table {
	return measured(m.Measured, map[string]string{
		"RSS": cmd.Bytes(m.RSS), "Cache": cmd.Bytes(m.Cache), "Swap": cmd.Bytes(m.Swap),
		"Usage": cmd.Bytes(m.Usage), "Max Usage": cmd.Bytes(m.MaxUsage),
		"Kernel Usage": cmd.Bytes(m.KernelUsage), "Kernel Max Usage": cmd.Bytes(m.KernelMaxUsage),
	})
}

func cpuStats(c api.CpuStats) cmd.Table {
	return measured(c.Measured, map[string]string{
		"Percent": view.Percent(c.Percent), "User Mode": view.Percent(c.UserMode), "System Mode": view.Percent(c.SystemMode),
		"Throttled Periods": fmt.Sprint(c.ThrottledPeriods), "Throttled Time": fmt.Sprint(c.ThrottledTime),
	})
}

// measured shows the values that the driver says it measures.
func measured(names []string, values map[string]string) cmd.Table {
	var header, row []string
	for name, value := range view.Sorted(values) {
		if slices.Contains(names, name) {
			header, row = append(header, name), append(row, value)
		}
	}
	if header == nil {
		return nil
	}
	return cmd.Table{header, row}
}
