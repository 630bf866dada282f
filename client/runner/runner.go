// Package runner carries out what package lifecycle decides. One goroutine
// owns each allocation; all else sends it events. What precedes a start is
// a list of steps, described in package setup.
package runner

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/services"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const (
	// retryPause spaces attempts at a disk or a driver that failed.
	retryPause = time.Second
	// quickStart is how long a starting allocation keeps from the servers that it is pending. The outcome
	// usually follows sooner, and is sent at once, so they are spared a write.
	quickStart = 100 * time.Millisecond
)

// Host is what all the runners of a client share.
type Host struct {
	AllocDir       string
	Env            func() taskenv.Host // as it is now: a node's metadata may change
	Drivers        map[string]driver.Driver
	Steps          []setup.Step
	MaxKillTimeout time.Duration
	Registrars     map[model.ServiceProvider]*services.Registrar
	Consul         services.Monitor
	// Save stores a record durably.
	Save func(state.Record) error
	// Report must not block.
	Report func(status *model.Allocation)
	// Stepped, if set, is told of each step. It must not block.
	Stepped func(alloc *model.Allocation, before, after lifecycle.State)
	// Await returns when a blocked allocation may start, or when ctx ends. An error means that it starts without its predecessor's data.
	Await func(ctx context.Context, alloc *model.Allocation) error
	// Disconnect removes whatever was set up for a network block. It can be repeated.
	Disconnect func(ctx context.Context, allocID string) error
	Logger     hclog.Logger
}

// Runner runs one allocation. Its methods are safe for concurrent use.
type Runner struct {
	host    *Host
	logger  hclog.Logger
	dir     allocdir.Dir
	env     taskenv.Host  // for services, which do not follow changes of the node's metadata
	wake    chan struct{} // the wish has changed
	inbox   chan message
	ended   chan struct{}
	stopped chan struct{}
	helpers sync.WaitGroup
	checker *services.Checker

	// Only Run touches these, and then LetGo.
	machine  lifecycle.Machine
	saved    state.Record
	unsaved  bool               // the latest save failed
	deferred []lifecycle.Effect // wait for a save
	refused  []lifecycle.Effect // releases that failed
	lanes    map[string]*lane   // by task
	wanted   services.Wanted    // as last published
	hush     time.Time          // the end of quickStart; zero once the servers have been told
	ending   bool               // ended is closed, or about to be

	mu       sync.Mutex // guards the rest
	wish     lifecycle.Wish
	status   *model.Allocation
	waits    Waits
	launches map[string]Launch // by task
}

type message struct {
	event lifecycle.Event
	reply chan<- error // nil, or with room for one
	// durable has the reply say whether the event's result was stored.
	durable bool
}

// New returns the runner of an allocation, new or restored. It does nothing until Run.
func New(host *Host, wish lifecycle.Wish, from lifecycle.State) *Runner {
	machine := lifecycle.Machine{Wish: wish, State: from, MaxKillTimeout: host.MaxKillTimeout}
	r := &Runner{
		host:     host,
		logger:   host.Logger.With("alloc_id", wish.Alloc.ID),
		dir:      allocdir.New(host.AllocDir, wish.Alloc.ID),
		env:      host.Env(),
		wake:     make(chan struct{}, 1),
		inbox:    make(chan message),
		ended:    make(chan struct{}),
		stopped:  make(chan struct{}),
		machine:  machine,
		lanes:    map[string]*lane{},
		launches: map[string]Launch{},
		wish:     wish,
		status:   machine.Status(),
	}
	r.checker = services.NewChecker(r.send, host.Consul, r.execCheck)
	return r
}

// Want changes the wish, and never waits.
func (r *Runner) Want(change func(*lifecycle.Wish)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	old := r.wish
	if change(&r.wish); r.wish == old {
		return
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// Wish returns the latest wish.
func (r *Runner) Wish() lifecycle.Wish {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.wish
}

// Status returns the allocation's latest status.
func (r *Runner) Status() *model.Allocation {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

// Ended is closed once all tasks are dead, and nothing of their set-up is at work.
func (r *Runner) Ended() <-chan struct{} { return r.ended }

// Stopped is closed when Run has returned.
func (r *Runner) Stopped() <-chan struct{} { return r.stopped }

// Ask delivers a user's request, and returns its refusal if there is one.
func (r *Runner) Ask(ctx context.Context, request lifecycle.Event) error {
	return r.exchange(ctx, message{event: request})
}

// tell is setup.Config.Tell.
func (r *Runner) tell(ctx context.Context, event lifecycle.Event) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.exchange(ctx, message{event: event, durable: true})
}

func (r *Runner) exchange(ctx context.Context, m message) error {
	reply := make(chan error, 1)
	m.reply = reply
	select {
	case r.inbox <- m:
		return <-reply
	case <-r.stopped:
		return op.ErrUnknownAlloc
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run owns the allocation until ctx ends, and then leaves its tasks as they are.
func (r *Runner) Run(ctx context.Context) {
	defer close(r.stopped)
	defer r.helpers.Wait()
	defer r.checker.Wait()
	defer r.closeLanes(ctx, true)
	timer := time.NewTimer(time.Hour)
	defer timer.Stop()
	next := message{event: lifecycle.Resumed{}}
	for {
		now := time.Now().Round(0) // wall time, as is all that is stored
		refusal := r.step(ctx, next.event, now)
		if next.durable {
			if refusal = nil; r.unsaved {
				refusal = setup.ErrUnsaved
			}
		}
		if next.reply != nil {
			next.reply <- refusal
		}
		timer.Stop()
		if due := r.due(now); !due.IsZero() {
			timer.Reset(time.Until(due))
		}
		select {
		case next = <-r.inbox:
		case <-r.wake:
			next = message{event: lifecycle.Wished{Wish: r.Wish()}}
		case <-timer.C:
			next = message{event: lifecycle.Tick{}}
		case <-ctx.Done():
			return
		}
	}
}

func (r *Runner) due(now time.Time) time.Time {
	due := r.machine.Due(now)
	if r.unsaved {
		due = sooner(due, now.Add(retryPause))
	}
	return sooner(due, r.hush)
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// step decides, stores, acts and reports, in that order.
func (r *Runner) step(ctx context.Context, event lifecycle.Event, now time.Time) (refusal error) {
	effects := r.deferred
	for _, event := range r.vet(event) {
		before := r.machine.State
		effects = append(effects, r.decide(ctx, event, now)...)
		r.observe(before)
	}
	r.save()
	r.deferred = nil
	starting := false
	for _, effect := range effects {
		_, starts := effect.(lifecycle.Start)
		_, releases := effect.(lifecycle.Release)
		if r.unsaved && (starts || releases) {
			r.deferred = append(r.deferred, effect)
			continue
		}
		starting = starting || starts
		if err := r.perform(ctx, effect); err != nil {
			refusal = err
		}
	}
	_, first := event.(lifecycle.Resumed)
	if first && starting {
		r.hush = now.Add(quickStart)
	}
	r.report(first, now)
	r.closeLanes(ctx, false)
	r.announceEnd(ctx)
	return refusal
}

// vet fails an allocation that this client cannot honour, before anything of it starts.
func (r *Runner) vet(event lifecycle.Event) []lifecycle.Event {
	switch event := event.(type) {
	case lifecycle.Resumed:
		if err := cmp.Or(r.lacks(r.machine.Wish.Alloc), r.unservable()); err != nil {
			return []lifecycle.Event{lifecycle.Unfit{Err: err}, event}
		}
	case lifecycle.Wished:
		if err := r.lacks(event.Wish.Alloc); err != nil {
			return []lifecycle.Event{event, lifecycle.Unfit{Err: err}}
		}
	}
	return []lifecycle.Event{event}
}

func (r *Runner) lacks(alloc *model.Allocation) error {
	group, ok := alloc.Group()
	if !ok {
		return nil
	}
	lacking := group.Unsupported()
	for _, task := range group.Tasks {
		if r.host.Drivers[task.Driver] == nil {
			lacking = append(lacking, fmt.Sprintf("driver %q (task %q)", task.Driver, task.Name))
		}
	}
	if len(lacking) == 0 {
		return nil
	}
	return fmt.Errorf("this Drover client does not support: %s", strings.Join(lacking, "; "))
}

func (r *Runner) save() {
	record := state.Record{Alloc: r.machine.Wish.Alloc, State: r.machine.State}
	if !r.unsaved && record.Alloc == r.saved.Alloc && reflect.DeepEqual(record.State, r.saved.State) {
		return
	}
	err := r.host.Save(record)
	if err != nil && !r.unsaved {
		r.logger.Error("cannot store the allocation's state; its tasks keep running, and none starts until this succeeds", "error", err)
	}
	r.saved, r.unsaved = record, err != nil
}

func (r *Runner) report(first bool, now time.Time) {
	status := r.machine.Status()
	r.mu.Lock()
	old := r.status
	r.status = status
	r.mu.Unlock()
	// The upper bound is for a clock that is set back.
	if left := r.hush.Sub(now); status.ClientStatus == model.ClientPending && 0 < left && left <= quickStart {
		return
	}
	if first || !r.hush.IsZero() || !reflect.DeepEqual(status, old) {
		r.hush = time.Time{}
		r.host.Report(status)
	}
}

func (r *Runner) announceEnd(ctx context.Context) {
	if r.ending || !r.machine.State.Ended() {
		return
	}
	r.ending = true
	alloc := r.machine.Wish.Alloc
	var busy []<-chan struct{}
	for _, l := range r.lanes {
		busy = append(busy, l.idle)
	}
	r.helpers.Go(func() {
		for _, idle := range busy {
			<-idle
		}
		r.disconnect(ctx, alloc, func() { close(r.ended) })
	})
}
