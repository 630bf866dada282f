package stats

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/op"
)

// halfBusy has runs that use half a core, but for the one called "ended".
type halfBusy struct {
	driver.Driver
	since time.Time
}

func (d halfBusy) Stats(_ context.Context, id driver.RunID) (driver.Usage, error) {
	if id == "ended" {
		return driver.Usage{}, driver.ErrNotRunning
	}
	return driver.Usage{Counters: driver.Counters{User: time.Since(d.since) / 2, RSS: 100}}, nil
}

func TestOnlyTheFirstOfASeriesWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, d := &Collector{TotalMHz: 4000, Cores: 2}, halfBusy{since: time.Now().Add(-time.Hour)}
		runs := map[string]Run{"a": {d, "1"}, "b": {d, "2"}, "c": {d, "ended"}}
		for _, step := range []struct{ after, takes time.Duration }{{0, minSpan}, {0, 0}, {time.Second, 0}, {time.Minute, minSpan}} {
			time.Sleep(step.after)
			asked := time.Now()
			usage, err := c.Alloc(t.Context(), runs)
			must.NoError(t, err)
			must.Eq(t, step.takes, time.Since(asked))
			must.MapLen(t, 2, usage.Tasks)
			must.Eq(t, 50, usage.Tasks["a"].ResourceUsage.CpuStats.Percent)
			must.Eq(t, 2000, usage.ResourceUsage.CpuStats.TotalTicks)
			must.Eq(t, 200, usage.ResourceUsage.MemoryStats.RSS)
		}
	})
}

func TestCoreUsage(t *testing.T) {
	c := &Collector{TotalMHz: 4000, Cores: 2}
	before := []coreTimes{{name: "cpu0", total: 5}, {name: "cpu1", idle: 100, total: 100}}
	after := []coreTimes{{name: "cpu1", user: 5, system: 5, idle: 108, waiting: 2, total: 120}, {name: "cpu0", total: 5}}
	must.Eq(t, []op.HostCPU{
		{CPU: "cpu1", User: 25, System: 25, Idle: 40, TotalPercent: 50, TotalTicks: 1000},
		{CPU: "cpu0"},
	}, c.coreUsage(before, after))
}

func TestHost(t *testing.T) {
	host, err := (&Collector{AllocDir: t.TempDir()}).Host(t.Context())
	must.NoError(t, err)
	must.SliceNotEmpty(t, host.CPU)
	must.Positive(t, host.Memory.Total)
	must.Positive(t, host.Uptime)
	must.Positive(t, host.AllocDirStats.Size)
}
