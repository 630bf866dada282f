package job

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/deployment"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/view"
)

var deploymentsCommand = cmd.Command{
	Name:     "job deployments",
	Synopsis: "List a job's deployments",
	Usage:    "<job>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c deployments
		f.BoolVar(&c.latest, "latest", false, "Show only the latest, in full.")
		f.BoolVar(&c.all, "all", false, "Include those of a purged job that had the same ID.")
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type deployments struct {
	cmd.Detail
	format      cmd.Format
	latest, all bool
}

func (c *deployments) run(ctx context.Context, env *cmd.Env, args []string) error {
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	if c.latest {
		d, err := latestDeployment(ctx, env, job)
		if err != nil {
			return err
		}
		return deployment.Show(env, d, c.format, c.Detail)
	}
	list, _, err := env.Client.Jobs().Deployments(*job.ID, c.all, cmd.Query(ctx, cmd.Value(job.Namespace)))
	if err != nil {
		return fmt.Errorf("Error retrieving deployments: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, list)
	}
	env.List(view.Deployments(list, c.Detail), "No deployments found")
	return nil
}

// latestDeployment returns nil if the job has had none.
func latestDeployment(ctx context.Context, env *cmd.Env, job *api.Job) (*api.Deployment, error) {
	d, _, err := env.Client.Jobs().LatestDeployment(*job.ID, cmd.Query(ctx, cmd.Value(job.Namespace)))
	if err != nil {
		return nil, fmt.Errorf("Error retrieving deployments: %w", err)
	}
	return d, nil
}

var promoteCommand = cmd.Command{
	Name:     "job promote",
	Synopsis: "Promote the canaries of a job's latest deployment",
	Usage:    "<job>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c promote
		c.Declare(f)
		return c.run
	},
}

type promote struct{ deployment.Promotion }

func (c *promote) run(ctx context.Context, env *cmd.Env, args []string) error {
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	d, err := latestDeployment(ctx, env, job)
	if err != nil {
		return err
	}
	if d == nil {
		return fmt.Errorf("Job %q has no deployment to promote", *job.ID)
	}
	return c.Promote(ctx, env, d)
}
