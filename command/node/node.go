// Package node has the commands below `nomad node`.
package node

import "github.com/drover-sched/drover/command/cmd"

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "node",
		Synopsis: "Inspect and manage nodes",
		Help:     "A node is a machine whose agent runs allocations.",
	},
	configCommand,
	drainCommand,
	eligibilityCommand,
	metaGroup,
	metaApplyCommand,
	metaReadCommand,
	StatusCommand,
	identityGroup, identityGetCommand, identityRenewCommand,
	introGroup, introCreateCommand,
}
