// Package namespace has the commands below `nomad namespace`.
package namespace

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/view"
)

// Commands lists the group and its commands.
var Commands = []cmd.Command{
	{
		Name:     "namespace",
		Synopsis: "Manage namespaces",
		Help:     "A namespace keeps one team's jobs and variables apart from another's.",
	},
	applyCommand,
	{
		Name: "namespace delete", Synopsis: "Delete a namespace that is not in use", Usage: "<namespace>", Args: oneArg, API: true,
		Setup: func(*cmd.Flags) cmd.Run { return remove },
	},
	{
		Name: "namespace inspect", Synopsis: "Print a namespace as JSON", Usage: "<namespace>", Args: oneArg, API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c reader
			f.StringVar(&c.format.Template, "t", "", "Print it through a Go `template` instead.")
			return c.inspect
		},
	},
	{
		Name: "namespace list", Synopsis: "List namespaces", API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c reader
			f.Format(&c.format)
			return c.list
		},
	},
	{
		Name: "namespace status", Synopsis: "Show a namespace and what it allows", Usage: "<namespace>", Args: oneArg, API: true,
		Setup: func(f *cmd.Flags) cmd.Run {
			var c reader
			f.Format(&c.format)
			return c.status
		},
	},
}

var oneArg = cmd.Args{Min: 1, Max: 1}

var namespaces = find.Kind[*api.Namespace]{
	Noun: "namespace", NotFound: "Namespace %q matched no namespaces",
	List: func(c *api.Client, q *api.QueryOptions) ([]*api.Namespace, *api.QueryMeta, error) {
		return c.Namespaces().List(q)
	},
	ID:    func(n *api.Namespace) string { return n.Name },
	Table: func(_ *cmd.Env, all []*api.Namespace) cmd.Table { return table(all) },
}

func table(all []*api.Namespace) cmd.Table {
	slices.SortFunc(all, func(a, b *api.Namespace) int { return strings.Compare(a.Name, b.Name) })
	t := cmd.NewTable("Name", "Description")
	for _, n := range all {
		t.Add(n.Name, n.Description)
	}
	return t
}

func remove(ctx context.Context, env *cmd.Env, args []string) error {
	// The api module does not escape the name, so "a?b" would delete a.
	if _, err := env.Client.Namespaces().Delete(url.PathEscape(args[0]), cmd.Write(ctx, "")); err != nil {
		return fmt.Errorf("Error deleting namespace: %w", err)
	}
	env.Printf("Successfully deleted namespace %q!", args[0])
	return nil
}

type reader struct{ format cmd.Format }

func (c *reader) list(ctx context.Context, env *cmd.Env, _ []string) error {
	all, _, err := env.Client.Namespaces().List(cmd.Query(ctx, ""))
	switch {
	case err != nil:
		return fmt.Errorf("Error retrieving namespaces: %w", err)
	case c.format.Wanted():
		return env.Data(c.format, all)
	}
	env.List(table(all), "No namespaces found")
	return nil
}

func (c *reader) inspect(ctx context.Context, env *cmd.Env, args []string) error {
	c.format.JSON = c.format.Template == ""
	return c.status(ctx, env, args)
}

func (c *reader) status(ctx context.Context, env *cmd.Env, args []string) error {
	n, err := namespaces.One(ctx, env, args[0])
	switch {
	case err != nil:
		return err
	case c.format.Wanted():
		return env.Data(c.format, n)
	}
	limits := cmd.Value(n.Capabilities)
	env.Pairs(cmd.Pairs{
		{"Name", n.Name},
		{"Description", n.Description},
		{"Quota", n.Quota},
		{"Enabled Drivers", cmp.Or(strings.Join(limits.EnabledTaskDrivers, ","), "*")},
		{"Disabled Drivers", strings.Join(limits.DisabledTaskDrivers, ",")},
		{"Enabled Network Modes", cmp.Or(strings.Join(limits.EnabledNetworkModes, ","), "*")},
		{"Disabled Network Modes", strings.Join(limits.DisabledNetworkModes, ",")},
	})
	if len(n.Meta) > 0 {
		env.Heading("Metadata")
		env.Pairs(view.Strings(n.Meta))
	}
	return nil
}
