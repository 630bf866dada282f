package runner

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/golang/snappy"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
)

// driverTimeout bounds the driver calls that the allocation's own goroutine makes.
const driverTimeout = 10 * time.Second

// perform carries out an effect. Its error is for a user whose request led to it.
func (r *Runner) perform(ctx context.Context, effect lifecycle.Effect) error {
	alloc := r.machine.Wish.Alloc
	switch e := effect.(type) {
	case lifecycle.Refuse:
		return e.Err
	case lifecycle.Await:
		r.spawn(ctx, func() lifecycle.Event { r.host.Await(ctx, alloc); return lifecycle.Unblocked{} })
	case lifecycle.Start:
		r.spawn(ctx, func() lifecycle.Event { return r.start(ctx, alloc, e.Run) })
	case lifecycle.Watch:
		r.spawn(ctx, func() lifecycle.Event { return r.watch(ctx, alloc, e.Run) })
	case lifecycle.Interrupt:
		return r.signal(ctx, e.Run, taskOf(alloc, e.Run).KillSignal)
	case lifecycle.Signal:
		return r.signal(ctx, e.Run, e.Name)
	case lifecycle.Kill:
		return r.drive(ctx, e.Run, "kill", func(ctx context.Context, d driver.Driver) error { return d.Kill(ctx, e.ID) })
	case lifecycle.Release:
		return r.drive(ctx, e.Run, "release", func(ctx context.Context, d driver.Driver) error { return d.Release(ctx, e.ID) })
	}
	return nil
}

// spawn does slow work aside, and sends its outcome as an event.
func (r *Runner) spawn(ctx context.Context, work func() lifecycle.Event) {
	r.helpers.Go(func() {
		event := work()
		if ctx.Err() != nil {
			return // the work was abandoned, which says nothing of the task
		}
		select {
		case r.inbox <- message{event: event}:
		case <-ctx.Done():
		}
	})
}

func taskOf(alloc *model.Allocation, run lifecycle.Run) *model.Task {
	group, _ := alloc.Group()
	task, _ := group.Task(run.Task)
	return task
}

func (r *Runner) drive(ctx context.Context, run lifecycle.Run, verb string, call func(context.Context, driver.Driver) error) error {
	d, ok := r.host.Drivers[taskOf(r.machine.Wish.Alloc, run).Driver]
	if !ok {
		return nil // nothing of it runs
	}
	callCtx, cancel := context.WithTimeout(ctx, driverTimeout)
	defer cancel()
	err := call(callCtx, d)
	if err != nil && ctx.Err() == nil && !errors.Is(err, driver.ErrNoRun) {
		r.logger.Warn("could not "+verb+" a task's process", "task", run.Task, "error", err)
	}
	return err
}

// signal sends the named signal, or else the driver's kill signal.
func (r *Runner) signal(ctx context.Context, run lifecycle.Run, name string) error {
	return r.drive(ctx, run, "signal", func(ctx context.Context, d driver.Driver) (err error) {
		sig := d.Traits().KillSignal
		if name != "" {
			if sig, err = driver.ParseSignal(name); err != nil {
				return err
			}
		}
		return d.Signal(ctx, run.ID, sig)
	})
}

func (r *Runner) start(ctx context.Context, alloc *model.Allocation, run lifecycle.Run) lifecycle.Event {
	task := taskOf(alloc, run)
	spec, err := r.prepare(alloc, task, run.ID)
	if err != nil {
		return lifecycle.StartFailed{Run: run, Err: err}
	}
	d, ok := r.host.Drivers[task.Driver]
	if !ok {
		return lifecycle.StartFailed{Run: run, Err: fmt.Errorf("this client has no driver %q", task.Driver)}
	}
	started, err := d.Start(ctx, spec)
	if err != nil {
		return lifecycle.StartFailed{Run: run, Err: err}
	}
	return lifecycle.Started{Run: run, At: started.StartedAt}
}

// prepare builds what a run needs, and resolves its spec.
func (r *Runner) prepare(alloc *model.Allocation, task *model.Task, id driver.RunID) (driver.Spec, error) {
	dir := r.dir.Task(task.Name)
	env := taskenv.New(r.host.Env, alloc, task, dir)
	if err := build(dir, alloc.Job, task); err != nil {
		return driver.Spec{}, lifecycle.SetupFailed(err)
	}
	config, err := env.Config(task.Config)
	if err != nil {
		return driver.Spec{}, &driver.ConfigError{Err: err}
	}
	spec := driver.Spec{ID: id, Dir: dir, Config: config, Env: env.Vars, User: env.Expand(task.User)}
	if logs := task.LogConfig; logs != nil {
		spec.Logs = driver.Logs{Disabled: logs.Disabled, MaxFiles: logs.MaxFiles, MaxFileBytes: int64(logs.MaxFileSizeMB) << 20}
	}
	return spec, nil
}

// BuildTaskDir creates whatever is missing of a task's directories.
func BuildTaskDir(dir allocdir.Dir, task *model.Task) error {
	secretsMB := 0
	if task.Resources != nil {
		secretsMB = task.Resources.SecretsMB
	}
	if err := dir.Build(); err != nil {
		return err
	}
	return dir.Task(task.Name).Build(secretsMB)
}

func build(dir allocdir.TaskDir, job *model.Job, task *model.Task) error {
	if err := BuildTaskDir(dir.Alloc, task); err != nil {
		return err
	}
	if task.DispatchPayload == nil || task.DispatchPayload.File == "" || len(job.Payload) == 0 {
		return nil
	}
	if err := writePayload(dir, task.DispatchPayload.File, job.Payload); err != nil {
		return fmt.Errorf("writing the dispatch payload: %w", err)
	}
	return nil
}

// writePayload puts a new file in place, whatever an earlier run left under its name.
func writePayload(dir allocdir.TaskDir, file string, compressed []byte) error {
	payload, err := snappy.Decode(nil, compressed)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir.Path())
	if err != nil {
		return err
	}
	defer root.Close()
	path := filepath.Join(filepath.Base(dir.Local()), file)
	if err := errors.Join(root.MkdirAll(filepath.Dir(path), 0o777), root.RemoveAll(path)); err != nil {
		return err
	}
	return root.WriteFile(path, payload, 0o666)
}

// watch outlasts a driver that fails for a while: that is no evidence about the task.
func (r *Runner) watch(ctx context.Context, alloc *model.Allocation, run lifecycle.Run) lifecycle.Event {
	d, ok := r.host.Drivers[taskOf(alloc, run).Driver]
	for warned := false; ok && ctx.Err() == nil; warned = true {
		exit, err := d.Wait(ctx, run.ID)
		if err == nil {
			return lifecycle.Exited{Run: run, Exit: exit}
		}
		if errors.Is(err, driver.ErrNoRun) {
			break
		}
		if !warned && ctx.Err() == nil {
			r.logger.Warn("cannot watch a task's process; trying again", "task", run.Task, "error", err)
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
		}
	}
	return lifecycle.Vanished{Run: run}
}
