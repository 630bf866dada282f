// Package pool has the commands below `nomad node pool`.
package pool

import (
	"cmp"
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/view"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "node pool",
		Synopsis: "Manage node pools",
		Help:     "A node pool is a set of nodes. A job runs only in the pool that it names.",
	},
	applyCommand,
	initCommand,
	{
		Name: "node pool delete", Synopsis: "Delete a node pool that is not in use", Usage: "<pool>", Args: oneArg, API: true,
		Setup: func(*cmd.Flags) cmd.Run { return remove },
	},
	{
		Name: "node pool info", Synopsis: "Show a node pool", Usage: "<pool>", Args: oneArg, API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c reader
			f.Format(&c.format)
			return c.info
		},
	},
	{
		Name: "node pool list", Synopsis: "List node pools", API: true,
		Setup: func(f *cmd.Flags) cmd.Run { return newLister(f).pools },
	},
	{
		Name: "node pool jobs", Synopsis: "List a pool's jobs", Usage: "<pool>", Args: oneArg, API: true,
		Setup: func(f *cmd.Flags) cmd.Run { return newLister(f).jobs },
	},
	{
		Name: "node pool nodes", Synopsis: "List a pool's nodes", Usage: "<pool>", Args: oneArg, API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			c := newLister(f)
			f.Verbose(&c.Detail)
			return c.nodes
		},
	},
}

var oneArg = cmd.Args{Min: 1, Max: 1}

var pools = find.Kind[*api.NodePool]{
	Noun: "node pool", NotFound: "No node pool with prefix %q found",
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.NodePool, *api.QueryMeta, error) {
		return c.NodePools().List(q)
	},
	ID:    func(p *api.NodePool) string { return p.Name },
	Table: func(_ *cmd.Env, all []*api.NodePool) cmd.Table { return table(all) },
}

func table(all []*api.NodePool) cmd.Table {
	t := cmd.NewTable("Name", "Description")
	for _, p := range all {
		t.Add(p.Name, p.Description)
	}
	return t
}

func remove(ctx context.Context, env *cmd.Env, args []string) error {
	if _, err := env.Client.NodePools().Delete(args[0], cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error deleting node pool: %w", err)
	}
	env.Printf("Successfully deleted node pool %q!", args[0])
	return nil
}

type reader struct {
	cmd.Detail
	format cmd.Format
	page   cmd.Page
}

func newLister(f *cmd.Flags) *reader {
	var c reader
	f.Format(&c.format)
	f.Page(&c.page)
	return &c
}

func (c *reader) info(ctx context.Context, env *cmd.Env, args []string) error {
	pool, err := pools.One(ctx, env, args[0])
	switch {
	case err != nil:
		return err
	case c.format.Wanted():
		return env.Data(c.format, pool)
	}
	env.Pairs(cmd.Pairs{{"Name", pool.Name}, {"Description", pool.Description}, {"Node Identity TTL", pool.NodeIdentityTTL.String()}})
	env.Heading("Metadata")
	env.Printf("%s", cmp.Or(view.Strings(pool.Meta).String(), "No metadata"))

	var settings cmd.Pairs
	if own := pool.SchedulerConfiguration; own != nil {
		settings.Add("Scheduler Algorithm", own.SchedulerAlgorithm)
		settings.AddIf(own.MemoryOversubscriptionEnabled != nil, "Memory Oversubscription Enabled", cmd.Value(own.MemoryOversubscriptionEnabled))
	}
	env.Heading("Scheduler Configuration")
	env.Printf("%s", cmp.Or(settings.String(), "No scheduler configuration"))
	return nil
}

func (c *reader) pools(ctx context.Context, env *cmd.Env, _ []string) error {
	all, meta, err := env.Client.NodePools().List(c.page.Query(ctx))
	if err != nil {
		return fmt.Errorf("Error querying node pools: %w", err)
	}
	return c.show(env, all, table(all), "No node pools", meta)
}

func (c *reader) jobs(ctx context.Context, env *cmd.Env, args []string) error {
	pool, err := pools.One(ctx, env, args[0])
	if err != nil {
		return err
	}
	jobs, meta, err := env.Client.NodePools().ListJobs(pool.Name, c.page.Query(ctx))
	if err != nil {
		return fmt.Errorf("Error querying jobs: %w", err)
	}
	return c.show(env, jobs, view.Jobs(jobs, env.AllNamespaces()), "No jobs", meta)
}

func (c *reader) nodes(ctx context.Context, env *cmd.Env, args []string) error {
	pool, err := pools.One(ctx, env, args[0])
	if err != nil {
		return err
	}
	nodes, meta, err := env.Client.NodePools().ListNodes(pool.Name, c.page.Query(ctx))
	if err != nil {
		return fmt.Errorf("Error querying nodes: %w", err)
	}
	return c.show(env, nodes, view.Nodes(nodes, c.Detail, false).Without("Node Pool"), "No nodes", meta)
}

func (c *reader) show(env *cmd.Env, data any, t cmd.Table, empty string, meta *api.QueryMeta) error {
	if c.format.Wanted() {
		return env.Data(c.format, data)
	}
	env.List(t, empty)
	env.NextPage(meta)
	return nil
}
