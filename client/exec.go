package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/remote"
	"github.com/drover-sched/drover/client/runner"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// An agent that has just started may need a moment to learn a running task's environment again.
const (
	resumePatience = 5 * time.Second
	resumeRetry    = 20 * time.Millisecond
)

func (c *Client) handleExec() {
	op.HandleStream(&c.mux, op.Exec, func(ctx context.Context, req *op.ExecRequest, conn io.ReadWriter) {
		if err := c.exec(ctx, req, conn); err != nil && ctx.Err() == nil {
			_ = op.WriteErrorFrame(conn, err) // fails only if the caller has gone
		}
	})
}

func (c *Client) exec(ctx context.Context, req *op.ExecRequest, conn io.ReadWriter) error {
	if c.config.DisableRemoteExec {
		return op.ErrPermissionDenied
	}
	r, err := c.allocs.runner(req.AllocID)
	if err != nil {
		return err
	}
	task, args, err := commandFor(req, r.Wish().Alloc)
	if err != nil {
		return err
	}
	// Where a task sees the host's files, a command in it is a command on the node.
	if d, ok := c.allocs.host.Drivers[task.Driver]; !ok || d.Traits().Root == driver.HostRoot {
		if err := c.authorise(ctx, op.Access{Scope: op.ScopeNamespace, Needs: op.CapAllocNodeExec}, req); err != nil {
			return err
		}
	}
	spec, err := awaitLaunch(ctx, r, task.Name)
	if err == nil {
		logger := c.config.Logger.With("alloc_id", req.AllocID, "task", task.Name, "program", args[0], "tty", req.Tty, "action", req.Action)
		logger.Info("task exec session starting") // without the arguments, which may hold secrets
		defer logger.Info("task exec session ended")
		err = remote.Serve(ctx, conn, driver.Command{Args: args, Terminal: req.Tty}, func(ctx context.Context, command driver.Command) (driver.Exit, error) {
			return c.allocs.host.Drivers[task.Driver].Exec(ctx, spec, command)
		})
	}
	if errors.Is(err, driver.ErrNotRunning) {
		return op.NotFound("task %q is not running.", task.Name)
	}
	return err
}

// commandFor returns the task that a request names, and what to run in it.
func commandFor(req *op.ExecRequest, alloc *model.Allocation) (*model.Task, []string, error) {
	if req.Task == "" {
		return nil, nil, op.BadRequest("must provide task name")
	}
	task, ok := taskNamed(alloc, req.Task)
	switch {
	case !ok:
		return nil, nil, op.BadRequest("unknown task name %q", req.Task)
	case req.JobID != "" && req.JobID != alloc.JobID:
		return nil, nil, op.BadRequest("job %s does not have allocation %s", req.JobID, alloc.ID)
	case req.Action == "" && len(req.Cmd) == 0:
		return nil, nil, op.BadRequest("command is not present")
	case req.Action == "":
		return task, req.Cmd, nil
	}
	i := slices.IndexFunc(task.Actions, func(a *model.Action) bool { return a.Name == req.Action })
	if i < 0 {
		return nil, nil, op.BadRequest("action %s not found in task %s", req.Action, task.Name)
	}
	return task, append([]string{task.Actions[i].Command}, task.Actions[i].Args...), nil
}

func taskNamed(alloc *model.Allocation, name string) (*model.Task, bool) {
	if group, ok := alloc.Group(); ok {
		return group.Task(name)
	}
	return nil, false
}

// awaitLaunch returns what a task's latest run was started with.
func awaitLaunch(ctx context.Context, r *runner.Runner, task string) (driver.Spec, error) {
	ctx, cancel := context.WithTimeout(ctx, resumePatience)
	defer cancel()
	for {
		if launch, ok := r.Launch(task); ok {
			return launch.Spec, nil
		}
		if state := r.Status().TaskStates[task]; state == nil || state.StartedAt.IsZero() {
			return driver.Spec{}, op.NotFound("task %q not started yet.", task)
		} else if state.State != model.TaskRunning {
			return driver.Spec{}, driver.ErrNotRunning
		}
		select {
		case <-time.After(resumeRetry):
		case <-ctx.Done():
			return driver.Spec{}, fmt.Errorf("the agent has restarted, and has not yet restored the environment of task %q", task)
		}
	}
}
