package supervisor

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

// takenCores lists the cores that live runs, or the tasks of other drivers, have to themselves. The caller holds mu.
func (t *table) takenCores() []uint16 {
	taken := slices.Clone(t.reserved)
	for _, r := range t.runs {
		if r.life.Err() == nil {
			taken = append(taken, r.rec.Cores...)
		}
	}
	return taken
}

// shareCores moves the other runs off the cores of one that begins, or back once it has ended. The caller holds mu.
func (t *table) shareCores(changed *run) {
	if len(changed.rec.Cores) > 0 {
		t.moveSharers()
	}
}

// keepOff takes the agent's word on which cores are reserved.
func (t *table) keepOff(reserved []uint16) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reserved = reserved
	t.moveSharers()
}

// moveSharers puts the runs without cores of their own on the free ones. The caller holds mu.
func (t *table) moveSharers() {
	taken := t.takenCores()
	for _, r := range t.runs {
		if len(r.rec.Cores) > 0 || r.life.Err() != nil {
			continue
		}
		if err := r.assignCores(taken); err != nil && !errors.Is(err, fs.ErrNotExist) { // it may be ending
			r.logger.Warn("cannot change the task's cores", "error", err)
		}
	}
}

func (r *run) assignCores(taken []uint16) error {
	cpuset, cores := r.rec.Limiters.Cpuset, r.rec.Cores
	if cpuset.Path == "" {
		return nil
	}
	if len(cores) == 0 {
		file := "cpuset.cpus.effective"
		if cpuset.V1 {
			file = "cpuset.cpus"
		}
		present, err := model.ParseRanges(cpuset.parent().get(file))
		if err != nil {
			return err
		}
		cores = sharedCores(present, r.rec.Pool, taken)
	}
	return cpuset.set("cpuset.cpus", driver.Cpuset(cores))
}

// sharedCores keeps, of the cores present, those of the pool that are not taken. A rule that would leave none is waived.
func sharedCores(present, pool, taken []uint16) []uint16 {
	pooled := driver.WithoutCores(present, func(core uint16) bool { return !slices.Contains(pool, core) })
	return driver.WithoutCores(pooled, func(core uint16) bool { return slices.Contains(taken, core) })
}
