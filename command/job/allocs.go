package job

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/view"
)

var allocsCommand = cmd.Command{
	Name:     "job allocs",
	Synopsis: "List a job's allocations",
	Usage:    "<job>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c allocs
		f.BoolVar(&c.all, "all", false, "Include those of a purged job that had the same ID.")
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type allocs struct {
	cmd.Detail
	format cmd.Format
	all    bool
}

func (c *allocs) run(ctx context.Context, env *cmd.Env, args []string) error {
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	list, _, err := env.Client.Jobs().Allocations(*job.ID, c.all, cmd.Query(ctx, cmd.Value(job.Namespace)))
	if err != nil {
		return fmt.Errorf("Error retrieving allocations: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, list)
	}
	env.List(view.Allocs(list, c.Detail), "No allocations placed")
	return nil
}
