// Package stats says what tasks and their host use. It measures only when it
// is asked, so a client that nobody watches spends nothing on it.
package stats

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/op"
)

// Collector measures one host. It is safe for concurrent use.
type Collector struct {
	// TotalMHz is what all the host's cores are worth together.
	TotalMHz float64
	Cores    int
	AllocDir string

	runs history[driver.Usage]
	cpus history[[]coreTimes]
}

// Run is a task's latest run.
type Run struct {
	Driver driver.Driver
	ID     driver.RunID
}

// Alloc measures runs, given by task. Those that have ended are left out.
func (c *Collector) Alloc(ctx context.Context, runs map[string]Run) (*op.AllocUsage, error) {
	all := &op.AllocUsage{Tasks: map[string]*op.TaskUsage{}}
	all.ResourceUsage.DeviceStats = []map[string]any{}
	var mu sync.Mutex // guards all
	var tasks errgroup.Group
	for name, run := range runs {
		tasks.Go(func() error {
			s, err := c.runs.measure(ctx, string(run.ID), func() (driver.Usage, error) { return run.Driver.Stats(ctx, run.ID) })
			if errors.Is(err, driver.ErrNotRunning) {
				return nil
			} else if err != nil {
				return err
			}
			task := c.taskUsage(s)
			mu.Lock()
			defer mu.Unlock()
			all.Tasks[name], all.Timestamp = task, max(all.Timestamp, task.Timestamp)
			add(&all.ResourceUsage, task.ResourceUsage)
			return nil
		})
	}
	return all, tasks.Wait()
}

func (c *Collector) taskUsage(s span[driver.Usage]) *op.TaskUsage {
	before, after := s.before.value, s.after.value
	task := &op.TaskUsage{
		ResourceUsage: c.usage(before.Counters, after.Counters, s.length()),
		Pids:          map[string]op.Usage{},
		Timestamp:     s.after.at.UnixNano(),
	}
	for pid, counters := range after.Processes {
		task.Pids[strconv.Itoa(pid)] = c.usage(before.Processes[pid], counters, s.length())
	}
	return task
}

func (c *Collector) usage(before, after driver.Counters, elapsed time.Duration) op.Usage {
	// Without a cgroup, a process that leaves may take its time out of the sum.
	user, system := percent(max(after.User-before.User, 0), elapsed), percent(max(after.System-before.System, 0), elapsed)
	usage := op.Usage{
		CpuStats: op.CPUUsage{
			Percent: user + system, UserMode: user, SystemMode: system, TotalTicks: c.mhz(user + system),
			Measured: []string{"System Mode", "User Mode", "Percent"},
		},
		MemoryStats: op.MemoryUsage{RSS: after.RSS, Swap: after.Swap, Cache: after.Cache, Usage: after.Charged, Measured: []string{"RSS", "Swap"}},
	}
	if after.Charged > 0 {
		usage.MemoryStats.Measured = append(usage.MemoryStats.Measured, "Cache", "Usage")
	}
	return usage
}

// mhz converts a percentage of one core.
func (c *Collector) mhz(percent float64) float64 {
	return percent / 100 * c.TotalMHz / float64(max(c.Cores, 1))
}

func percent[N time.Duration | float64](part, whole N) float64 {
	if whole <= 0 {
		return 0
	}
	return 100 * float64(part) / float64(whole)
}

// add covers the fields that usage sets.
func add(sum *op.Usage, more op.Usage) {
	cpu, memory := &sum.CpuStats, &sum.MemoryStats
	cpu.Percent += more.CpuStats.Percent
	cpu.UserMode += more.CpuStats.UserMode
	cpu.SystemMode += more.CpuStats.SystemMode
	cpu.TotalTicks += more.CpuStats.TotalTicks
	cpu.Measured = union(cpu.Measured, more.CpuStats.Measured)
	memory.RSS += more.MemoryStats.RSS
	memory.Swap += more.MemoryStats.Swap
	memory.Cache += more.MemoryStats.Cache
	memory.Usage += more.MemoryStats.Usage
	memory.Measured = union(memory.Measured, more.MemoryStats.Measured)
}

func union(names, more []string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}
