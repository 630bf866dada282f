package job

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
)

var periodicCommand = cmd.Command{Name: "job periodic", Synopsis: "Act on periodic jobs"}

var forceCommand = cmd.Command{
	Name:     "job periodic force",
	Synopsis: "Launch a child of a periodic job now",
	Usage:    "<job>",
	Help:     "The launch is made even if prohibit_overlap would skip it, and does not move the next one.",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c force
		f.BoolVar(&c.detach, "detach", false, "Print the evaluation's ID and return at once.")
		f.Verbose(&c.Detail)
		return c.run
	},
}

type force struct {
	cmd.Detail
	detach bool
}

func (c *force) run(ctx context.Context, env *cmd.Env, args []string) error {
	parent, err := find.PeriodicJob(ctx, env, args[0])
	if err != nil {
		return err
	}
	evalID, _, err := env.Client.Jobs().PeriodicForce(*parent.ID, cmd.Write(ctx, *parent.Namespace))
	if err != nil {
		return fmt.Errorf("Error forcing periodic job %q: %w", *parent.ID, err)
	}
	if c.detach {
		env.Printf("Force periodic successful\nEvaluation ID: %s", evalID)
		return nil
	}
	return monitor.Monitor{Env: env, Namespace: *parent.Namespace, Detail: c.Detail}.Eval(ctx, evalID)
}
