package variable

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

var getCommand = cmd.Command{
	Name:     "var get",
	Synopsis: "Read a variable",
	Usage:    "<path>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c get
		f.StringVar(&c.item, "item", "", "Print only the value of this `key`, with no line end added.")
		c.output.declare(f, asTable, asHCL, asNothing)
		return c.run
	},
}

type get struct {
	output output
	item   string
}

func (c *get) run(ctx context.Context, env *cmd.Env, args []string) error {
	if err := errors.Join(c.output.settle(env), checkPath(args[0])); err != nil {
		return err
	}
	v, _, err := env.Client.Variables().Read(args[0], cmd.Query(ctx, ""))
	switch {
	case errors.Is(err, api.ErrVariablePathNotFound):
		return errors.New("Variable not found")
	case err != nil:
		return fmt.Errorf("Error retrieving variable: %w", err)
	case c.item == "":
		return c.output.print(env, v)
	}
	env.Offer(cmd.VariablePage(v))
	value, ok := v.Items[c.item]
	if !ok {
		return fmt.Errorf("Variable does not contain %q item", c.item)
	}
	return env.Document(value)
}
