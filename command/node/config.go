package node

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/command/cmd"
)

var configCommand = cmd.Command{
	Name:     "node config",
	Aliases:  []string{"client-config"},
	Synopsis: "List or replace the servers that a client knows",
	Usage:    "[<address>...]",
	Args:     cmd.Args{Max: cmd.Many},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c config
		f.BoolVar(&c.list, "servers", false, "List their RPC addresses.")
		f.BoolVar(&c.update, "update-servers", false, "Replace them with the arguments. Those in the agent's configuration stay.")
		return c.run
	},
}

type config struct{ list, update bool }

func (c *config) run(_ context.Context, env *cmd.Env, args []string) error {
	switch {
	case !c.list && !c.update:
		return cmd.UsageError("The '-servers' or '-update-servers' flag(s) must be set")
	case c.update != (len(args) > 0):
		return cmd.UsageError("-update-servers needs one or more addresses, and -servers takes none")
	case c.update:
		if err := env.Client.Agent().SetServers(args); err != nil {
			return fmt.Errorf("Error updating server list: %w", err)
		}
		env.Printf("Updated server list")
		return nil
	}
	servers, err := env.Client.Agent().Servers()
	if err != nil {
		return fmt.Errorf("Error querying server list: %w", err)
	}
	for _, server := range servers {
		env.Printf("%s", server)
	}
	return nil
}
