package supervisor

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
)

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		limits driver.Resources
		v1     bool
		want   map[string]int64
	}{
		{driver.Resources{}, false, map[string]int64{}},
		{driver.Resources{MemoryMB: 1, CPUMHz: 1}, true, map[string]int64{"memory.limit_in_bytes": 1 << 20, "memory.swappiness": 0, "cpu.shares": 2}},
		{driver.Resources{MemoryMB: 1, MemoryMaxMB: 4, CPUMHz: 1024}, false, map[string]int64{"memory.max": 4 << 20, "memory.low": 1 << 20, "memory.swap.max": 0, "cpu.weight": 39}},
		{driver.Resources{MemoryMB: 1, MemoryMaxMB: -1, CPUMHz: 1e6}, false, map[string]int64{"memory.low": 1 << 20, "cpu.weight": 10000}},
	} {
		got := map[string]int64{}
		for _, s := range append(memorySettings(c.limits, c.v1), cpuSettings(c.limits, c.v1)...) {
			got[s.file] = s.value
		}
		must.Eq(t, c.want, got)
	}
}

func TestSharedCores(t *testing.T) {
	type cores = []uint16
	must.Eq(t, cores{0, 2}, sharedCores(cores{0, 1, 2}, nil, cores{1}))
	must.Eq(t, cores{2}, sharedCores(cores{0, 1, 2}, cores{1, 2, 3}, cores{1}))
	must.Eq(t, cores{1}, sharedCores(cores{0, 1}, cores{1}, cores{1}))
}
