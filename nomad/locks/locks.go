// Package locks is the leader duty that frees the locks on variables whose holders have gone quiet.
//
// Who holds a lock is replicated; until when is not. A new leader gives every
// lock a whole new lease, so an election can make a lock last longer, but never shorter.
package locks

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/alarm"
	"github.com/drover-sched/drover/nomad/state"
)

// ttlsPerLease lets a holder miss one renewal.
const ttlsPerLease = 2

// lease is a lock's time. It can be renewed until it ends; the lock is freed its LockDelay after that.
type lease struct {
	variable *model.VariableMetadata
	ends     time.Time
}

func (l lease) freeAt() time.Time { return l.ends.Add(l.variable.Lock.LockDelay) }

// Keeper holds the leases of one term.
type Keeper struct {
	store  *state.Store
	log    state.Log
	logger hclog.Logger
	clock  *alarm.Clock[model.VariableKey]
	ready  chan struct{} // closed once every lock has a lease

	mu     sync.Mutex // guards leases
	leases map[model.VariableKey]lease
}

// NewKeeper returns a Keeper that does nothing until Run.
func NewKeeper(store *state.Store, log state.Log, logger hclog.Logger) *Keeper {
	return &Keeper{
		store: store, log: log, logger: logger,
		clock: alarm.New[model.VariableKey](), ready: make(chan struct{}), leases: map[model.VariableKey]lease{},
	}
}

// Run frees locks until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	defer k.store.Subscribe(func(now *state.Reader) {
		for variable := range now.LockedVariables() {
			k.follow(variable.Key(), variable)
		}
		close(k.ready)
	}, func(changes *state.Changes) {
		for _, c := range changes.Variables {
			k.follow(c.Latest().Key(), c.New)
		}
	})()
	k.clock.Run(ctx, func(name model.VariableKey) error { return k.free(ctx, name) })
}

// follow takes in a write of a variable, which is nil if it was deleted. Only its holder can write one that is locked.
func (k *Keeper) follow(name model.VariableKey, variable *model.SealedVariable) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if variable != nil && variable.Lock != nil {
		k.grant(&variable.VariableMetadata)
		return
	}
	delete(k.leases, name)
	k.clock.Set(name, time.Time{})
}

func (k *Keeper) grant(variable *model.VariableMetadata) {
	granted := lease{variable: variable, ends: time.Now().Add(ttlsPerLease * variable.Lock.TTL)}
	k.leases[variable.Key()] = granted
	k.clock.Set(variable.Key(), granted.freeAt())
}

// Renew gives the holder of a lock a new lease.
func (k *Keeper) Renew(ctx context.Context, name model.VariableKey, lockID string) (*model.VariableMetadata, error) {
	select {
	case <-k.ready:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if _, exists := k.store.Read().Variable(name); !exists {
		return nil, op.NotFound("%v", state.ErrNoVariable)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	switch held, ok := k.leases[name]; {
	case !ok || !time.Now().Before(held.ends):
		return nil, op.Errorf(http.StatusConflict, "%v", state.ErrNoLock)
	case held.variable.Lock.ID != lockID:
		return nil, op.Errorf(http.StatusConflict, "attempting to modify locked variable")
	default:
		k.grant(held.variable)
		return held.variable, nil
	}
}

func (k *Keeper) free(ctx context.Context, name model.VariableKey) error {
	k.mu.Lock()
	held, ok := k.leases[name]
	k.mu.Unlock()
	if !ok || time.Now().Before(held.freeAt()) {
		return nil
	}
	guard := state.VariableGuard{CheckIndex: &held.variable.ModifyIndex, LockID: held.variable.Lock.ID}
	_, _, err := state.Commit(ctx, k.log, state.ReleaseLock{Name: name, Guard: guard})
	if err != nil && !errors.Is(err, ctx.Err()) {
		k.logger.Error("cannot free a lock", "namespace", name.Namespace, "path", name.Path, "error", err)
	}
	return err
}
