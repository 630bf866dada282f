package setup

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
)

var (
	// ErrFinished is the context.Cause of work left by Task.Go when the task is
	// dead. With any other cause the agent is detaching, and the task lives on.
	ErrFinished = errors.New("the task is finished")
	// ErrUnsaved is Config.Tell's word for an event that was taken, but is not yet on disk.
	ErrUnsaved = errors.New("the allocation's state could not be stored")
)

// savePause spaces attempts to have a debt stored.
const savePause = time.Second

// Config is what the allocation's runner knows of a task.
type Config struct {
	Steps []Step
	Host  taskenv.Host
	Alloc *model.Allocation
	Spec  *model.Task
	Dir   allocdir.TaskDir
	Root  driver.Root
	// Tell returns once the allocation's owner has taken an event and stored the result.
	Tell   func(context.Context, lifecycle.Event) error
	Logger hclog.Logger
}

// Task is a task as its steps see it, from its first start under this agent
// until it is dead or the agent detaches. Its methods are safe for concurrent use.
type Task struct {
	// Alloc and Spec are as they were at that first start.
	Alloc  *model.Allocation
	Spec   *model.Task
	Dir    allocdir.TaskDir
	Root   driver.Root
	Logger hclog.Logger

	host     taskenv.Host
	tell     func(context.Context, lifecycle.Event) error
	prepares []Prepare
	life     context.Context
	end      context.CancelCauseFunc
	running  sync.WaitGroup

	files     sync.Mutex // held while files change, and while a start reads them; guards preparing
	preparing bool       // there is no process, and the coming one has not yet read anything
}

// New returns a task whose work ends with ctx. The caller must Close it.
func New(ctx context.Context, c Config) *Task {
	t := &Task{Alloc: c.Alloc, Spec: c.Spec, Dir: c.Dir, Root: c.Root, Logger: c.Logger, host: c.Host, tell: c.Tell}
	t.life, t.end = context.WithCancelCause(ctx)
	for _, step := range c.Steps {
		if prepare := step(t); prepare != nil {
			t.prepares = append(t.prepares, prepare)
		}
	}
	return t
}

// Go leaves work running across the task's restarts. It must return soon after
// ctx ends; see ErrFinished. A Prepare runs many times, and must remember that it has called Go.
func (t *Task) Go(work func(ctx context.Context)) { t.running.Go(func() { work(t.life) }) }

// GoUntil is Go for work that can also be ended sooner: stop does that, and waits for it.
func (t *Task) GoUntil(work func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.life)
	stopped := make(chan struct{})
	t.running.Go(func() {
		defer close(stopped)
		work(ctx)
	})
	return func() {
		cancel()
		<-stopped
	}
}

// Close ends the work left by Go, and waits for it. No Prepare may be running.
func (t *Task) Close() {
	t.end(ErrFinished)
	t.running.Wait()
}

// Note records a task event. One with FailsTask, such as lifecycle.Fatal, also stops and fails the task.
func (t *Task) Note(ctx context.Context, event *model.TaskEvent) {
	_ = t.tell(ctx, lifecycle.Noted{Task: t.Spec.Name, Event: event}) // only an ending task or agent loses it
}

// Connected tells the allocation which network the task is in.
func (t *Task) Connected(ctx context.Context, network lifecycle.Network) error {
	if err := t.tell(ctx, lifecycle.Connected{Network: network}); !errors.Is(err, ErrUnsaved) {
		return err
	}
	return nil // it is stored with the next write that succeeds
}

// Change stores the actions as owed to the task, and then calls write to replace
// its files or tokens. The actions follow after splay, once there is a process
// that can take them, unless a start comes first. A change in the course of a
// set-up owes nothing. The error is write's, or ctx's.
func (t *Task) Change(ctx context.Context, actions []lifecycle.Action, splay time.Duration, write func() error) error {
	t.files.Lock()
	defer t.files.Unlock()
	for len(actions) > 0 && !t.preparing {
		err := t.tell(ctx, lifecycle.Owed{Task: t.Spec.Name, Actions: actions, Splay: splay})
		if err == nil {
			break
		} else if !errors.Is(err, ErrUnsaved) {
			return err
		}
		select {
		case <-time.After(savePause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return write()
}

// AwaitFiles returns when no Change is under way, so that an action never precedes its files.
func (t *Task) AwaitFiles() {
	t.files.Lock()
	defer t.files.Unlock()
}

// Pass says what Task.Prepare is to prepare.
type Pass struct {
	Run     lifecycle.Run
	Alloc   *model.Allocation
	Resumed bool
	// Done lists the keys of Start.Once that have succeeded.
	Done []string
}

// Prepare runs the steps, settles what is owed unless the pass is Resumed, and
// returns what they gave. Calls must not overlap.
func (t *Task) Prepare(ctx context.Context, pass Pass) (*Start, error) {
	start := &Start{Alloc: pass.Alloc, Resumed: pass.Resumed, Extras: taskenv.NewExtras(), task: t, done: pass.Done}
	t.files.Lock()
	t.preparing = !pass.Resumed
	t.files.Unlock()
	for _, prepare := range t.prepares {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := prepare(ctx, start); err != nil {
			return nil, err
		}
	}
	t.files.Lock()
	defer t.files.Unlock()
	t.preparing = false
	for _, read := range start.atLaunch {
		if err := read(); err != nil {
			return nil, err
		}
	}
	if !pass.Resumed { // a settlement that is not stored can only repeat an action
		if err := t.tell(ctx, lifecycle.Settled{Run: pass.Run}); err != nil && !errors.Is(err, ErrUnsaved) {
			return nil, err
		}
	}
	return start, nil
}
