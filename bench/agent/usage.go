package agent

import (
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
