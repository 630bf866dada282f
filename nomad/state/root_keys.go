package state

import (
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

var (
	rootKeyTable    = newTable("root_keys", func(k *model.RootKey) key { return keyOf(k.KeyID) }, rootKeysByState)
	rootKeysByState = newIndex(func(k *model.RootKey) key { return keyOf(string(k.State)) })
)

var (
	// ErrNoSuchKey is the error for a root key that the cluster lacks.
	ErrNoSuchKey = errors.New("root key not found")
	// ErrKeyRotated refuses a command that was made for another active key. It can be made again.
	ErrKeyRotated = errors.New("the active root key has changed")
)

// RootKey finds a root key by ID.
func (r *Reader) RootKey(id string) (*model.RootKey, bool) { return rootKeyTable.get(r, keyOf(id)) }

// RootKeys yields every root key.
func (r *Reader) RootKeys() iter.Seq[*model.RootKey] { return rootKeyTable.scan(r, keyOf()) }

// RootKeysIndex returns the index of the last change to any root key.
func (r *Reader) RootKeysIndex() uint64 { return r.watermark().Tables[rootKeyTable.table] }

// ActiveKeyID returns the ID of the key that encrypts and signs. It is "" in a cluster's first moments.
func (r *Reader) ActiveKeyID() string {
	if active, ok := rootKeysByState.get(r, keyOf(string(model.KeyActive))); ok {
		return active.KeyID
	}
	return ""
}

// KeyUse is the gravest loss that removing a root key would cause.
type KeyUse uint8

const (
	KeyUnused   KeyUse = iota
	KeySigns           // the identity of a node, or of an allocation that may still run
	KeyEncrypts        // a variable
)

// UseOfKey finds what depends on a root key. It may scan all nodes and allocations.
func (r *Reader) UseOfKey(id string) KeyUse {
	if _, found := first(r.KeyVariables(id)); found {
		return KeyEncrypts
	}
	if contains(r.Nodes(), func(n *model.Node) bool { return n.IdentitySigningKeyID == id }) ||
		contains(r.allocsSignedBy(id), func(*model.Allocation) bool { return true }) {
		return KeySigns
	}
	return KeyUnused
}

// allocsSignedBy yields the allocations whose tasks may still run on that key's identities.
func (r *Reader) allocsSignedBy(keyID string) iter.Seq[*model.Allocation] {
	return where(allocTable.scan(r, keyOf()), func(a *model.Allocation) bool {
		return a.SigningKeyID == keyID && !a.ClientStatus.Terminal()
	})
}

// writeRootKey stores a key in a state. It is the only writer of the table, removal apart.
func (tx *Txn) writeRootKey(from *model.RootKey, state model.RootKeyState) *model.RootKey {
	next := new(*from)
	next.State, next.ModifyIndex = state, tx.index
	rootKeyTable.put(tx, next)
	return next
}

// activate makes a key the active one. The first also takes on the allocations that were placed before it.
func (tx *Txn) activate(rootKey *model.RootKey) *model.RootKey {
	if former, ok := tx.RootKey(tx.ActiveKeyID()); ok {
		tx.writeRootKey(former, model.KeyInactive)
	} else {
		tx.moveAllocsToKey("", rootKey.KeyID)
	}
	return tx.writeRootKey(rootKey, model.KeyActive)
}

func (tx *Txn) moveAllocsToKey(from, to string) {
	for old := range tx.allocsSignedBy(from) {
		alloc := new(*old)
		alloc.SigningKeyID = to
		tx.writeAlloc(old, alloc)
	}
}

// AddRootKey stores a new key: as prepublished if it has a PublishTime, and otherwise as the active one.
type AddRootKey struct {
	Key *model.RootKey
	// Rekey has the variables of all earlier keys encrypted again.
	Rekey bool
	// IfActive, unless nil, is what ActiveKeyID must be.
	IfActive *string
}

func (c AddRootKey) apply(tx *Txn) (*model.RootKeyMeta, error) {
	if c.IfActive != nil && *c.IfActive != tx.ActiveKeyID() {
		return nil, ErrKeyRotated
	}
	c.Key.CreateIndex, c.Key.CreateTime = tx.index, tx.now.UnixNano()
	if c.Key.PublishTime != 0 {
		return &tx.writeRootKey(c.Key, model.KeyPrepublished).RootKeyMeta, nil
	}
	added := tx.activate(c.Key)
	if c.Rekey {
		for earlier := range rootKeysByState.scan(&tx.Reader, keyOf(string(model.KeyInactive))) {
			tx.writeRootKey(earlier, model.KeyRekeying)
		}
	}
	return &added.RootKeyMeta, nil
}

// ActivateRootKey makes a key the active one, if it is still prepublished.
type ActivateRootKey struct {
	KeyID string
}

func (c ActivateRootKey) apply(tx *Txn) (Done, error) {
	if rootKey, ok := tx.RootKey(c.KeyID); ok && rootKey.State == model.KeyPrepublished {
		tx.activate(rootKey)
	}
	return Done{}, nil
}

// RemoveRootKey deletes a key that nothing depends on.
type RemoveRootKey struct {
	KeyID string
	// Force revokes the identities that the key has signed. Nothing removes the key of a variable.
	Force bool
}

func (c RemoveRootKey) apply(tx *Txn) (Done, error) {
	rootKey, ok := tx.RootKey(c.KeyID)
	switch use := tx.UseOfKey(c.KeyID); {
	case !ok:
		return Done{}, ErrNoSuchKey
	case rootKey.State == model.KeyActive:
		return Done{}, errors.New("active root key cannot be deleted - call rotate first")
	case use == KeyEncrypts:
		return Done{}, errors.New("root key in use, cannot delete: it encrypts variables, which a full rotation moves to a new key")
	case use == KeySigns && !c.Force:
		return Done{}, errors.New("root key in use, cannot delete: it signed the identity of a node or of a live allocation")
	}
	tx.moveAllocsToKey(c.KeyID, tx.ActiveKeyID())
	rootKeyTable.remove(tx, rootKey)
	return Done{}, nil
}

// NodeIdentityTTL returns how long the identities of a pool's nodes last. The pool need not exist yet.
func (r *Reader) NodeIdentityTTL(pool string) time.Duration {
	if p, ok := r.NodePool(pool); ok && p.NodeIdentityTTL > 0 {
		return p.NodeIdentityTTL
	}
	return defaultNodeIdentityTTL
}

// SetNodeKey records which key signs a node's newest identity, and so keeps that key.
type SetNodeKey struct {
	NodeID, KeyID string
}

func (c SetNodeKey) apply(tx *Txn) (Done, error) {
	old, known := tx.Node(c.NodeID)
	if _, exists := tx.RootKey(c.KeyID); !exists || !known {
		return Done{}, fmt.Errorf("node %s or root key %s has been removed", c.NodeID, c.KeyID)
	}
	node := new(*old)
	node.IdentitySigningKeyID = c.KeyID
	tx.writeNode(old, node)
	return Done{}, nil
}
