package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/monitor"
)

var stopCommand = cmd.Command{
	Name:     "job stop",
	Aliases:  []string{"stop"},
	Synopsis: "Stop jobs",
	Usage:    "<job>...",
	Help:     "A job that is named by only the start of its ID is stopped after a question. The command returns once the nodes are told to stop the allocations.",
	Args:     cmd.Args{Min: 1, Max: cmd.Many},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c stop
		f.BoolVar(&c.detach, "detach", false, "Print the evaluation's ID and return at once.")
		f.BoolVar(&c.yes, "yes", false, "Ask no questions.")
		f.BoolVar(&c.options.Purge, "purge", false, "Remove the job and its history too.")
		f.BoolVar(&c.options.NoShutdownDelay, "no-shutdown-delay", false, "Skip shutdown_delay, which may cut off connections.")
		f.BoolVar(&c.options.Global, "global", false, "Stop a multi-region job in all of its regions.")
		f.IntVar(&c.options.EvalPriority, "eval-priority", 0, "Schedule the stop at another `priority` than the job's.")
		f.Verbose(&c.Detail)
		return c.run
	},
}

type stop struct {
	cmd.Detail
	options     api.DeregisterOptions
	detach, yes bool
}

// run stops every job before it follows any, and carries on past a job that fails.
func (c *stop) run(ctx context.Context, env *cmd.Env, args []string) (result error) {
	settle := func(err error) {
		if _, printed := errors.AsType[cmd.Exit](err); err != nil && !printed {
			env.Report(err)
			err = cmd.Exit(1)
		}
		result = cmp.Or(result, err)
	}
	var evals []api.Evaluation
	for _, prefix := range args {
		eval, err := c.deregister(ctx, env, prefix)
		settle(err)
		if eval.ID != "" {
			evals = append(evals, eval)
		}
	}
	for _, eval := range evals {
		if c.detach {
			env.Printf("%s", eval.ID)
		} else {
			settle(monitor.Monitor{Env: env, Namespace: eval.Namespace, Detail: c.Detail}.Eval(ctx, eval.ID))
		}
	}
	return result
}

// deregister returns the ID and namespace of the evaluation that carries out the stop, if there is one.
func (c *stop) deregister(ctx context.Context, env *cmd.Env, prefix string) (eval api.Evaluation, err error) {
	job, err := find.Job(ctx, env, prefix)
	if err != nil {
		return eval, err
	}
	if *job.ID != prefix && !c.yes {
		sure, err := env.Confirm(fmt.Sprintf("Are you sure you want to stop job %q?", *job.ID))
		if err != nil {
			return eval, err
		}
		if !sure {
			env.Printf("Cancelling job stop")
			return eval, nil
		}
	}
	eval.Namespace = cmd.Value(job.Namespace)
	if eval.ID, _, err = env.Client.Jobs().DeregisterOpts(*job.ID, &c.options, cmd.Write(ctx, eval.Namespace)); err != nil {
		return eval, fmt.Errorf("Error deregistering job %q: %w", *job.ID, err)
	}
	return eval, nil
}
