// Package migrate has the commands below `nomad operator migrate`. One of them,
// `client`, writes an agent's data directory, and so is in package agent.
package migrate

import "github.com/drover-sched/drover/command/cmd"

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name: "operator migrate", Synopsis: "Move a cluster from Nomad to Drover",
		Help: "docs/migrating.md gives the steps, their order, and the way back from each.",
	},
}
