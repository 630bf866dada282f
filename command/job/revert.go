package job

import (
	"context"
	"fmt"
	"strconv"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
)

var revertCommand = cmd.Command{
	Name:     "job revert",
	Synopsis: "Go back to an earlier version of a job",
	Usage:    "<job> <version|tag>",
	Help:     "The earlier spec is registered as a new version. `nomad job history` lists the versions.",
	Args:     cmd.Args{Min: 2, Max: 2},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c revert
		c.follow.Declare(f)
		return c.run
	},
}

type revert struct{ follow monitor.Follow }

func (c *revert) run(ctx context.Context, env *cmd.Env, args []string) error {
	job, err := find.Job(ctx, env, args[0])
	if err != nil {
		return err
	}
	namespace := cmd.Value(job.Namespace)
	number, err := strconv.ParseUint(args[1], 10, 64)
	if err != nil {
		tagged, _, err := env.Client.Jobs().VersionByTag(*job.ID, args[1], cmd.Query(ctx, namespace))
		if err != nil {
			return fmt.Errorf("Error retrieving job versions: %w", err)
		}
		number = cmd.Value(tagged.Version)
	}
	reply, _, err := env.Client.Jobs().Revert(*job.ID, number, nil, cmd.Write(ctx, namespace), "", "")
	if err != nil {
		return fmt.Errorf("Error reverting job: %w", err)
	}
	return c.follow.Eval(ctx, env, namespace, reply.EvalID)
}
