package taskenv

import (
	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

// ForGroup returns what the references in a group's own blocks can name: nothing of a task, nor of the agent's environment.
func ForGroup(host Host, alloc *model.Allocation, dir allocdir.Dir, network *model.AllocNetworkStatus) Env {
	host.Env = nil
	e := New(host, alloc, &model.Task{}, dir.Task(""), driver.HostRoot, Extras{Network: network})
	delete(e.Vars, "NOMAD_TASK_DIR")
	delete(e.Vars, "NOMAD_SECRETS_DIR")
	return e
}
