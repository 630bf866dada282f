package deployment

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
)

// on makes a command of what is done to the deployment that its argument names.
func on(act func(context.Context, *cmd.Env, *api.Deployment) error) cmd.Run {
	return func(ctx context.Context, env *cmd.Env, args []string) error {
		d, err := find.Deployment(ctx, env, args[0])
		if err != nil {
			return err
		}
		return act(ctx, env, d)
	}
}

var promoteCommand = cmd.Command{
	Name:     "deployment promote",
	Synopsis: "Promote a deployment's canaries, so that the rest is updated",
	Usage:    "<deployment>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c Promotion
		c.Declare(f)
		return on(c.Promote)
	},
}

// Promotion holds the flags of a command that promotes canaries.
type Promotion struct {
	follow monitor.Follow
	groups []string
}

// Declare declares the flags.
func (c *Promotion) Declare(f *cmd.Flags) {
	f.StringsVar(&c.groups, "group", "Promote only the group with this `name`.")
	c.follow.Declare(f)
}

// Promote promotes a deployment, and follows the rest of it.
func (c *Promotion) Promote(ctx context.Context, env *cmd.Env, d *api.Deployment) (err error) {
	var reply *api.DeploymentUpdateResponse
	if len(c.groups) == 0 {
		reply, _, err = env.Client.Deployments().PromoteAll(d.ID, cmd.Write(ctx, d.Namespace))
	} else {
		reply, _, err = env.Client.Deployments().PromoteGroups(d.ID, c.groups, cmd.Write(ctx, d.Namespace))
	}
	if err != nil {
		return fmt.Errorf("Error promoting deployment %q for job %q: %w", d.ID, d.JobID, err)
	}
	return c.follow.Eval(ctx, env, d.Namespace, reply.EvalID)
}

var pauseCommand = cmd.Command{
	Name:     "deployment pause",
	Synopsis: "Stop a deployment from updating more allocations, until it is resumed",
	Usage:    "<deployment>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		f.Verbose(new(cmd.Detail))
		return on(pause)
	},
}

func pause(ctx context.Context, env *cmd.Env, d *api.Deployment) error {
	if _, _, err := env.Client.Deployments().Pause(d.ID, true, cmd.Write(ctx, d.Namespace)); err != nil {
		return fmt.Errorf("Error pausing deployment: %w", err)
	}
	env.Printf("Deployment %q paused", d.ID)
	return nil
}

var resumeCommand = cmd.Command{
	Name:     "deployment resume",
	Synopsis: "Let a paused deployment go on",
	Usage:    "<deployment>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c steering
		c.follow.Declare(f)
		return on(c.resume)
	},
}

var failCommand = cmd.Command{
	Name:     "deployment fail",
	Synopsis: "End a deployment as failed",
	Usage:    "<deployment>",
	Help:     "A job with auto_revert goes back to its newest stable version.",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c steering
		c.follow.Declare(f)
		return on(c.fail)
	},
}

type steering struct{ follow monitor.Follow }

func (c *steering) resume(ctx context.Context, env *cmd.Env, d *api.Deployment) error {
	reply, _, err := env.Client.Deployments().Pause(d.ID, false, cmd.Write(ctx, d.Namespace))
	if err != nil {
		return fmt.Errorf("Error resuming deployment: %w", err)
	}
	env.Printf("Deployment %q resumed", d.ID)
	return c.follow.Eval(ctx, env, d.Namespace, reply.EvalID)
}

func (c *steering) fail(ctx context.Context, env *cmd.Env, d *api.Deployment) error {
	reply, _, err := env.Client.Deployments().Fail(d.ID, cmd.Write(ctx, d.Namespace))
	switch {
	case err != nil:
		return fmt.Errorf("Error failing deployment: %w", err)
	case reply.RevertedJobVersion != nil:
		env.Printf("Deployment %q failed. Auto-reverted to job version %d.", d.ID, *reply.RevertedJobVersion)
	default:
		env.Printf("Deployment %q failed", d.ID)
	}
	return c.follow.Eval(ctx, env, d.Namespace, reply.EvalID)
}
