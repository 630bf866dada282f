package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/boot"
	"github.com/drover-sched/drover/client/driver"
)

// table is the supervisor's runs, from their start to their release.
type table struct {
	dir      string
	boot     string
	cgroups  host
	children *children
	busy     *usage
	logger   hclog.Logger

	// mu guards the rest. No call sees a run that is starting: it waits for settled.
	mu       sync.Mutex
	runs     map[driver.RunID]*run
	starting map[driver.RunID]bool
	settled  sync.Cond
	reserved []uint16 // cores, as the agent last said
}

// loadTable takes over the runs that earlier supervisors recorded in dir.
func loadTable(dir string, logger hclog.Logger) (*table, error) {
	thisBoot, err := boot.ID()
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	t := &table{
		dir: dir, boot: thisBoot, cgroups: findHost(), children: newChildren(),
		busy: newUsage(), logger: logger, runs: map[driver.RunID]*run{}, starting: map[driver.RunID]bool{},
	}
	t.settled.L = &t.mu
	t.mu.Lock() // a run may end while the others are loaded
	defer t.mu.Unlock()
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), recordSuffix); ok {
			if err := t.load(driver.RunID(id)); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func (t *table) load(id driver.RunID) error {
	files := t.files(id)
	rec, err := files.read()
	if err != nil {
		return err
	}
	r := newRun(files, rec, t.logger.With("run", id))
	switch {
	case rec.Exit != nil:
		r.exit = *rec.Exit
		r.endLife()
		close(r.ended)
	case rec.Boot != t.boot: // it went down with the host, or never began
		r.discard()
		return nil
	default:
		r.adopt()
		t.watch(r)
	}
	t.runs[id] = r
	return nil
}

func (t *table) files(id driver.RunID) runFiles { return runFiles(filepath.Join(t.dir, string(id))) }

func (t *table) find(id driver.RunID) *run {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.await(id)
}

// await returns a run, once any start of it has succeeded or failed. The caller holds mu.
func (t *table) await(id driver.RunID) *run {
	for t.starting[id] {
		t.settled.Wait()
	}
	return t.runs[id]
}

func (t *table) start(id driver.RunID, p *Process) (driver.Run, error) {
	if p == nil || !filepath.IsLocal(string(id)) || strings.Contains(string(id), "/") || id == "." {
		return driver.Run{}, fmt.Errorf("invalid request to start run %q", id)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.await(id); r != nil {
		return r.status(), nil
	}
	if p.Sandbox != nil {
		if err := t.cgroups.canEnforce(p.Resources); err != nil {
			return driver.Run{}, err
		}
	}
	rec := record{
		Version: protocolVersion, Boot: t.boot, StartedAt: time.Now(),
		Task: p.Task, Logs: p.Logs, Cores: p.Resources.Cores, Pool: p.Placement.Cores,
	}
	rec.Cgroup, rec.Limiters = t.cgroups.name(p.Placement.Parent, id)
	r := newRun(t.files(id), rec, t.logger.With("run", id))
	t.runs[id], t.starting[id] = r, true
	defer t.settled.Broadcast()
	defer delete(t.starting, id)
	if err := t.begin(r, p); err != nil {
		delete(t.runs, id)
		t.shareCores(r)
		if isTransient(err) {
			err = driver.Recoverable(err)
		}
		return driver.Run{}, err
	}
	t.watch(r)
	return r.status(), nil
}

// begin starts a run, or leaves nothing of it. It gives up mu meanwhile, as a sandbox takes a while.
func (t *table) begin(r *run, p *Process) error {
	err := r.reserve(p.Resources, t.takenCores())
	t.shareCores(r)
	t.mu.Unlock()
	defer t.mu.Lock()
	if err == nil {
		err = r.start(p, t.children)
	}
	if err != nil {
		r.discard()
	}
	return err
}

// watch sees a run to its end, and keeps the supervisor alive until then.
func (t *table) watch(r *run) {
	t.busy.add()
	go func() {
		defer t.busy.done()
		r.supervise()
		t.mu.Lock()
		defer t.mu.Unlock()
		t.shareCores(r)
	}()
}

func (t *table) release(ctx context.Context, id driver.RunID) error {
	r := t.find(id)
	if r == nil {
		return nil
	}
	if err := r.kill(); err != nil {
		return err
	}
	if err := r.wait(ctx); err != nil {
		return err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.runs[id] != r {
		return nil
	}
	delete(t.runs, id)
	return r.files.remove()
}

// isTransient tells a shortage on the host from a fault in the task.
func isTransient(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	switch errno {
	case syscall.EAGAIN, syscall.ENOMEM, syscall.EMFILE, syscall.ENFILE, syscall.ENOSPC, syscall.EDQUOT, syscall.ETXTBSY:
		return true
	default:
		return false
	}
}
