// Package snapshot has the commands below `nomad operator snapshot`, but for `state`, which needs a server's code.
package snapshot

import (
	"github.com/drover-sched/drover/command/cmd"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{Name: "operator snapshot", Synopsis: "Back up and restore the servers' state"},
	inspectCommand,
	redactCommand,
	restoreCommand,
	saveCommand,
}
