package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/pause"
)

// maxResumePause bounds the pause between attempts to resume a set-up.
const maxResumePause = 30 * time.Second

// lane runs a task's set-ups, and its closing, one after the other. Only Run touches it.
type lane struct {
	task    *setup.Task // nil while the task is dead
	callOff context.CancelFunc
	idle    <-chan struct{} // closed when the latest work has returned
}

// lane returns the lane of a task that is not dead.
func (r *Runner) lane(ctx context.Context, name string) *lane {
	l := r.lanes[name]
	if l == nil {
		l = &lane{callOff: func() {}}
		r.lanes[name] = l
	}
	if alloc := r.machine.Wish.Alloc; l.task == nil {
		task := taskOf(alloc, lifecycle.Run{Task: name})
		l.task = setup.New(ctx, setup.Config{
			Steps: r.host.Steps, Host: r.host.Env(), Alloc: alloc, Spec: task, Root: r.rootOf(task),
			Dir: r.dir.Task(name), Tell: r.tell, Logger: r.logger.With("task", name),
		})
	}
	return l
}

// queue calls off the lane's work, and has more follow it.
func (r *Runner) queue(ctx context.Context, l *lane, work func(wanted context.Context)) {
	l.callOff()
	wanted, callOff := context.WithCancel(ctx)
	previous, idle := l.idle, make(chan struct{})
	l.callOff, l.idle = callOff, idle
	r.helpers.Go(func() {
		defer close(idle)
		defer callOff()
		if previous != nil {
			<-previous
		}
		work(wanted)
	})
}

// closeLanes ends what the set-ups of dead tasks, or of all, left running.
func (r *Runner) closeLanes(ctx context.Context, all bool) {
	for _, t := range r.machine.State.Tasks {
		if l := r.lanes[t.Name]; l != nil && l.task != nil && (all || t.Phase == lifecycle.Dead) {
			task := l.task
			l.task = nil
			r.queue(ctx, l, func(context.Context) { task.Close() })
		}
	}
}

func (r *Runner) pass(run lifecycle.Run) setup.Pass {
	pass := setup.Pass{Run: run, Alloc: r.machine.Wish.Alloc}
	for _, t := range r.machine.State.Tasks {
		if t.Name == run.Task {
			pass.Done = t.Done
		}
	}
	return pass
}

func (r *Runner) beginStart(ctx context.Context, e lifecycle.Start) {
	l, pass := r.lane(ctx, e.Task), r.pass(e.Run)
	task := l.task
	r.queue(ctx, l, func(wanted context.Context) {
		d, ok := r.host.Drivers[task.Spec.Driver]
		if !ok {
			r.send(ctx, lifecycle.StartFailed{Run: e.Run, Err: fmt.Errorf("this client has no driver %q", task.Spec.Driver)})
			return
		}
		run, err := driver.Run{}, driver.ErrNoRun
		if e.Again {
			run, err = d.Recover(ctx, e.ID)
		}
		found := err == nil
		if errors.Is(err, driver.ErrNoRun) {
			var spec driver.Spec
			if spec, err = r.prepare(wanted, task, pass); err == nil {
				err = r.fetch(wanted, d, task, spec)
			}
			if wanted.Err() != nil {
				err = lifecycle.ErrCalledOff
			} else if err == nil {
				run, err = d.Start(ctx, spec) // past calling off: only its outcome says whether there is a process
				launch, _ := r.Launch(e.Task)
				err = launch.Env.Conceal(err)
			}
		}
		if err != nil {
			r.send(ctx, lifecycle.StartFailed{Run: e.Run, Err: err})
			return
		}
		if r.send(ctx, lifecycle.Started{Run: e.Run, At: run.StartedAt, Address: run.Address}); found {
			r.resume(wanted, task, pass)
		}
	})
}

// fetch has a driver download what a run needs, if it is one that does.
func (r *Runner) fetch(ctx context.Context, d driver.Driver, task *setup.Task, spec driver.Spec) error {
	fetcher, ok := d.(driver.Fetcher)
	if !ok {
		return nil
	}
	launch, _ := r.Launch(task.Spec.Name)
	return launch.Env.Conceal(fetcher.Fetch(ctx, spec, func(image, text string) {
		task.Note(ctx, lifecycle.DriverProgress(launch.Env.ConcealText(image), launch.Env.ConcealText(text)))
	}))
}

func (r *Runner) beginResume(ctx context.Context, run lifecycle.Run) {
	l, pass := r.lane(ctx, run.Task), r.pass(run)
	task := l.task
	r.queue(ctx, l, func(wanted context.Context) { r.resume(wanted, task, pass) })
}

// resume repeats the set-up of a process that outlived the last agent, until it succeeds.
func (r *Runner) resume(ctx context.Context, task *setup.Task, pass setup.Pass) {
	pass.Resumed = true
	d, ok := r.host.Drivers[task.Spec.Driver]
	for delay := retryPause; ok; delay = min(2*delay, maxResumePause) {
		run, err := d.Recover(ctx, pass.Run.ID)
		if err == nil && run.Exit == nil { // else its mounts may be gone too, and the next start makes all anew
			_, err = r.prepare(ctx, task, pass)
		}
		if err == nil || errors.Is(err, driver.ErrNoRun) || ctx.Err() != nil {
			r.send(ctx, lifecycle.Tick{}) // services may be waiting for the task's variables
			return
		}
		task.Logger.Warn("cannot resume the set-up of a running task; trying again", "error", err)
		if !pause.For(ctx, delay) {
			return
		}
	}
}

// prepare takes a run through the steps, and resolves its spec.
func (r *Runner) prepare(ctx context.Context, task *setup.Task, pass setup.Pass) (driver.Spec, error) {
	start, err := task.Prepare(ctx, pass)
	if allocdir.IsFull(err) {
		err = driver.Recoverable(err)
	}
	if err != nil {
		return driver.Spec{}, lifecycle.SetupFailed(err)
	}
	env := start.Env()
	spec, err := resolve(start, taskOf(pass.Alloc, pass.Run), env)
	if err != nil {
		return driver.Spec{}, err
	}
	spec.ID, spec.Dir = pass.Run.ID, task.Dir
	r.mu.Lock()
	defer r.mu.Unlock()
	r.launches[pass.Run.Task] = Launch{Spec: spec, Env: env}
	return spec, nil
}

// Launch is what a run was started with. It must not be changed.
type Launch struct {
	Spec driver.Spec
	Env  taskenv.Env
}

// Launch returns that of a task's latest run. There is none before the first
// start, nor after a restart of the agent until the set-up has been resumed.
func (r *Runner) Launch(task string) (Launch, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	launch, ok := r.launches[task]
	return launch, ok
}
