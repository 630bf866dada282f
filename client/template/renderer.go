package template

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/consul-template/dependency"
	ct "github.com/hashicorp/consul-template/template"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/chance"
	"github.com/drover-sched/drover/internal/model"
)

// renderer keeps the files of one task current. Only run changes it.
type renderer struct {
	task      *setup.Task
	templates []*template
	brain     *ct.Brain // the answers to all lookups in use
	watcher   watcher

	awaitsRoom bool // the latest write found the disk full

	news     chan news
	watches  map[string]*watch // by the lookup's name
	watching sync.WaitGroup

	complete chan struct{}            // closed once every file has been written
	missing  atomic.Pointer[[]string] // the lookups that have no answer, in order
}

type watch struct {
	lookup dependency.Dependency
	stop   context.CancelFunc
}

// news is a lookup's new answer, or its failure for good.
type news struct {
	from   *watch
	answer any
	err    error
}

func newRenderer(config *Config, task *setup.Task, start *setup.Start, connect connector) (*renderer, error) {
	r := &renderer{
		task: task, brain: ct.NewBrain(), watcher: watcher{config: config, connect: connect, vault: start.Vault, logger: task.Logger},
		news: make(chan news), watches: map[string]*watch{}, complete: make(chan struct{}),
	}
	env := start.Env()
	for _, spec := range task.Spec.Templates {
		t, err := newTemplate(config, task, env, r.brain, spec)
		if err != nil {
			return nil, err
		}
		t.vault, t.written = start.Vault, spec.Once && start.Resumed
		r.templates = append(r.templates, t)
	}
	return r, nil
}

// run returns when ctx ends, or when a template cannot be rendered.
func (r *renderer) run(ctx context.Context) error {
	defer r.watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	announce := sync.OnceFunc(func() { close(r.complete) })
	for {
		if err := r.render(ctx, time.Now()); err != nil {
			return err
		}
		r.adjustWatches(ctx)
		if !slices.ContainsFunc(r.templates, func(t *template) bool { return !t.written }) {
			announce()
		}
		if err := r.await(ctx); err != nil {
			return err
		}
	}
}

// await returns when a write is due, or with news and whatever more has gathered.
func (r *renderer) await(ctx context.Context) (err error) {
	var due time.Time
	for _, t := range r.templates {
		if !t.due.IsZero() && (due.IsZero() || t.due.Before(due)) {
			due = t.due
		}
	}
	var timer <-chan time.Time
	if !due.IsZero() {
		timer = time.After(time.Until(due))
	}
	select {
	case n := <-r.news:
		err = r.learn(n)
	case <-timer:
	case <-ctx.Done():
		return ctx.Err()
	}
	for i := 0; i < len(r.watches) && err == nil; i++ {
		select {
		case n := <-r.news:
			err = r.learn(n)
		default:
			return nil
		}
	}
	return err
}

func (r *renderer) learn(n news) error {
	name := n.from.lookup.String()
	if r.watches[name] != n.from {
		return nil // it has been stopped
	}
	r.brain.Remember(n.from.lookup, n.answer)
	for _, t := range r.templates {
		if t.uses[name] == nil {
			continue
		}
		if t.stale = true; n.err != nil {
			return t.blame(n.err)
		}
	}
	return nil
}

// render evaluates the templates whose data has changed, and writes those that are due and differ.
func (r *renderer) render(ctx context.Context, now time.Time) error {
	var due, changed []*template
	for _, t := range r.templates {
		if t.stale && !t.finished() {
			if err := t.evaluate(now); err != nil {
				return err
			}
		}
		if t.due.IsZero() || t.due.After(now) {
			continue
		}
		due = append(due, t)
		if old, err := t.destination.Read(); err != nil || !bytes.Equal(old, t.output) {
			changed = append(changed, t)
		}
	}
	if err := r.write(ctx, changed); errors.Is(err, errDiskFull) {
		r.putOff(ctx, due, now, err)
		return nil
	} else if err != nil {
		return err
	}
	for _, t := range due {
		t.written, t.changed, t.due, r.awaitsRoom = true, time.Time{}, time.Time{}, false
		if t.finished() {
			t.uses = nil
		}
	}
	return nil
}

// errDiskFull is no fault of the task's, and passes.
var errDiskFull = errors.New("the node's disk is full")

// putOff has a write tried again, and says so once.
func (r *renderer) putOff(ctx context.Context, templates []*template, now time.Time, cause error) {
	for _, t := range templates {
		t.due = now.Add(time.Second)
	}
	if !r.awaitsRoom {
		r.awaitsRoom = true
		r.task.Note(ctx, lifecycle.HookMessage("Template deferred: "+cause.Error()))
	}
}

// write drafts all the files first, so that nothing is owed for a change that finds no room.
func (r *renderer) write(ctx context.Context, templates []*template) error {
	if len(templates) == 0 {
		return nil
	}
	var actions []lifecycle.Action
	var splay time.Duration
	var drafts []*allocdir.Draft
	for _, t := range templates {
		draft, err := t.destination.Draft(t.output, t.mode, allocdir.Owner{UID: idOf(t.spec.Uid), GID: idOf(t.spec.Gid)})
		if allocdir.IsFull(err) && !r.task.Dir.InSecrets(t.destination) { // whose size is the job's choice
			err = errDiskFull
		}
		if err != nil {
			return t.blame(err)
		}
		defer draft.Close()
		drafts = append(drafts, draft)
		if t.action.Mode != model.ChangeNoop {
			actions, splay = append(actions, t.action), max(splay, t.spec.Splay)
		}
	}
	return r.task.Change(ctx, actions, chance.Below(max(splay, 1)), func() error {
		for i, t := range templates {
			if err := drafts[i].Publish(); err != nil {
				return t.blame(err)
			}
		}
		return nil
	})
}

// adjustWatches watches the lookups that are in use, and no others.
func (r *renderer) adjustWatches(ctx context.Context) {
	used := map[string]bool{}
	var missing []string
	for _, t := range r.templates {
		missing = append(missing, t.missing()...)
		for name, lookup := range t.uses {
			if used[name] = true; r.watches[name] == nil {
				r.watches[name] = r.startWatch(ctx, lookup)
			}
		}
	}
	for name, w := range r.watches {
		if !used[name] {
			w.stop()
			r.brain.Forget(w.lookup)
			delete(r.watches, name)
		}
	}
	slices.Sort(missing)
	r.missing.Store(new(slices.Compact(missing)))
}

func (r *renderer) startWatch(ctx context.Context, lookup dependency.Dependency) *watch {
	ctx, stop := context.WithCancel(ctx)
	w := &watch{lookup: lookup, stop: stop}
	tell := func(answer any, err error) {
		select {
		case r.news <- news{from: w, answer: answer, err: err}:
		case <-ctx.Done():
		}
	}
	r.watching.Go(func() {
		if err := r.watcher.follow(ctx, lookup, func(answer any) { tell(answer, nil) }); ctx.Err() == nil {
			tell(nil, err)
		}
	})
	return w
}
