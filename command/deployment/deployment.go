// Package deployment has the commands below `nomad deployment`.
package deployment

import "github.com/drover-sched/drover/command/cmd"

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "deployment",
		Synopsis: "Follow and steer the rollout of a job's version",
		Help:     "A deployment replaces a job's allocations step by step, as far as the new ones prove healthy.",
	},
	listCommand,
	StatusCommand,
	promoteCommand,
	pauseCommand,
	resumeCommand,
	failCommand,
}
