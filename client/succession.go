package client

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/runner"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
)

// droppedPatience keeps a dropped allocation that never ends from holding up the whole node.
const droppedPatience = time.Minute

// obstacles returns the allocations of this node that may hold what a new one
// needs: those that it replaces or preempts, and dropped ones. It needs mu.
func (a *allocs) obstacles(alloc *model.Allocation) []*runner.Runner {
	var found []*runner.Runner
	for id, e := range a.entries {
		if e.runner == nil || id == alloc.ID {
			continue
		}
		if id == alloc.PreviousAllocation || slices.Contains(alloc.PreemptedAllocations, id) || e.dropped && !hasEnded(e.runner) {
			found = append(found, e.runner)
		}
	}
	return found
}

// hasRemotePredecessor reports whether an allocation replaces one that this node does not know. It needs mu.
func (a *allocs) hasRemotePredecessor(alloc *model.Allocation) bool {
	return alloc.PreviousAllocation != "" && a.entries[alloc.PreviousAllocation] == nil
}

// await returns once a new allocation's obstacles have ended, and it has its predecessor's data.
// An error says why it has not, and does not keep it from starting.
func (a *allocs) await(ctx context.Context, alloc *model.Allocation) error {
	a.mu.Lock()
	obstacles, remote := a.obstacles(alloc), a.hasRemotePredecessor(alloc)
	a.mu.Unlock()
	impatient, cancel := context.WithTimeout(ctx, droppedPatience)
	defer cancel()
	for _, r := range obstacles {
		if r.Wish().Dropped {
			awaitEnd(impatient, r)
		} else {
			awaitEnd(ctx, r)
		}
	}
	if remote {
		return a.awaitRemote(ctx, alloc)
	}
	group, _ := alloc.Group()
	previous, err := a.runner(alloc.PreviousAllocation)
	if disk := group.EphemeralDisk; err != nil || !hasEnded(previous) || disk == nil || !disk.Sticky && !disk.Migrate {
		return nil
	}
	a.collecting.Lock()
	defer a.collecting.Unlock()
	if own, err := a.runner(alloc.ID); err != nil || hasEnded(own) {
		return nil // it was stopped meanwhile
	}
	return inherit(a.host.AllocDir, alloc, group)
}

// awaitRemote gives up as soon as the new allocation is stopped itself.
func (a *allocs) awaitRemote(ctx context.Context, alloc *model.Allocation) error {
	own, err := a.runner(alloc.ID)
	if err != nil {
		return err
	}
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	watching.Go(func() {
		awaitEnd(ctx, own)
		cancel()
	})
	return a.succeedRemote(ctx, alloc)
}

// inherit moves the predecessor's alloc/data and each task's local directory. It can be repeated.
func inherit(allocDir string, alloc *model.Allocation, group *model.TaskGroup) error {
	root, err := os.OpenRoot(allocDir)
	if err != nil {
		return err
	}
	defer root.Close()
	move := func(path string) error {
		from, to := filepath.Join(alloc.PreviousAllocation, path), filepath.Join(alloc.ID, path)
		if info, err := root.Lstat(from); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			return nil
		}
		return errors.Join(root.RemoveAll(to), root.Rename(from, to))
	}
	dir := allocdir.New(allocDir, alloc.ID)
	err = errors.Join(dir.Build(), move("alloc/data"))
	for _, task := range group.Tasks {
		err = errors.Join(err, setup.BuildTaskDir(dir, task), move(filepath.Join(task.Name, "local")))
	}
	return err
}

func awaitEnd(ctx context.Context, runners ...*runner.Runner) {
	for _, r := range runners {
		select {
		case <-r.Ended():
		case <-ctx.Done():
		}
	}
}

func hasEnded(r *runner.Runner) bool {
	select {
	case <-r.Ended():
		return true
	default:
		return false
	}
}
