package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/pause"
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
		r.spawn(ctx, func() lifecycle.Event { return lifecycle.Unblocked{DataErr: r.host.Await(ctx, alloc)} })
	case lifecycle.Start:
		r.beginStart(ctx, e)
	case lifecycle.CallOff:
		r.lane(ctx, e.Task).callOff()
	case lifecycle.Resume:
		r.beginResume(ctx, e.Run)
	case lifecycle.Probe:
		if d, ok := r.host.Drivers[taskOf(alloc, e.Run).Driver]; ok {
			r.helpers.Go(func() { r.probe(ctx, d, e) })
		}
	case lifecycle.Deliver:
		if d, ok := r.host.Drivers[taskOf(alloc, e.Run).Driver]; ok {
			task := r.lane(ctx, e.Task).task
			r.spawn(ctx, func() lifecycle.Event { return r.deliver(ctx, d, task, e) })
		}
	case lifecycle.Watch:
		r.spawn(ctx, func() lifecycle.Event { return r.watch(ctx, alloc, e) })
	case lifecycle.Interrupt:
		return r.signal(ctx, e.Run, taskOf(alloc, e.Run).KillSignal)
	case lifecycle.Signal:
		return r.signal(ctx, e.Run, e.Name)
	case lifecycle.Kill:
		return r.drive(ctx, e.Run, "kill", func(ctx context.Context, d driver.Driver) error { return d.Kill(ctx, e.ID) })
	case lifecycle.Release:
		err := r.drive(ctx, e.Run, "release", func(ctx context.Context, d driver.Driver) error { return d.Release(ctx, e.ID) })
		if err != nil {
			r.refused = append(r.refused, e)
		}
		return err
	}
	return nil
}

// LetGo releases the runs that a full disk or a failing driver has left. Call it after Run, once the final status is stored.
func (r *Runner) LetGo(ctx context.Context) {
	left := slices.Concat(r.refused, r.deferred)
	r.refused, r.deferred = nil, nil
	for _, effect := range left {
		if _, releases := effect.(lifecycle.Release); releases {
			_ = r.perform(ctx, effect) // it is logged
		}
	}
}

// spawn does slow work aside, and sends its outcome as an event.
func (r *Runner) spawn(ctx context.Context, work func() lifecycle.Event) {
	r.helpers.Go(func() { r.send(ctx, work()) })
}

func (r *Runner) send(ctx context.Context, event lifecycle.Event) {
	if ctx.Err() != nil {
		return // the work was abandoned, which says nothing of the task
	}
	select {
	case r.inbox <- message{event: event}:
	case <-ctx.Done():
	}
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

// watch outlasts a driver that fails for a while: that is no evidence about the task.
func (r *Runner) watch(ctx context.Context, alloc *model.Allocation, e lifecycle.Watch) lifecycle.Event {
	run := e.Run
	d, ok := r.host.Drivers[taskOf(alloc, run).Driver]
	for warned := false; ok && ctx.Err() == nil; warned = true {
		exit, err := awaitExit(ctx, d, e)
		if err == nil {
			return lifecycle.Exited{Run: run, Exit: exit}
		}
		if errors.Is(err, driver.ErrNoRun) {
			break
		}
		if !warned && ctx.Err() == nil {
			r.logger.Warn("cannot watch a task's process; trying again", "task", run.Task, "error", err)
		}
		pause.For(ctx, retryPause)
	}
	return lifecycle.Vanished{Run: run}
}

// awaitExit gives ErrNoRun for a run that ended unseen before this agent came back:
// whatever took the agent, the supervisor and the task was not the task's fault.
func awaitExit(ctx context.Context, d driver.Driver, e lifecycle.Watch) (driver.Exit, error) {
	if e.Again {
		found, err := d.Recover(ctx, e.ID)
		if err != nil {
			return driver.Exit{}, err
		}
		if found.Exit != nil && found.Exit.Unknown {
			return driver.Exit{}, driver.ErrNoRun
		}
	}
	return d.Wait(ctx, e.ID)
}
