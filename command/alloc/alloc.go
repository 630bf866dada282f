// Package alloc has the commands below `nomad alloc`.
package alloc

import "github.com/drover-sched/drover/command/cmd"

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "alloc",
		Synopsis: "Inspect, restart and stop allocations",
		Help:     "An allocation is one instance of a job's group, placed on a node.",
	},
	StatusCommand,
	checksCommand,
	logsCommand,
	fsCommand,
	execCommand,
	restartCommand,
	signalCommand,
	stopCommand,
}
