package docker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/drover-sched/drover/client/driver"
)

// The kernel's bounds. Times are in microseconds.
const (
	minShares, maxShares = 2, 262_144
	minQuota             = 1000
	minPeriod, maxPeriod = 1000, 1_000_000
	defaultPeriod        = 100_000
)

func (p *planner) planLimits() (err error) {
	task, host := p.task, &p.host
	p.planMemory()
	host.ShmSize, host.OomScoreAdj = int64(task.ShmSize), max(task.OOMScoreAdj, p.agent.OOMScoreAdj)
	if most := p.agent.PidsLimit; most > 0 && task.PidsLimit > most {
		return fmt.Errorf("pids_limit is %d, and this agent's docker plugin allows %d", task.PidsLimit, most)
	}
	if limit := cmp.Or(task.PidsLimit, p.agent.PidsLimit); limit > 0 {
		host.PidsLimit = new(int64(limit))
	}
	if host.Ulimits, err = parseUlimits(task.Ulimit); err != nil {
		return err
	}
	return p.planCPU()
}

// planMemory makes the task's memory a reservation if it has a higher limit too. It never gets swap.
func (p *planner) planMemory() {
	given, host := p.spec.Resources, &p.host
	switch hard := max(given.MemoryMaxMB, int64(p.task.MemoryHardLimit)); {
	case hard > 0:
		host.Memory, host.MemoryReservation = hard<<20, min(given.MemoryMB, hard)<<20
	case given.MemoryMaxMB < 0:
		host.MemoryReservation = given.MemoryMB << 20
	default:
		host.Memory = given.MemoryMB << 20
	}
	host.MemorySwap, host.MemorySwappiness = host.Memory, new(int64(0))
}

func (p *planner) planCPU() error {
	given, host := p.spec.Resources, &p.host
	host.CPUShares = min(max(given.CPUMHz, minShares), maxShares)
	host.CpusetCpus = cmp.Or(p.task.CPUSetCPUs, driver.Cpuset(given.Cores))
	period := int64(cmp.Or(p.task.CPUCFSPeriod, defaultPeriod))
	if period < minPeriod || period > maxPeriod {
		return badConfig("cpu_cfs_period must be from %d to %d, not %d", minPeriod, maxPeriod, period)
	}
	if p.task.CPUHardLimit {
		host.CPUPeriod = period
		host.CPUQuota = max(period*int64(p.agent.Cores)*given.CPUMHz/max(p.agent.TotalMHz, 1), minQuota)
	}
	return nil
}

// parseUlimits reads limits written as "soft:hard", or as one number for both.
func parseUlimits(written map[string]string) (limits []*container.Ulimit, err error) {
	for _, name := range slices.Sorted(maps.Keys(written)) {
		first, second, both := strings.Cut(written[name], ":")
		if !both {
			second = first
		}
		soft, softErr := strconv.ParseInt(strings.TrimSpace(first), 10, 64)
		hard, hardErr := strconv.ParseInt(strings.TrimSpace(second), 10, 64)
		if softErr != nil || hardErr != nil {
			return nil, badConfig(`ulimit %q must be a number or "soft:hard", not %q`, name, written[name])
		}
		limits = append(limits, &container.Ulimit{Name: name, Soft: soft, Hard: hard})
	}
	return limits, nil
}
