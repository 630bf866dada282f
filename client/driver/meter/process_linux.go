package meter

import (
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/drover-sched/drover/client/driver"
)

// tick is the unit of CPU time in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

func allPIDs() []int {
	dir, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer dir.Close()
	names, _ := dir.Readdirnames(-1)
	return numbers(names)
}

func readProcess(pid int) (process, bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	return parseStat(string(stat))
}

func parseStat(stat string) (process, bool) {
	// These count from the field after the command's name, which may hold anything.
	const parent, session, user, system, reapedUser, reapedSystem, pages = 1, 3, 11, 12, 13, 14, 21
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) <= pages {
		return process{}, false
	}
	field := func(i int) int {
		n, _ := strconv.Atoi(fields[i])
		return n
	}
	ticks := func(i int) time.Duration { return time.Duration(field(i)) * tick }
	return process{
		Counters: driver.Counters{User: ticks(user), System: ticks(system), RSS: uint64(field(pages) * os.Getpagesize())},
		parent:   field(parent), session: field(session), reapedUser: ticks(reapedUser), reapedSystem: ticks(reapedSystem),
	}, true
}

func swapOf(pid int) uint64 {
	kibibytes, _ := number(os.DirFS("/proc"), strconv.Itoa(pid)+"/status", "VmSwap:")
	return kibibytes << 10
}
