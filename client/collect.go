package client

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/shirou/gopsutil/v4/disk"
	"golang.org/x/sync/errgroup"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/state"
	"github.com/drover-sched/drover/internal/model"
)

func (a *allocs) wakeCollector() {
	select {
	case a.sweep <- struct{}{}:
	default:
	}
}

// keepCollecting removes dropped allocations as they end. The limits are looked
// at only at each interval, which leaves time to read the logs of a short task.
func (a *allocs) keepCollecting(ctx context.Context) {
	ticks := time.Tick(a.gc.Interval) // nil if there is no interval
	for {
		wanted := func(string) bool { return false }
		select {
		case <-a.sweep:
		case <-ticks:
			wanted = func(id string) bool { return !a.isAwaited(id) && a.overLimit() }
		case <-ctx.Done():
			return
		}
		if err := a.collect(wanted); err != nil {
			a.host.Logger.Warn("could not remove an ended allocation; will try again", "error", err)
		}
	}
}

func (a *allocs) overLimit() bool {
	over := func(used, limit float64) bool { return limit > 0 && used > limit }
	if over(float64(len(a.runners())), float64(a.gc.MaxAllocs)) {
		return true
	}
	usage, err := disk.Usage(a.host.AllocDir)
	return err == nil && (over(usage.UsedPercent, a.gc.DiskPercent) || over(usage.InodesUsedPercent, a.gc.InodePercent))
}

// migrationGrace is how long the data of an ended allocation is kept for a successor on another node.
const migrationGrace = 5 * time.Minute

// isAwaited reports whether a successor may still want the allocation's data.
func (a *allocs) isAwaited(id string) bool {
	if r, err := a.runner(id); err == nil && r.Wish().Alloc.MigratesDisk() && time.Since(r.Status().FailedAt()) < migrationGrace {
		return true
	}
	for _, r := range a.runners() {
		if r.Wish().Alloc.PreviousAllocation == id && r.Status().ClientStatus == model.ClientPending {
			return true
		}
	}
	return false
}

func (a *allocs) collectOne(id string) error {
	if r, err := a.runner(id); err != nil || !hasEnded(r) {
		return fmt.Errorf("No such allocation on client, or allocation not eligible for GC: %s", id)
	}
	return a.collect(func(other string) bool { return other == id })
}

// collect removes the ended allocations that are dropped, and then those that are wanted, oldest first.
func (a *allocs) collect(wanted func(id string) bool) (err error) {
	a.collecting.Lock()
	defer a.collecting.Unlock()
	entries, finished := map[string]entry{}, map[string]time.Time{}
	a.mu.Lock()
	for id, e := range a.entries {
		if e.runner == nil && e.dropped {
			entries[id] = *e
		} else if e.runner != nil && hasEnded(e.runner) {
			entries[id], finished[id] = *e, finishedAt(e.runner.Status())
		}
	}
	a.mu.Unlock()
	var removals errgroup.Group
	removals.SetLimit(max(a.gc.Parallel, 1))
	for id, e := range entries {
		if e.dropped {
			removals.Go(func() error { return a.remove(id, e) })
		}
	}
	err = removals.Wait()
	// These go one at a time, since each removal may bring the client within its limits.
	for _, id := range slices.SortedFunc(maps.Keys(entries), func(x, y string) int { return finished[x].Compare(finished[y]) }) {
		if e := entries[id]; !e.dropped && wanted(id) {
			err = errors.Join(err, a.remove(id, e))
		}
	}
	return err
}

func finishedAt(status *model.Allocation) (latest time.Time) {
	for _, task := range status.TaskStates {
		if task.FinishedAt.After(latest) {
			latest = task.FinishedAt
		}
	}
	return latest
}

// remove deletes the directory first: that frees a full disk, and a crash leaves a record to try again from.
func (a *allocs) remove(id string, e entry) error {
	if r := e.runner; r != nil {
		e.detach()
		<-r.Stopped()
		if err := allocdir.New(a.host.AllocDir, id).Remove(); err != nil {
			return err
		}
		if err := a.host.Disconnect(context.Background(), id); err != nil { // in case the runner never could
			return err
		}
		stub := &model.Allocation{ID: id, AllocModifyIndex: r.Wish().Alloc.AllocModifyIndex}
		if err := a.store.Put(state.Record{Alloc: stub, Final: r.Status()}); err != nil {
			return err
		}
		r.LetGo(context.Background())
	}
	if e.dropped {
		if err := a.store.Delete(id); err != nil {
			return err
		}
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.entries[id].runner = nil
	if e.dropped && a.entries[id].dropped { // else the servers have listed it again
		delete(a.entries, id)
		a.session.Forget(id)
	}
	return nil
}
