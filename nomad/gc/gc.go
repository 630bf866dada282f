// Package gc is the leader duty that collects finished jobs, evaluations,
// allocations, deployments, nodes and expired tokens. The state store says what is garbage;
// this package sweeps it in entries small enough not to hold up other writes.
package gc

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/nomad/state"
)

// maxRows bounds what one entry deletes.
const maxRows = 512

// Ages say how long each kind of object stays after its last change. With the zero value, none does.
type Ages struct {
	Job, Eval, BatchEval, Deployment, Node, Token time.Duration
}

// Config says when to sweep, and what.
type Config struct {
	Interval time.Duration
	Ages     Ages
}

// DefaultConfig returns the settings of a server that sets none.
func DefaultConfig() Config {
	return Config{
		Interval: 5 * time.Minute,
		Ages:     Ages{Job: 4 * time.Hour, Eval: time.Hour, BatchEval: 24 * time.Hour, Deployment: time.Hour, Node: 24 * time.Hour, Token: time.Hour},
	}
}

// Run sweeps at each interval, until ctx ends.
func Run(ctx context.Context, config Config, store *state.Store, log state.Log, logger hclog.Logger) {
	for {
		select {
		case <-time.After(config.Interval):
		case <-ctx.Done():
			return
		}
		if err := Sweep(ctx, store, log, config.Ages, time.Now()); err != nil && ctx.Err() == nil {
			logger.Error("cannot collect garbage", "error", err)
		}
	}
}

// Sweep collects all that is garbage at those ages. It writes nothing if there is none.
func Sweep(ctx context.Context, store *state.Store, log state.Log, ages Ages, now time.Time) error {
	batch := state.CollectJobs{MaxRows: maxRows, Cutoffs: state.Cutoffs{
		Job: now.Add(-ages.Job), Eval: now.Add(-ages.Eval), BatchEval: now.Add(-ages.BatchEval),
		Deployment: now.Add(-ages.Deployment), Node: now.Add(-ages.Node),
	}}
	keys, rows := store.Read().JobKeys(), 0
	for i, id := range keys {
		if garbage := store.Read().GarbageOf(id, batch.Cutoffs).Rows(); garbage > 0 {
			batch.Jobs, rows = append(batch.Jobs, id), rows+garbage
		}
		if rows >= maxRows || rows > 0 && i == len(keys)-1 {
			if err := collect(ctx, log, batch); err != nil {
				return err
			}
			batch.Jobs, rows = nil, 0
		}
	}
	if err := sweepTokens(ctx, store, log, now.Add(-ages.Token)); err != nil {
		return err
	}
	return sweepNodes(ctx, store, log, batch.Cutoffs.Node)
}

func collect(ctx context.Context, log state.Log, batch state.CollectJobs) error {
	for {
		if more, _, err := state.Commit(ctx, log, batch); err != nil || !more {
			return err
		}
	}
}

func sweepNodes(ctx context.Context, store *state.Store, log state.Log, cutoff time.Time) error {
	var ids []string
	for node := range store.Read().GarbageNodes(cutoff) {
		ids = append(ids, node.ID)
	}
	for batch := range slices.Chunk(ids, maxRows) {
		if _, _, err := state.Commit(ctx, log, state.CollectNodes{NodeIDs: batch, Cutoff: cutoff}); err != nil {
			return err
		}
	}
	return nil
}

func sweepTokens(ctx context.Context, store *state.Store, log state.Log, cutoff time.Time) error {
	var ids []string
	for token := range store.Read().ExpiredACLTokens(cutoff) {
		ids = append(ids, token.AccessorID)
	}
	for batch := range slices.Chunk(ids, maxRows) {
		if _, _, err := state.Commit(ctx, log, state.DeleteACLTokens{AccessorIDs: batch, SkipMissing: true}); err != nil {
			return err
		}
	}
	return nil
}
