// Package eval has the commands below `nomad eval`.
package eval

import "github.com/drover-sched/drover/command/cmd"

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "eval",
		Synopsis: "Inspect evaluations",
		Help:     "An evaluation is one run of the scheduler for one job. Look here to learn why something was not placed.",
	},
	deleteCommand,
	listCommand,
	StatusCommand,
}
