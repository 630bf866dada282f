// Package job has the commands below `nomad job`.
package job

import (
	"github.com/drover-sched/drover/command/alloc"
	"github.com/drover-sched/drover/command/cmd"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "job",
		Synopsis: "Run, inspect and stop jobs",
		Help: `A job says what to run, and how many of it. To try one:

    nomad job init
    nomad job run example.nomad.hcl
    nomad job status example`,
	},
	initCommand,
	validateCommand,
	planCommand,
	runCommand,
	StatusCommand,
	whyCommand,
	inspectCommand,
	allocsCommand,
	historyCommand,
	stopCommand,
	startCommand,
	restartCommand,
	alloc.ActionCommand,
	evalCommand,
	scaleCommand,
	scalingEventsCommand,
	deploymentsCommand,
	promoteCommand,
	revertCommand,
	tagGroup,
	tagApplyCommand,
	tagUnsetCommand,
	dispatchCommand,
	periodicCommand,
	forceCommand,
}
