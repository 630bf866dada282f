package node

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var eligibilityCommand = cmd.Command{
	Name:     "node eligibility",
	Synopsis: "Open or close a node to new allocations",
	Usage:    "<node>",
	Help:     "What already runs there stays. To move it, use 'nomad node drain'.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c eligibility
		f.BoolVar(&c.enable, "enable", false, "Let new allocations be placed on the node.")
		f.BoolVar(&c.disable, "disable", false, "Place no new allocations on the node.")
		f.BoolVar(&c.self, "self", false, "Act on the agent's own node.")
		return c.run
	},
}

type eligibility struct{ enable, disable, self bool }

func (c *eligibility) run(ctx context.Context, env *cmd.Env, args []string) error {
	if c.enable == c.disable {
		return cmd.UsageError("Either the '-enable' or '-disable' flag must be set")
	}
	node, err := chosenNode(ctx, env, c.self, args)
	if err != nil {
		return err
	}
	if _, err := env.Client.Nodes().ToggleEligibility(node.ID, c.enable, cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error updating scheduling eligibility: %w", err)
	}
	now := api.NodeSchedulingIneligible
	if c.enable {
		now = api.NodeSchedulingEligible
	}
	env.Printf("Node %q scheduling eligibility set: %s for scheduling", node.ID, now)
	return nil
}
