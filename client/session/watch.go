package session

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
)

const (
	fetchBatch = 64
	fetchWait  = 5 * time.Second
	// maxLag is how long a server gets to show a list that its leader is known to have.
	maxLag = 2 * time.Second
	// minIdleWatch paces a server that answers at once with nothing new.
	minIdleWatch = 250 * time.Millisecond
)

var (
	errRestored = errors.New("the servers restored a snapshot")
	errLagging  = errors.New("the server lags behind its leader")
)

func (r *round) list(ctx context.Context, options op.QueryOptions, onlyChanges bool) (*op.ClientAllocsReply, error) {
	node := r.config.Node
	req := &op.NodeRequest{QueryOptions: options, NodeID: node.ID, SecretID: node.SecretID, OnlyChanges: onlyChanges}
	reply, err := call(ctx, r, options.Wait()+bulkTimeout, op.WatchAllocs, req)
	if err != nil {
		return nil, fmt.Errorf("listing allocations: %w", err)
	}
	return reply, nil
}

// resync adopts the leader's list, whatever its index, and has every status told again.
func (r *round) resync(ctx context.Context) error {
	reply, err := r.list(ctx, op.QueryOptions{}, false)
	if err != nil {
		return err
	}
	if err := r.assign(ctx, reply, r.differing(reply.Allocs), false); err != nil {
		return err
	}
	for id := range reply.Allocs {
		r.outbox.repeat(id)
	}
	r.config.Resynced()
	telemetry.Count("client.resyncs", nil)
	r.syncedAt, r.restored = time.Now(), reply.RestoreIndex
	r.mu.Lock()
	r.stats.Synced = true
	r.mu.Unlock()
	logger := r.config.Logger.With("server", r.addr, "allocations", len(reply.Allocs))
	if r.lostBy == nil {
		logger.Info("node registration complete")
	} else {
		logger.Info("in touch with the servers again", "cause", r.lostBy)
	}
	return nil
}

// keepWatching follows the list on this server, which may lag. If it seems to
// go back the round ends, and the next one asks the leader.
func (r *round) keepWatching(ctx context.Context) error {
	for {
		asked := time.Now()
		reply, err := r.watch(ctx)
		if err != nil {
			return err
		}
		if reply.RestoreIndex > r.restored {
			return errRestored
		}
		if reply.Index < r.index {
			return fmt.Errorf("the index of the allocation list fell from %d to %d", r.index, reply.Index)
		}
		differing := r.differing(reply.Allocs)
		for _, id := range differing {
			if index := reply.Allocs[id]; index < r.held[id] {
				return fmt.Errorf("the index of allocation %s fell from %d to %d", id, r.held[id], index)
			}
		}
		if reply.Index > r.index {
			if err := r.assign(ctx, reply, differing, true); err != nil {
				return err
			}
			continue
		}
		if dropped := r.drop(r.listed, nil); len(dropped) > 0 { // spared ones run out of time
			r.config.Host.Assign(Assignment{Listed: r.listed, Dropped: dropped})
		}
		select {
		case <-time.After(minIdleWatch - time.Since(asked)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// watch waits for a newer list. It gives up on a server that passes heartbeats
// on to the leader and yet stores nothing from it, as when its disk is full.
func (r *round) watch(ctx context.Context) (*op.ClientAllocsReply, error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	var guard sync.WaitGroup
	defer guard.Wait()
	defer giveUp(nil)
	held := max(r.index, 1)
	guard.Go(func() {
		var overdue <-chan time.Time
		for ctx.Err() == nil {
			if overdue == nil && r.leaderIndex.Load() > held {
				overdue = time.After(maxLag)
			}
			select {
			case <-r.leaderSpoke:
			case <-overdue:
				giveUp(errLagging)
			case <-ctx.Done():
			}
		}
	})
	reply, err := r.list(ctx, op.QueryOptions{AllowStale: true, MinQueryIndex: held, MaxQueryTime: watchWait}, true)
	if err == nil && reply.Partial && r.sizeWith(reply.Allocs) != reply.Total { // some are gone, and only the whole list says which
		reply, err = r.list(ctx, op.QueryOptions{AllowStale: true}, false)
	}
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return reply, err
}

// sizeWith returns the size that the list would have with those changes.
func (r *round) sizeWith(changes map[string]uint64) int {
	size := len(r.listed)
	for id := range changes {
		if _, listed := r.listed[id]; !listed {
			size++
		}
	}
	return size
}

// assign takes in a list, whole or partial, and hands the host what differs.
func (r *round) assign(ctx context.Context, list *op.ClientAllocsReply, differing []string, stale bool) error {
	changed, err := r.fetch(ctx, list.Allocs, differing, stale)
	if err != nil {
		return fmt.Errorf("fetching allocations: %w", err)
	}
	if r.index = list.Index; !list.Partial {
		r.listed = make(map[string]uint64, len(list.Allocs))
	}
	maps.Copy(r.listed, list.Allocs)
	r.sawIndex(list.Index)
	r.config.Host.Assign(Assignment{Listed: r.listed, Changed: changed, Dropped: r.drop(r.listed, changed)})
	for _, alloc := range changed {
		r.held[alloc.ID] = alloc.AllocModifyIndex
		if alloc.ClientStatus == model.ClientUnknown {
			r.outbox.repeat(alloc.ID)
		}
	}
	return nil
}

// differing returns the listed allocations whose index is not the one held.
func (r *round) differing(listed map[string]uint64) (ids []string) {
	for id, index := range listed {
		if held, ok := r.held[id]; !ok || held != index {
			ids = append(ids, id)
		}
	}
	return ids
}

// fetch returns some of the listed allocations.
func (r *round) fetch(ctx context.Context, listed map[string]uint64, ids []string, stale bool) ([]*model.Allocation, error) {
	var allocs []*model.Allocation
	for batch := range slices.Chunk(ids, r.fetchSize) {
		req := &op.AllocsRequest{AllocIDs: batch}
		if stale {
			req.AllowStale, req.MaxQueryTime = true, fetchWait
			for _, id := range batch {
				req.MinQueryIndex = max(req.MinQueryIndex, max(listed[id], 1)-1)
			}
		}
		reply, err := call(ctx, r, req.Wait()+bulkTimeout, op.FetchAllocs, req)
		if err != nil {
			// Large jobs on a slow link would miss the same deadline in every round.
			r.fetchSize = max(len(batch)/4, 1)
			return nil, err
		}
		if len(reply.Allocs) != len(batch) || slices.Contains(reply.Allocs, nil) {
			return nil, fmt.Errorf("asked for %d that were listed, and got %d", len(batch), len(reply.Allocs))
		}
		allocs = append(allocs, reply.Allocs...)
	}
	r.fetchSize = fetchBatch
	return allocs, nil
}

// drop lets go of the held allocations that are not listed, and returns them.
// Spared ones stay until their time is up or, if they still run, until new
// work arrives that may need their ports and memory.
func (r *round) drop(listed map[string]uint64, changed []*model.Allocation) []string {
	arrived, newWork := 0, false
	for _, alloc := range changed {
		if _, held := r.held[alloc.ID]; !held {
			arrived, newWork = arrived+1, newWork || !alloc.Terminal()
		}
	}
	memory := r.recall()
	expired := !time.Now().Before(memory.SparedUntil)
	spared := slices.DeleteFunc(slices.Clone(memory.Spared), func(id string) bool {
		_, isListed := listed[id]
		return isListed || expired || newWork && !r.outbox.ended(id)
	})
	if len(spared) != len(memory.Spared) {
		r.remember(false, func(m *Memory) { m.Spared = spared })
	}
	if len(r.held)+arrived == len(listed) { // all that is listed is held or has arrived, so nothing else is held
		return nil
	}
	var dropped []string
	for id := range r.held {
		if _, isListed := listed[id]; !isListed && !slices.Contains(spared, id) {
			dropped = append(dropped, id)
			delete(r.held, id)
		}
	}
	return dropped
}
