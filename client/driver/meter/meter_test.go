package meter

import (
	"maps"
	"os"
	"slices"
	"testing"
	"testing/fstest"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
)

func TestFamily(t *testing.T) {
	all := map[int]process{
		10: {parent: 2, session: 10},
		11: {parent: 2, session: 10},  // abandoned by its parent
		12: {parent: 11, session: 12}, // in a session of its own
		13: {parent: 12, session: 12},
		20: {parent: 2, session: 20}, // another task
	}
	must.Eq(t, []int{10, 11, 12, 13}, slices.Sorted(maps.Keys(family(all, 10))))
}

func TestCgroupReplacesOnlyWhatItCounts(t *testing.T) {
	file := func(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }
	cgroup := fstest.MapFS{"cgroup.procs": file("7\n"), "below/cgroup.procs": file("8\n9\n")}
	must.SliceContainsAll(t, []int{7, 8, 9}, members(cgroup))

	got := driver.Counters{User: 1, RSS: 1}
	readCgroup(cgroup, &got)
	must.Eq(t, driver.Counters{User: 1, RSS: 1}, got)

	cgroup["cpu.stat"] = file("usage_usec 5000\nuser_usec 2000\nsystem_usec 3000\n")
	readCgroup(cgroup, &got)
	must.Eq(t, driver.Counters{User: 2 * time.Millisecond, System: 3 * time.Millisecond, RSS: 1}, got)

	cgroup["memory.current"], cgroup["memory.stat"] = file("900\n"), file("anon_thp 1\nanon 500\nfile_mapped 2\nfile 300\n")
	readCgroup(cgroup, &got)
	must.Eq(t, []uint64{900, 500, 300}, []uint64{got.Charged, got.RSS, got.Cache})
}

func TestReadWithoutCgroup(t *testing.T) {
	usage := Read(driver.Run{PID: os.Getpid()})
	must.Positive(t, usage.Processes[os.Getpid()].RSS)
	must.MapNotContainsKey(t, usage.Processes, os.Getppid())
}
