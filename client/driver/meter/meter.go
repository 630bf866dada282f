// Package meter reads what a run on this host uses: from its cgroup as far as
// that keeps count, and otherwise from its processes.
package meter

import (
	"io/fs"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/client/driver"
)

// process is one live process.
type process struct {
	driver.Counters
	parent, session int
	// reaped is the CPU time of the children that it has waited for.
	reapedUser, reapedSystem time.Duration
}

// Read measures a live run. What ends meanwhile is left out.
func Read(run driver.Run) driver.Usage {
	if run.Cgroup == "" {
		return sum(family(inspect(allPIDs()), run.PID))
	}
	cgroup := os.DirFS(run.Cgroup)
	usage := sum(inspect(members(cgroup)))
	readCgroup(cgroup, &usage.Counters)
	if run.MemoryCgroup != "" {
		readMemoryV1(os.DirFS(run.MemoryCgroup), &usage.Counters)
	}
	return usage
}

func inspect(pids []int) map[int]process {
	found := map[int]process{}
	for _, pid := range pids {
		if p, ok := readProcess(pid); ok {
			found[pid] = p
		}
	}
	return found
}

// family keeps the members of a leader's session, and their descendants.
func family(all map[int]process, leader int) map[int]process {
	kept := map[int]process{}
	for before := -1; len(kept) > before; {
		before = len(kept)
		for pid, p := range all {
			if _, descends := kept[p.parent]; descends || pid == leader || p.session == leader {
				kept[pid] = p
			}
		}
	}
	return kept
}

func sum(processes map[int]process) driver.Usage {
	usage := driver.Usage{Processes: map[int]driver.Counters{}}
	for pid, p := range processes {
		p.Swap = swapOf(pid)
		usage.Processes[pid] = p.Counters
		usage.User += p.User + p.reapedUser
		usage.System += p.System + p.reapedSystem
		usage.RSS += p.RSS
		usage.Swap += p.Swap
	}
	return usage
}

// members lists the processes of a cgroup and of those below it.
func members(cgroup fs.FS) (pids []int) {
	_ = fs.WalkDir(cgroup, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "cgroup.procs" {
			list, _ := fs.ReadFile(cgroup, path)
			pids = append(pids, numbers(strings.Fields(string(list)))...)
		}
		return nil
	})
	return pids
}

// numbers keeps the words that are numbers.
func numbers(words []string) (all []int) {
	for _, word := range words {
		if n, err := strconv.Atoi(word); err == nil {
			all = append(all, n)
		}
	}
	return all
}

// readCgroup replaces the counters that a cgroup has. Version 2 always counts
// CPU time, and counts memory if it has that controller.
func readCgroup(cgroup fs.FS, c *driver.Counters) {
	if user, ok := number(cgroup, "cpu.stat", "user_usec"); ok {
		system, _ := number(cgroup, "cpu.stat", "system_usec")
		c.User, c.System = time.Duration(user)*time.Microsecond, time.Duration(system)*time.Microsecond
	}
	if charged, ok := number(cgroup, "memory.current", ""); ok {
		c.Charged = charged
		c.RSS, _ = number(cgroup, "memory.stat", "anon")
		c.Cache, _ = number(cgroup, "memory.stat", "file")
		c.Swap, _ = number(cgroup, "memory.swap.current", "")
	}
}

// readMemoryV1 adds what only a cgroup knows. The kernel's figure for RSS lags, so the processes' own stands.
func readMemoryV1(cgroup fs.FS, c *driver.Counters) {
	if charged, ok := number(cgroup, "memory.usage_in_bytes", ""); ok {
		c.Charged = charged
		c.Cache, _ = number(cgroup, "memory.stat", "total_cache")
	}
}

// number reads the number after a key in a kernel's file, or else its first.
func number(dir fs.FS, file, key string) (uint64, bool) {
	text, _ := fs.ReadFile(dir, file)
	for line := range strings.Lines(string(text)) {
		if rest, ok := strings.CutPrefix(line, key); ok {
			digits, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
			if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
				return n, true
			}
		}
	}
	return 0, false
}
