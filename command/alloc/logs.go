package alloc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/command/cmd"
)

var logsCommand = cmd.Command{
	Name:     "alloc logs",
	Aliases:  []string{"logs"},
	Synopsis: "Print a task's output",
	Usage:    "<allocation> [<task>]",
	Help: `The task may be left out if the allocation has only one. Its output passes unchanged, escape sequences included.

With -f and no choice of stream or starting point, both streams are followed, each to the same stream here.`,
	Args: cmd.Args{Min: 1, Max: 2},
	API:  true,
	Setup: func(f *cmd.Flags) cmd.Run {
		var c logs
		f.BoolVar(&c.stdout, "stdout", false, "Print the task's standard output. This is the default.")
		f.BoolVar(&c.stderr, "stderr", false, "Print the task's standard error.")
		f.StringVar(&c.task, "task", "", "The task's `name`, in place of the second argument.")
		c.target.declare(f)
		c.extent.declare(f)
		f.Verbose(&c.Detail)
		return c.run
	},
}

type logs struct {
	cmd.Detail
	target         target
	extent         extent
	task           string
	stdout, stderr bool
}

func (c *logs) run(ctx context.Context, env *cmd.Env, args []string) error {
	if len(args) == 2 {
		c.task = cmp.Or(c.task, args[1])
	}
	both := c.extent.follow && !c.extent.fromEnd() && c.stdout == c.stderr
	if c.stdout && c.stderr && !both {
		return cmd.UsageError("Both -stdout and -stderr can be given only with -f, and without -tail, -n or -c")
	}
	alloc, err := c.target.find(ctx, env, args[0], c.task)
	if err != nil {
		return err
	}
	if c.task == "" {
		if c.task, err = onlyTask(alloc, c.Detail); err != nil {
			return err
		}
	}

	switch {
	case both:
		streams, ctx := errgroup.WithContext(ctx)
		streams.Go(func() error {
			return c.source(ctx, env, alloc, api.FSLogNameStdout)(env.Raw.Out, api.OriginStart, 0, true)
		})
		streams.Go(func() error {
			return c.source(ctx, env, alloc, api.FSLogNameStderr)(env.Raw.Err, api.OriginStart, 0, true)
		})
		return streams.Wait()
	case c.stderr:
		return c.extent.print(env.Raw.Out, c.source(ctx, env, alloc, api.FSLogNameStderr))
	default:
		return c.extent.print(env.Raw.Out, c.source(ctx, env, alloc, api.FSLogNameStdout))
	}
}

// taskIsDead says no if the servers cannot be asked.
func (c *logs) taskIsDead(ctx context.Context, env *cmd.Env, alloc *api.Allocation) bool {
	now, _, err := env.Client.Allocations().Info(alloc.ID, cmd.Query(ctx, alloc.Namespace))
	if refusal, ok := errors.AsType[api.UnexpectedResponseError](err); ok {
		return refusal.StatusCode() == http.StatusNotFound
	}
	return err == nil && (now.ClientTerminalStatus() || cmd.Value(now.TaskStates[c.task]).State == "dead")
}

func (c *logs) source(ctx context.Context, env *cmd.Env, alloc *api.Allocation, stream string) source {
	return func(w io.Writer, origin string, offset int64, follow bool) (err error) {
		open := func(origin string, offset int64) (<-chan *api.StreamFrame, <-chan error) {
			return env.Client.AllocFS().Logs(alloc, follow, c.task, stream, origin, offset, ctx.Done(), cmd.Query(ctx, alloc.Namespace))
		}
		if follow {
			f := follower{open: open, out: w, dead: func() bool { return c.taskIsDead(ctx, env, alloc) }}
			err = f.follow(ctx, origin, offset)
		} else {
			frames, errs := open(origin, offset)
			err = copyFrames(w, frames, errs)
		}
		if err != nil {
			return fmt.Errorf("Failed to read %s file: %w", stream, err)
		}
		return nil
	}
}
