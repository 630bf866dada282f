package meter

import (
	"time"

	host "github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sys/unix"
)

func allPIDs() (pids []int) {
	all, _ := host.Pids()
	for _, pid := range all {
		pids = append(pids, int(pid))
	}
	return pids
}

func readProcess(pid int) (p process, ok bool) {
	live := &host.Process{Pid: int32(pid)}
	parent, parentErr := live.Ppid()
	times, timesErr := live.Times()
	memory, memoryErr := live.MemoryInfo()
	if parentErr != nil || timesErr != nil || memoryErr != nil {
		return p, false
	}
	p.parent, p.RSS = int(parent), memory.RSS
	p.User, p.System = time.Duration(times.User*float64(time.Second)), time.Duration(times.System*float64(time.Second))
	p.session, _ = unix.Getsid(pid)
	return p, true
}

// swapOf is not known for one process on macOS.
func swapOf(int) uint64 { return 0 }
