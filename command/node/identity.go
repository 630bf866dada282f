package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

var identityGroup = cmd.Command{
	Name:     "node identity",
	Synopsis: "Inspect and renew a node's identity",
	Help:     "An identity is the signed token by which a node proves itself to the servers.",
}

var identityGetCommand = cmd.Command{
	Name:     "node identity get",
	Synopsis: "Show the claims of a node's identity",
	Usage:    "<node>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c identityGet
		f.Format(&c.format)
		return c.run
	},
}

var identityRenewCommand = cmd.Command{
	Name:     "node identity renew",
	Synopsis: "Have a node ask for a new identity",
	Usage:    "<node>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup:    func(*cmd.Flags) cmd.Run { return renewIdentity },
}

type identityGet struct{ format cmd.Format }

func (c *identityGet) run(ctx context.Context, env *cmd.Env, args []string) error {
	node, err := find.Node(ctx, env, args[0])
	if err != nil {
		return err
	}
	identity, err := env.Client.Nodes().Identity().Get(&api.NodeIdentityGetRequest{NodeID: node.ID}, cmd.Query(ctx, ""))
	if err != nil {
		return fmt.Errorf("Error requesting node identity: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, identity.Claims)
	}
	env.Table(claimTable(identity.Claims))
	return nil
}

// claimTable puts the standard claims first. Those that are numbers are times.
func claimTable(claims map[string]any) cmd.Table {
	rank := func(name string) int { return strings.Count(name, "nomad_") }
	table := cmd.NewTable("Claim Key", "Claim Value")
	for _, name := range slices.SortedFunc(maps.Keys(claims), func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) }) {
		if seconds, ok := claims[name].(float64); ok {
			table.Add(name, cmd.Time(time.Unix(int64(seconds), 0)))
		} else {
			table.Add(name, claims[name])
		}
	}
	return table
}

func renewIdentity(ctx context.Context, env *cmd.Env, args []string) error {
	node, err := find.Node(ctx, env, args[0])
	if err != nil {
		return err
	}
	if _, err := env.Client.Nodes().Identity().Renew(&api.NodeIdentityRenewRequest{NodeID: node.ID}, cmd.Query(ctx, "")); err != nil {
		return fmt.Errorf("Error requesting node identity renewal: %w", err)
	}
	return nil
}
