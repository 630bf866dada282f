package state

import (
	"errors"

	"github.com/drover-sched/drover/internal/model"
)

// SetSchedulerConfig replaces the scheduler's configuration. Its result says whether it did.
type SetSchedulerConfig struct {
	Config model.SchedulerConfiguration
	// CheckIndex leaves the stored configuration alone unless it has Config's ModifyIndex.
	CheckIndex bool
}

func (c SetSchedulerConfig) apply(tx *Txn) (updated bool, err error) {
	old := tx.SchedulerConfig()
	if c.CheckIndex && c.Config.ModifyIndex != old.ModifyIndex {
		return false, nil
	}
	c.Config.CreateIndex, c.Config.ModifyIndex = old.CreateIndex, tx.index
	schedulerConfigTable.put(tx, &c.Config)
	tx.changes.Settings = true
	return true, nil
}

// DeleteEvals deletes evaluations while the scheduler is paused. Its result is how many there were.
type DeleteEvals struct {
	IDs []string
	// SkipMissing passes over an unknown ID, which otherwise fails the command.
	SkipMissing bool
}

func (c DeleteEvals) apply(tx *Txn) (deleted int, err error) {
	if !tx.SchedulerConfig().PauseEvalBroker {
		return 0, errors.New("eval broker is enabled; eval broker must be paused to delete evals")
	}
	for _, id := range c.IDs {
		switch eval, ok := tx.Eval(id); {
		case ok:
			tx.writeEval(eval, nil)
			deleted++
		case !c.SkipMissing:
			return 0, errors.New("eval not found: " + id)
		}
	}
	return deleted, nil
}
