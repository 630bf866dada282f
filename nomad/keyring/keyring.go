// Package keyring puts the cluster's root keys to use: it encrypts variables,
// signs and verifies identities, and, as a leader duty, makes, rotates and collects the keys.
package keyring

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
)

// firstKeyWait is how long a call waits for the first key of a new cluster.
const firstKeyWait = 10 * time.Second

// ErrNoKey is the error in a new cluster whose leader has not yet made a key.
var ErrNoKey = errors.New("keyring has not been initialized yet")

// Ring unwraps each key once. Which keys exist is for the state to say, at every use. The zero value is ready.
type Ring struct {
	mu       sync.Mutex // guards the rest
	keys     map[string]*Key
	verified map[model.Credential]*Identity
	demand   chan struct{} // capacity 1: a call waits for the first key
}

func (r *Ring) demanded() chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.demand == nil {
		r.demand = make(chan struct{}, 1)
	}
	return r.demand
}

// Key returns the key with that ID.
func (r *Ring) Key(now *state.Reader, id string) (*Key, error) {
	now = now.Unwatched()
	stored, ok := now.RootKey(id)
	if !ok {
		return nil, fmt.Errorf("%w: %q", state.ErrNoSuchKey, id)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if key, ok := r.keys[id]; ok {
		return key, nil
	}
	key, err := unwrap(stored)
	if err != nil {
		return nil, fmt.Errorf("cannot unwrap root key %s: %w", id, err)
	}
	maps.DeleteFunc(r.keys, func(id string, _ *Key) bool {
		_, exists := now.RootKey(id)
		return !exists
	})
	if r.keys == nil {
		r.keys = map[string]*Key{}
	}
	r.keys[id] = key
	return key, nil
}

// Active returns the key that encrypts and signs.
func (r *Ring) Active(now *state.Reader) (*Key, error) {
	id := now.Unwatched().ActiveKeyID()
	if id == "" {
		return nil, ErrNoKey
	}
	return r.Key(now, id)
}

// Await returns now if it has an active key. Otherwise it waits briefly for a later state that has.
func (r *Ring) Await(ctx context.Context, store *state.Store, now *state.Reader) (*state.Reader, error) {
	if now.ActiveKeyID() != "" {
		return now, nil
	}
	select {
	case r.demanded() <- struct{}{}:
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, firstKeyWait)
	defer cancel()
	for {
		if now = store.Watch(); now.ActiveKeyID() != "" {
			return now, nil
		}
		if now.Wait(ctx) != nil {
			return nil, ErrNoKey
		}
	}
}

// Open decrypts a variable of that state.
func (r *Ring) Open(now *state.Reader, sealed *model.SealedVariable) (*model.Variable, error) {
	key, err := r.Key(now, sealed.KeyID)
	if err != nil {
		return nil, err
	}
	return key.open(sealed)
}

// PublicKeys returns the public part of every key.
func (r *Ring) PublicKeys(now *state.Reader) (public []*model.PublicKey, err error) {
	for stored := range now.RootKeys() {
		key, err := r.Key(now, stored.KeyID)
		if err != nil {
			return nil, err
		}
		public = append(public, &model.PublicKey{
			KeyID: key.ID, PublicKey: x509.MarshalPKCS1PublicKey(key.public),
			Algorithm: string(jose.RS256), Use: "sig", CreateTime: stored.CreateTime,
		})
	}
	return public, nil
}
