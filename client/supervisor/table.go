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
	cgroups  hierarchy
	children *children
	busy     *usage
	logger   hclog.Logger

	// mu guards runs. It is held through a start, so that no call sees half of one.
	mu   sync.Mutex
	runs map[driver.RunID]*run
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
		dir: dir, boot: thisBoot, cgroups: findHierarchy(), children: newChildren(),
		busy: newUsage(), logger: logger, runs: map[driver.RunID]*run{},
	}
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
	return t.runs[id]
}

func (t *table) start(id driver.RunID, p *Process) (driver.Run, error) {
	if p == nil || !filepath.IsLocal(string(id)) || strings.Contains(string(id), "/") || id == "." {
		return driver.Run{}, fmt.Errorf("invalid request to start run %q", id)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if r := t.runs[id]; r != nil {
		return r.status(), nil
	}
	r := newRun(t.files(id), record{
		Version: protocolVersion, Boot: t.boot, StartedAt: time.Now(),
		Task: p.Task, Logs: p.Logs, Cgroup: t.cgroups.name(id),
	}, t.logger.With("run", id))
	if err := r.start(p, t.children); err != nil {
		r.discard()
		if isTransient(err) {
			err = driver.Recoverable(err)
		}
		return driver.Run{}, err
	}
	t.runs[id] = r
	t.watch(r)
	return r.status(), nil
}

// watch sees a run to its end, and keeps the supervisor alive until then.
func (t *table) watch(r *run) {
	t.busy.add()
	go func() {
		defer t.busy.done()
		r.supervise()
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
