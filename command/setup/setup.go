// Package setup holds the commands that prepare other programs to work with a cluster.
package setup

import "github.com/drover-sched/drover/command/cmd"

// Commands are those of "nomad setup".
var Commands = []cmd.Command{
	{Name: "setup", Synopsis: "Prepare other programs to work with the cluster"},
	consulCommand,
	vaultCommand,
}
