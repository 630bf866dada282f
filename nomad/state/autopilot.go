package state

import (
	"cmp"

	"github.com/drover-sched/drover/internal/model"
)

var autopilotTable = newTable("autopilot_config", func(*model.AutopilotConfig) key { return onlyRow })

// AutopilotConfig returns the settings by which the leader promotes and removes servers.
func (r *Reader) AutopilotConfig() *model.AutopilotConfig {
	if config, ok := autopilotTable.get(r, onlyRow); ok {
		return config
	}
	return new(model.DefaultAutopilotConfig())
}

// SetAutopilot replaces those settings, and reports whether it did.
type SetAutopilot struct {
	Config model.AutopilotConfig
	// CAS makes it depend on Config.ModifyIndex being that of the stored settings.
	CAS bool
}

func (c SetAutopilot) apply(tx *Txn) (bool, error) {
	old := tx.AutopilotConfig()
	if c.CAS && c.Config.ModifyIndex != old.ModifyIndex {
		return false, nil
	}
	c.Config.CreateIndex, c.Config.ModifyIndex = cmp.Or(old.CreateIndex, tx.index), tx.index
	autopilotTable.put(tx, &c.Config)
	return true, nil
}
