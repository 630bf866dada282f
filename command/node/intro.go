package node

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var introGroup = cmd.Command{
	Name:     "node intro",
	Synopsis: "Introduce new nodes",
	Help:     "An introduction token lets a client that the servers do not know register for the first time.",
}

var introCreateCommand = cmd.Command{
	Name:     "node intro create",
	Synopsis: "Create an introduction token",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c introCreate
		f.StringVar(&c.request.NodeName, "node-name", "", "Admit only a node of this `name`.")
		f.StringVar(&c.request.NodePool, "node-pool", "", "Admit nodes to this `pool`. Default: default.")
		f.DurationVar(&c.request.TTL, "ttl", 0, "Let the token expire after this `duration`, within the servers' limit.")
		f.Format(&c.format)
		return c.run
	},
}

type introCreate struct {
	request api.ACLIdentityClientIntroductionTokenRequest
	format  cmd.Format
}

func (c *introCreate) run(ctx context.Context, env *cmd.Env, _ []string) error {
	created, _, err := env.Client.ACLIdentity().CreateClientIntroductionToken(&c.request, cmd.Write(ctx, ""))
	switch {
	case err != nil:
		return fmt.Errorf("Error generating introduction token: %w", err)
	case c.format.Wanted():
		return env.Data(c.format, created)
	}
	env.Printf("Successfully generated client introduction token:\n\n%s", created.JWT)
	return nil
}
