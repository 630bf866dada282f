package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/view"
)

// StatusCommand is `nomad node status`.
var StatusCommand = cmd.Command{
	Name:     "node status",
	Aliases:  []string{"node-status"},
	Synopsis: "List nodes, or show one with its resources and allocations",
	Usage:    "[<node>]",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.BoolVar(&c.self, "self", false, "Show the agent's own node.")
		f.BoolVar(&c.short, "short", false, "For one node, leave out events and resources.")
		f.BoolVar(&c.stats, "stats", false, "For one node, show each CPU, the memory and each disk.")
		f.BoolVar(&c.allocs, "allocs", false, "In the list, count each node's running allocations.")
		f.BoolVar(&c.os, "os", false, "In the list, name each node's operating system.")
		f.BoolVar(&c.quiet, "quiet", false, "List only whole IDs.")
		f.Page(&c.page)
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

type status struct {
	cmd.Detail
	format             cmd.Format
	page               cmd.Page
	self, short, stats bool
	allocs, os, quiet  bool
}

func (c *status) run(ctx context.Context, env *cmd.Env, args []string) error {
	if c.self {
		id, err := find.LocalNodeID(env)
		if err != nil {
			return err
		}
		args = []string{id}
	}
	if len(args) == 0 {
		env.Offer(cmd.ClientsPage)
		return c.list(ctx, env)
	}
	node, err := find.Node(ctx, env, args[0])
	if err != nil {
		return err
	}
	env.Offer(cmd.NodePage(node.ID))
	if c.format.Wanted() {
		return env.Data(c.format, node)
	}
	return c.show(ctx, env, node)
}

func (c *status) list(ctx context.Context, env *cmd.Env) error {
	if c.quiet && (c.Verbose || c.format.JSON) {
		return cmd.UsageError("-quiet cannot be used with -verbose or -json")
	}
	query := c.page.Query(ctx)
	if c.os {
		query.Params["os"] = "true"
	}
	nodes, meta, err := env.Client.Nodes().List(query)
	switch {
	case err != nil:
		return fmt.Errorf("Error querying node status: %w", err)
	case c.format.Wanted():
		return env.Data(c.format, nodes)
	case c.quiet:
		for _, node := range nodes {
			env.Printf("%s", node.ID)
		}
		return nil
	}
	table := view.Nodes(nodes, c.Detail, c.os)
	if c.allocs {
		table[0] = append(table[0], "Running Allocs")
		for i, node := range nodes {
			allocs, err := allocsOn(ctx, env, node.ID)
			if err != nil {
				return err
			}
			table[i+1] = append(table[i+1], fmt.Sprint(len(running(allocs))))
		}
	}
	env.List(table, "No nodes registered")
	env.NextPage(meta)
	return nil
}

func allocsOn(ctx context.Context, env *cmd.Env, nodeID string) ([]*api.Allocation, error) {
	allocs, _, err := env.Client.Nodes().Allocations(nodeID, cmd.Query(ctx, ""))
	if err != nil {
		return nil, fmt.Errorf("Error querying node allocations: %w", err)
	}
	return allocs, nil
}

func running(allocs []*api.Allocation) []*api.Allocation {
	return slices.DeleteFunc(slices.Clone(allocs), func(a *api.Allocation) bool {
		return a.ClientStatus != api.AllocClientStatusRunning
	})
}
