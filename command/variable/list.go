package variable

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var listCommand = cmd.Command{
	Name:     "var list",
	Synopsis: "List variables",
	Usage:    "[<prefix>]",
	Help:     "The token of the next page goes to standard error, or into the JSON.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c list
		f.Page(&c.page)
		c.output.declare(f, asTable, asTerse)
		return c.run
	},
}

type list struct {
	output output
	page   cmd.Page
}

// listPage is the JSON of a list that has a page size.
type listPage struct {
	Data      []*api.VariableMetadata
	QueryMeta *api.QueryMeta
}

func (c *list) run(ctx context.Context, env *cmd.Env, args []string) error {
	if err := c.output.settle(env); err != nil {
		return err
	}
	query := c.page.Query(ctx)
	if len(args) > 0 {
		query.Prefix = args[0]
	}
	variables, meta, err := env.Client.Variables().List(query)
	if err != nil {
		return fmt.Errorf("Error retrieving vars: %w", err)
	}
	env.Offer(cmd.VariablesPage)
	switch {
	case c.output.format == asJSON && query.PerPage > 0:
		return env.Data(cmd.Format{JSON: true}, listPage{variables, meta})
	case c.output.format == asTable:
		env.List(listTable(variables), "No matching variables found")
	case c.output.format == asTerse:
		printPaths(env, variables)
	default:
		err = env.Data(cmd.Format{Template: c.output.template}, variables)
	}
	if meta.NextToken != "" {
		env.Err.Printf("Next page token: %s", meta.NextToken)
	}
	return err
}

func listTable(variables []*api.VariableMetadata) cmd.Table {
	table := cmd.NewTable("Namespace", "Path", "Last Updated")
	for _, v := range variables {
		table.Add(v.Namespace, v.Path, unixTime(v.ModifyTime))
	}
	return table
}

func printPaths(env *cmd.Env, variables []*api.VariableMetadata) {
	var rows cmd.Table
	for _, v := range variables {
		rows.Add()
		rows.ExtendIf(env.AllNamespaces(), v.Namespace)
		rows.Extend(v.Path)
	}
	if len(rows) > 0 {
		env.Table(rows)
	}
}
