package deployment

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
	"github.com/drover-sched/drover/command/view"
)

var listCommand = cmd.Command{
	Name:     "deployment list",
	Synopsis: "List deployments",
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c list
		f.Page(&c.page)
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type list struct {
	cmd.Detail
	format cmd.Format
	page   cmd.Page
}

func (c *list) run(ctx context.Context, env *cmd.Env, _ []string) error {
	deployments, meta, err := env.Client.Deployments().List(c.page.Query(ctx))
	if err != nil {
		return fmt.Errorf("Error retrieving deployments: %w", err)
	}
	if c.format.Wanted() {
		return env.Data(c.format, deployments)
	}
	env.List(view.Deployments(deployments, c.Detail), "No deployments found")
	env.NextPage(meta)
	return nil
}

// StatusCommand is `nomad deployment status`.
var StatusCommand = cmd.Command{
	Name:     "deployment status",
	Synopsis: "Show a deployment's progress",
	Usage:    "[<deployment>]",
	Help:     "Without an argument, it lists the deployments.",
	Args:     cmd.Args{Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c status
		f.BoolVar(&c.monitor, "monitor", false, "Follow the deployment to its end.")
		f.DurationVar(&c.wait, "wait", 0, "With -monitor, let this `duration` pass between updates. Without it, each change is shown at once.")
		f.Format(&c.format)
		f.Verbose(&c.Detail)
		f.UI()
		return c.run
	},
}

type status struct {
	list
	monitor bool
	wait    time.Duration
}

func (c *status) run(ctx context.Context, env *cmd.Env, args []string) error {
	if c.monitor && c.format.Wanted() {
		return cmd.UsageError("-monitor cannot be used with -json or -t")
	}
	if len(args) == 0 {
		return c.list.run(ctx, env, nil)
	}
	d, err := find.Deployment(ctx, env, args[0])
	if err != nil {
		return err
	}
	env.Offer(cmd.JobPage(d.JobID, d.Namespace) + "/deployments")
	if !c.monitor {
		return Show(env, d, c.format, c.Detail)
	}
	err = monitor.Monitor{Env: env, Namespace: d.Namespace, Detail: c.Detail, Pause: c.wait}.Deployment(ctx, d.ID)
	if _, ended := errors.AsType[cmd.Exit](err); ended {
		return nil // as in Nomad, to have shown a failure is a success
	}
	return err
}

// Show prints a deployment, which may be nil, in full.
func Show(env *cmd.Env, d *api.Deployment, format cmd.Format, detail cmd.Detail) error {
	switch {
	case format.Wanted():
		return env.Data(format, d)
	case d == nil:
		env.Printf("No deployment found")
	default:
		env.Pairs(view.Deployment(d, detail))
		env.Section("Deployed", view.DeploymentGroups(d), "")
	}
	return nil
}
