package keyring

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
)

const (
	// rekeyBatch bounds the variables in one entry.
	rekeyBatch = 32
	// headStart leaves a new agent all its cores for starting, unless a call needs the first key sooner.
	headStart = 250 * time.Millisecond
	// retryPause is the rest after a step that failed.
	retryPause = time.Second
)

// Config says how long root keys last.
type Config struct {
	// RotationThreshold is how long a key is active. Its successor is prepublished half-way.
	RotationThreshold time.Duration
	// GCThreshold is how much longer than that an unused key is kept.
	GCThreshold time.Duration
	// GCInterval is how often an old key is checked for being unused.
	GCInterval time.Duration
}

// DefaultConfig returns the settings of a server that sets none.
func DefaultConfig() Config {
	return Config{RotationThreshold: 720 * time.Hour, GCThreshold: time.Hour, GCInterval: 10 * time.Minute}
}

// action is a kind of step. Of those that are due, the lowest goes first.
type action uint8

const (
	rest action = iota
	makeFirst
	activate
	prepublish
	rekey
	collect
)

// step is something to do about a key, from a time on.
type step struct {
	action action
	keyID  string
	at     time.Time
}

// agenda returns all steps that the keys call for, whenever they are due.
func (c Config) agenda(keys []*model.RootKey) (steps []step) {
	has := func(state model.RootKeyState) bool {
		return slices.ContainsFunc(keys, func(k *model.RootKey) bool { return k.State == state })
	}
	if !has(model.KeyActive) {
		return []step{{action: makeFirst}}
	}
	for _, key := range keys {
		switch from := key.ActiveFrom(); key.State {
		case model.KeyPrepublished:
			steps = append(steps, step{activate, key.KeyID, from})
		case model.KeyActive:
			if !has(model.KeyPrepublished) {
				steps = append(steps, step{prepublish, key.KeyID, from.Add(c.RotationThreshold / 2)})
			}
		case model.KeyRekeying:
			steps = append(steps, step{action: rekey, keyID: key.KeyID})
		case model.KeyInactive:
			steps = append(steps, step{collect, key.KeyID, from.Add(c.RotationThreshold).Add(c.GCThreshold)})
		}
	}
	return steps
}

// next returns the step to take now, or a rest that ends when one may be due.
func (c Config) next(keys []*model.RootKey, unused func(keyID string) bool, now time.Time) step {
	chosen := step{action: rest, at: now.Add(c.GCInterval)}
	for _, s := range c.agenda(keys) {
		switch {
		case s.at.After(now):
			if chosen.action == rest && s.at.Before(chosen.at) {
				chosen.at = s.at
			}
		case s.action == collect && !unused(s.keyID):
		case chosen.action == rest, s.action < chosen.action, s.action == chosen.action && s.at.Before(chosen.at):
			chosen = s
		}
	}
	return chosen
}

// Upkeep is the leader duty that makes, rotates and collects keys.
type Upkeep struct {
	Config Config
	Ring   *Ring
	Store  *state.Store
	Log    state.Log
	Logger hclog.Logger
}

// Run takes each step as it falls due, until ctx ends.
func (u Upkeep) Run(ctx context.Context) {
	for ctx.Err() == nil {
		now := u.Store.Watch()
		unused := func(keyID string) bool { return now.Unwatched().UseOfKey(keyID) == state.KeyUnused }
		s := u.Config.next(slices.Collect(now.RootKeys()), unused, time.Now())
		if s.action != rest {
			err := u.take(ctx, now.Unwatched(), s)
			if err == nil || errors.Is(err, state.ErrKeyRotated) || ctx.Err() != nil {
				continue
			}
			u.Logger.Error("cannot keep up the root keys", "key_id", s.keyID, "error", err)
			s.at = time.Now().Add(retryPause)
		}
		resting, cancel := context.WithDeadline(ctx, s.at)
		_ = now.Wait(resting) // a change and the deadline alike call for another look
		cancel()
	}
}

func (u Upkeep) take(ctx context.Context, now *state.Reader, s step) (err error) {
	switch s.action {
	case makeFirst:
		err = u.addFirst(ctx)
	case prepublish:
		err = u.add(ctx, s.keyID, time.Now().Add(u.Config.RotationThreshold/2).UnixNano())
	case activate:
		_, _, err = state.Commit(ctx, u.Log, state.ActivateRootKey{KeyID: s.keyID})
	case rekey:
		err = u.rekey(ctx, now, s.keyID)
	case collect:
		_, _, err = state.Commit(ctx, u.Log, state.RemoveRootKey{KeyID: s.keyID})
	case rest:
	}
	return err
}

func (u Upkeep) addFirst(ctx context.Context) error {
	select {
	case <-time.After(headStart):
	case <-u.Ring.demanded():
	case <-ctx.Done():
		return ctx.Err()
	}
	return u.add(ctx, "", 0)
}

func (u Upkeep) add(ctx context.Context, activeID string, publishTime int64) error {
	key, err := Generate()
	if err != nil {
		return err
	}
	key.PublishTime = publishTime
	added, _, err := state.Commit(ctx, u.Log, state.AddRootKey{Key: key, IfActive: &activeID})
	if err == nil {
		u.Logger.Info("made a root key", "key_id", added.KeyID, "state", added.State)
	}
	return err
}

// rekey moves one batch of a key's variables to the active key.
func (u Upkeep) rekey(ctx context.Context, now *state.Reader, keyID string) error {
	active, err := u.Ring.Active(now)
	if err != nil {
		return err
	}
	batch := state.RekeyVariables{From: keyID}
	for sealed := range now.KeyVariables(keyID) {
		variable, err := u.Ring.Open(now, sealed)
		if err != nil {
			return err
		}
		if sealed, err = active.Seal(variable); err != nil {
			return err
		}
		if batch.Variables = append(batch.Variables, sealed); len(batch.Variables) == rekeyBatch {
			break
		}
	}
	_, _, err = state.Commit(ctx, u.Log, batch)
	return err
}
