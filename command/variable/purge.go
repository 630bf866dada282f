package variable

import (
	"context"

	"github.com/drover-sched/drover/command/cmd"
)

var purgeCommand = cmd.Command{
	Name:     "var purge",
	Synopsis: "Delete a variable",
	Usage:    "<path>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c purge
		f.OptionalUintVar(&c.checkIndex, "check-index", "Delete only if the variable has this `index`.")
		return c.run
	},
}

type purge struct{ checkIndex *uint64 }

func (c *purge) run(ctx context.Context, env *cmd.Env, args []string) error {
	path := args[0]
	err := checkPath(path)
	switch {
	case err != nil:
		return err
	case c.checkIndex != nil:
		_, err = env.Client.Variables().CheckedDelete(path, *c.checkIndex, cmd.Write(ctx, ""))
	default:
		_, err = env.Client.Variables().Delete(path, cmd.Write(ctx, ""))
	}
	if err != nil {
		return explainConflict(err, "purging", "To delete it all the same, leave out -check-index.")
	}
	env.Printf("Successfully purged variable %q!", path)
	return nil
}
