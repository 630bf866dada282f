// Package server has the commands below `nomad server`.
package server

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{Name: "server", Synopsis: "List, join and remove servers"},
	membersCommand,
	{
		Name: "server join", Aliases: []string{"server-join"}, Synopsis: "Make a server join others",
		Usage: "<address>...", Args: cmd.Args{Min: 1, Max: cmd.Many}, API: true,
		Help:  "An address is another server's gossip address. One that answers is enough.",
		Setup: func(*cmd.Flags) cmd.Run { return join },
	},
	{
		Name: "server force-leave", Aliases: []string{"server-force-leave"}, Synopsis: "Declare that a failed server will not return",
		Usage: "<name>", Args: cmd.Args{Min: 1, Max: 1}, API: true, Setup: forceLeave,
		Help: "Give the name as `nomad server members` shows it. The leader then takes the server out of Raft. One that is still alive stays.",
	},
}

func join(_ context.Context, env *cmd.Env, addresses []string) error {
	joined, err := env.Client.Agent().Join(addresses...)
	if err != nil {
		return fmt.Errorf("Error joining: %w", err)
	}
	env.Printf("Joined %d servers successfully", joined)
	return nil
}

func forceLeave(f *cmd.Flags) cmd.Run {
	prune := f.Bool("prune", false, "Also drop the server from the list of members.")
	return func(_ context.Context, env *cmd.Env, args []string) error {
		if err := env.Client.Agent().ForceLeaveWithOptions(args[0], api.ForceLeaveOpts{Prune: *prune}); err != nil {
			return fmt.Errorf("Error force-leaving server %s: %w", args[0], err)
		}
		return nil
	}
}
