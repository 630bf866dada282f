package agent

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	ps "github.com/shirou/gopsutil/v4/process"
)

// Usage is what processes have used. Memory is in bytes.
type Usage struct {
	CPU          time.Duration
	Memory, Peak int64
}

// Usage returns the CPU time and resident memory of the agent's current process, or zeros if it has none.
func (a *Agent) Usage() Usage { return UsageOf(a.process.Load().Pid) }

// UsageWithHelpers adds to a client's usage that of its children, which supervise its tasks.
// Since they share pages, Memory is their proportional set size on Linux, and Peak is unknown. It is not for concurrent use.
func (a *Agent) UsageWithHelpers() (sum Usage) {
	self := a.process.Load().Pid
	for _, pid := range append(a.children()[self], self) {
		u := UsageOf(pid)
		sum.CPU += u.CPU
		sum.Memory += cmp.Or(procBytes(pid, "smaps_rollup", "Pss"), u.Memory)
	}
	return sum
}

// UsageOf is Usage for any process.
func UsageOf(pid int) (u Usage) {
	p := &ps.Process{Pid: int32(pid)}
	if times, err := p.Times(); err == nil {
		u.CPU = time.Duration((times.User + times.System) * float64(time.Second))
	}
	if memory, err := p.MemoryInfo(); err == nil {
		u.Memory = int64(memory.RSS)
	}
	u.Peak = max(u.Memory, procBytes(pid, "status", "VmHWM"))
	return u
}

// procBytes returns a size from one of Linux's files about a process, or 0.
func procBytes(pid int, file, field string) (size int64) {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, rest, _ := strings.Cut(string(text), "\n"+field+":")
	_, _ = fmt.Sscan(rest, &size)
	return size << 10
}
