// Package chroot lays parts of the host into a task's directory, which is to be its root.
//
// A directory of the host is the lower layer of an overlay. The upper layer is
// the very directory that the overlay covers, so what was written stays in
// place when it is unmounted. The mounts are made where the agent sees them:
// templates, artifacts and the file API then need to know nothing of them, and
// a running task sees each change.
package chroot

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/setup"
)

// Env maps absolute paths of the host to their places in a task's root: client.chroot_env.
type Env map[string]string

// Default is the Env of a client that names none.
func Default() Env {
	env := Env{}
	for _, path := range []string{"/bin", "/etc", "/lib", "/lib32", "/lib64", "/run/resolvconf", "/run/systemd/resolve", "/sbin", "/usr"} {
		env[path] = path
	}
	return env
}

// Step is the part of a set-up that keeps the root in place, until the task is finished. An empty Env means Default.
func (e Env) Step(task *setup.Task) setup.Prepare {
	if task.Root != driver.TaskRoot {
		return nil
	}
	if len(e) == 0 {
		e = Default()
	}
	task.Go(func(ctx context.Context) {
		if <-ctx.Done(); errors.Is(context.Cause(ctx), setup.ErrFinished) {
			if err := Clear(task.Dir); err != nil {
				task.Logger.Warn("cannot unmount the task's root; it goes with the allocation's directory", "error", err)
			}
		}
	})
	return func(_ context.Context, start *setup.Start) error {
		if start.Resumed {
			return nil
		}
		if err := e.Lay(task.Dir); err != nil {
			return fmt.Errorf("building the task's root: %w", err)
		}
		return nil
	}
}
