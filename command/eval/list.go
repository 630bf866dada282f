package eval

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/view"
)

var listCommand = cmd.Command{
	Name:     "eval list",
	Synopsis: "List evaluations",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c list
		f.StringVar(&c.job, "job", "", "List only those of the job with this `id`.")
		f.StringVar(&c.status, "status", "", "List only those with this `status`.")
		f.Page(&c.page)
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

type list struct {
	cmd.Detail
	format      cmd.Format
	page        cmd.Page
	job, status string
}

func (c *list) run(ctx context.Context, env *cmd.Env, _ []string) error {
	query := c.page.Query(ctx)
	if c.job != "" {
		query.Params["job"] = c.job
	}
	if c.status != "" {
		query.Params["status"] = c.status
	}
	evals, meta, err := env.Client.Evaluations().List(query)
	if err != nil {
		return fmt.Errorf("Error querying evaluations: %w", err)
	}
	env.Offer(cmd.EvaluationsPage)
	if c.format.Wanted() {
		return env.Data(c.format, evals)
	}
	env.List(view.Evals(evals, c.Detail), "No evals found")
	env.NextPage(meta)
	return nil
}
