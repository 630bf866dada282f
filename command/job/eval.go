package job

import (
	"context"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
)

var evalCommand = cmd.Command{
	Name:     "job eval",
	Synopsis: "Have the scheduler look at a job again",
	Usage:    "<job>",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c evaluate
		f.BoolVar(&c.options.ForceReschedule, "force-reschedule", false, "Replace every failed allocation now, whatever its reschedule policy.")
		c.follow.Declare(f)
		return c.run
	},
}

type evaluate struct {
	follow  monitor.Follow
	options api.EvalOptions
}

func (c *evaluate) run(ctx context.Context, env *cmd.Env, args []string) error {
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	namespace := cmd.Value(job.Namespace)
	id, _, err := env.Client.Jobs().EvaluateWithOpts(*job.ID, c.options, cmd.Write(ctx, namespace))
	if err != nil {
		return fmt.Errorf("Error evaluating job: %w", err)
	}
	if c.follow.Detach {
		env.Printf("Created eval ID: %q", c.follow.ID(id))
		return nil
	}
	return c.follow.Eval(ctx, env, namespace, id)
}
