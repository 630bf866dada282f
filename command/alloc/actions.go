package alloc

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
	"github.com/drover-sched/drover/command/held"
	"github.com/drover-sched/drover/command/monitor"
)

var stopCommand = cmd.Command{
	Name:     "alloc stop",
	Synopsis: "Stop an allocation, and have it replaced",
	Usage:    "<allocation>",
	Help:     "The replacement uses no reschedule attempt. This also replaces an allocation that has failed.",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c stop
		f.BoolVar(&c.noShutdownDelay, "no-shutdown-delay", false, "Skip shutdown_delay, which may cut off connections.")
		c.follow.Declare(f)
		return c.run
	},
}

type stop struct {
	follow          monitor.Follow
	noShutdownDelay bool
}

func (c *stop) run(ctx context.Context, env *cmd.Env, args []string) error {
	alloc, err := find.Alloc(ctx, env, args[0])
	if err != nil {
		return err
	}
	query := cmd.Query(ctx, alloc.Namespace)
	query.Params = map[string]string{"no_shutdown_delay": strconv.FormatBool(c.noShutdownDelay)}
	reply, err := env.Client.Allocations().Stop(alloc, query)
	if err != nil {
		return fmt.Errorf("Error stopping allocation: %w", err)
	}
	if c.follow.Detach {
		env.Printf("%s", reply.EvalID)
		return nil
	}
	return c.follow.Eval(ctx, env, alloc.Namespace, reply.EvalID)
}

var restartCommand = cmd.Command{
	Name:     "alloc restart",
	Synopsis: "Restart an allocation's tasks where they are",
	Usage:    "<allocation> [<task>]",
	Help:     "Without a task, those that are running are restarted. This uses no restart attempt.",
	Args:     cmd.Args{Min: 1, Max: 2},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c restart
		f.BoolVar(&c.all, "all-tasks", false, "Run again the tasks that have finished too, in the order of their lifecycle.")
		c.declare(f)
		return c.run
	},
}

type restart struct {
	taskChoice
	all bool
}

func (c *restart) run(ctx context.Context, env *cmd.Env, args []string) error {
	alloc, task, err := c.find(ctx, env, args)
	switch {
	case err != nil:
		return err
	case c.all && task != "":
		return cmd.UsageError("The -all-tasks option is not allowed when restarting a specific task.")
	case c.all:
		err = env.Client.Allocations().RestartAllTasks(alloc, cmd.Query(ctx, alloc.Namespace))
	default:
		err = env.Client.Allocations().Restart(alloc, task, cmd.Query(ctx, alloc.Namespace))
	}
	if err != nil {
		return fmt.Errorf("Failed to restart allocation:\n\n%w", held.Explain(err, alloc))
	}
	return nil
}

var signalCommand = cmd.Command{
	Name:     "alloc signal",
	Synopsis: "Send a signal to an allocation's tasks",
	Usage:    "<allocation> [<task>]",
	Help:     "Without a task, all that are running get the signal.",
	Args:     cmd.Args{Min: 1, Max: 2},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c signaller
		f.StringVar(&c.name, "s", "SIGKILL", "The `signal` to send.")
		c.declare(f)
		return c.run
	},
}

type signaller struct {
	taskChoice
	name string
}

func (c *signaller) run(ctx context.Context, env *cmd.Env, args []string) error {
	alloc, task, err := c.find(ctx, env, args)
	if err != nil {
		return err
	}
	if err := env.Client.Allocations().Signal(alloc, cmd.Query(ctx, alloc.Namespace), task, c.name); err != nil {
		return fmt.Errorf("Error signalling allocation: %w", err)
	}
	return nil
}

// taskChoice holds the flags of a command that takes an allocation and perhaps one of its tasks.
type taskChoice struct {
	detail cmd.Detail
	task   string
}

func (c *taskChoice) declare(f *cmd.Flags) {
	f.StringVar(&c.task, "task", "", "Act only on the task with this `name`. It overrides the argument.")
	f.Verbose(&c.detail)
}

// find reads the allocation, and checks that it has the task, which is empty if none was named.
func (c *taskChoice) find(ctx context.Context, env *cmd.Env, args []string) (*api.Allocation, string, error) {
	alloc, err := find.Alloc(ctx, env, args[0])
	if err != nil {
		return nil, "", err
	}
	task, names := cmp.Or(c.task, strings.Join(args[1:], "")), taskNames(alloc)
	if task != "" && !slices.Contains(names, task) {
		return nil, "", fmt.Errorf("Could not find task named: %s in allocation %q, found:\n%s", task, c.detail.ID(alloc.ID), strings.Join(names, "\n"))
	}
	return alloc, task, nil
}
