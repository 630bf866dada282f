// Package operator has the commands below `nomad operator`.
package operator

import (
	"slices"

	"github.com/drover-sched/drover/command/cmd"
)

// Commands lists the group and its commands.
var Commands = slices.Concat(
	[]cmd.Command{{Name: "operator", Synopsis: "Look after the cluster itself"}},
	[]cmd.Command{apiCommand, metricsCommand},
	autopilotCommands,
	gossipCommands,
	raftCommands,
	[]cmd.Command{schedulerGroup, schedulerGetCommand, schedulerSetCommand},
	rootKeyCommands,
)
