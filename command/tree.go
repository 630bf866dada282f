// Package command assembles the command line from the packages below it, one per noun.
package command

import (
	"slices"

	"github.com/drover-sched/drover/command/acl"
	"github.com/drover-sched/drover/command/agent"
	"github.com/drover-sched/drover/command/agent/snapshotstate"
	"github.com/drover-sched/drover/command/alloc"
	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/complete"
	"github.com/drover-sched/drover/command/debug"
	"github.com/drover-sched/drover/command/deployment"
	"github.com/drover-sched/drover/command/eval"
	"github.com/drover-sched/drover/command/job"
	"github.com/drover-sched/drover/command/migrate"
	"github.com/drover-sched/drover/command/namespace"
	"github.com/drover-sched/drover/command/node"
	"github.com/drover-sched/drover/command/node/pool"
	"github.com/drover-sched/drover/command/operator"
	"github.com/drover-sched/drover/command/scaling"
	"github.com/drover-sched/drover/command/server"
	"github.com/drover-sched/drover/command/service"
	"github.com/drover-sched/drover/command/setup"
	"github.com/drover-sched/drover/command/snapshot"
	"github.com/drover-sched/drover/command/system"
	"github.com/drover-sched/drover/command/tls"
	"github.com/drover-sched/drover/command/variable"
	"github.com/drover-sched/drover/command/volume"
)

// Tree returns every command of the binary.
func Tree() cmd.Tree {
	return cmd.Tree{
		Commands: slices.Concat(
			[]cmd.Command{agentInfoCommand, checkCommand, fmtCommand, statusCommand, uiCommand, versionCommand},
			acl.Commands,
			agent.Commands,
			alloc.Commands,
			debug.Commands,
			deployment.Commands,
			eval.Commands,
			job.Commands,
			migrate.Commands,
			namespace.Commands,
			node.Commands,
			pool.Commands,
			operator.Commands,
			server.Commands,
			scaling.Commands,
			service.Commands,
			setup.Commands,
			snapshot.Commands,
			snapshotstate.Commands,
			system.Commands,
			tls.Commands,
			variable.Commands,
			volume.Commands,
		),
		Common:  []string{"run", "stop", "status", "alloc", "job", "node", "agent"},
		Missing: missing,
		Shell:   complete.Shell{},
	}
}
