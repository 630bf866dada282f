package alloc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
	"github.com/drover-sched/drover/command/find"
)

var execCommand = cmd.Command{
	Name:     "alloc exec",
	Aliases:  []string{"exec"},
	Synopsis: "Run a command inside a task",
	Usage:    "<allocation> <command> [<argument>...]",
	Help: `The command gets the task's directory, environment and user. Its exit code becomes this one's, and it is killed if the connection ends.

Options go before the allocation. All that follows it belongs to the command.`,
	Args:       cmd.Args{Min: 2, Max: cmd.Many},
	PassesArgs: true,
	API:        true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c execute
		c.declare(f)
		c.target.declare(f)
		return c.runCommand
	},
}

// ActionCommand is `nomad job action`.
var ActionCommand = cmd.Command{
	Name:     "job action",
	Aliases:  []string{"action"},
	Synopsis: "Run one of a task's actions",
	Usage:    "<action>",
	Help:     "An action is a command that a task names in an action block. Give the job, and either an allocation or a group and a task.",
	Args:     cmd.Args{Min: 1, Max: 1},
	API:      true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c execute
		c.declare(f)
		f.StringVar(&c.jobID, "job", "", "The job's `ID`.")
		f.StringVar(&c.allocID, "alloc", "", "The allocation's `ID`.")
		f.StringVar(&c.target.group, "group", "", "Without -alloc, take any allocation of the group with this `name`.")
		return c.runAction
	},
}

type execute struct {
	console        console
	target         target
	task           string
	jobID, allocID string // for an action
}

func (c *execute) declare(f *cmd.Flags) {
	f.StringVar(&c.task, "task", "", "The task's `name`, if the allocation has several.")
	c.console.declare(f)
}

func (c *execute) runCommand(ctx context.Context, env *cmd.Env, args []string) error {
	if err := c.console.settle(env); err != nil {
		return err
	}
	alloc, err := c.target.find(ctx, env, args[0], c.task)
	if err != nil {
		return err
	}
	if err := c.chooseTask(alloc); err != nil {
		return err
	}
	command := args[1:]
	if command[0] == "--" {
		command = command[1:]
	}
	return c.console.attach(ctx, env, func(ctx context.Context, s streams) (int, error) {
		return env.Client.Allocations().Exec(ctx, alloc, c.task, s.terminal, command, s.In, s.Out, s.Err, s.sizes, cmd.Query(ctx, alloc.Namespace))
	})
}

func (c *execute) runAction(ctx context.Context, env *cmd.Env, args []string) error {
	if err := c.console.settle(env); err != nil {
		return err
	}
	alloc, err := c.actionAlloc(ctx, env)
	if err != nil {
		return err
	}
	if err := c.chooseTask(alloc); err != nil {
		return err
	}
	return c.console.attach(ctx, env, func(ctx context.Context, s streams) (int, error) {
		return env.Client.Jobs().ActionExec(ctx, alloc, alloc.JobID, c.task, s.terminal, nil, args[0],
			s.In, s.Out, s.Err, s.sizes, cmd.Query(ctx, alloc.Namespace))
	})
}

func (c *execute) actionAlloc(ctx context.Context, env *cmd.Env) (*api.Allocation, error) {
	switch {
	case c.jobID == "":
		return nil, cmd.UsageError("A job ID is required")
	case c.allocID != "":
		alloc, err := find.Alloc(ctx, env, c.allocID)
		if err == nil && !strings.HasPrefix(alloc.JobID, c.jobID) {
			err = fmt.Errorf("The allocation belongs to job %q, not to %q", alloc.JobID, c.jobID)
		}
		return alloc, err
	case c.target.group == "":
		return nil, cmd.UsageError("A group name is required if no allocation is provided")
	case c.task == "":
		return nil, cmd.UsageError("A task name is required if no allocation is provided")
	}
	c.target.byJob = true
	return c.target.find(ctx, env, c.jobID, c.task)
}

func (c *execute) chooseTask(alloc *api.Allocation) (err error) {
	if c.task == "" {
		c.task, err = onlyTask(alloc, cmd.Detail{})
	} else if names := taskNames(alloc); !slices.Contains(names, c.task) {
		err = errors.New("Could not find task named: " + c.task + ", found:\n" + strings.Join(names, "\n"))
	}
	return err
}
