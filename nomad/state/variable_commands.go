package state

import (
	"cmp"
	"errors"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// The errors of an action on a lock that is not there.
var (
	ErrNoVariable = errors.New("variable doesn't exist")
	ErrNoLock     = errors.New("variable doesn't hold a lock")
)

// VariableWritten is the result of a command on a variable.
type VariableWritten struct {
	// Stored is nil after a deletion or a conflict.
	Stored *model.SealedVariable
	// Conflict is set if nothing changed. It has only a name if the variable is missing, or locked by another.
	Conflict *model.SealedVariable
}

// VariableGuard is what a change expects of a variable.
type VariableGuard struct {
	// CheckIndex, unless nil, is its ModifyIndex, or 0 if it must not exist.
	CheckIndex *uint64
	// LockID is that of its lock, if it has one.
	LockID string
}

// find returns the variable, which may be nil, and the conflict if it is not as expected.
func (g VariableGuard) find(tx *Txn, name model.VariableKey) (old, conflict *model.SealedVariable) {
	blank := &model.SealedVariable{VariableMetadata: model.VariableMetadata{Namespace: name.Namespace, Path: name.Path}}
	old, _ = tx.Variable(name)
	switch current := cmp.Or(old, blank); {
	case g.CheckIndex != nil && *g.CheckIndex != current.ModifyIndex:
		return old, current
	case current.Lock != nil && current.Lock.ID != g.LockID:
		return old, blank
	}
	return old, nil
}

// admitVariable refuses what could not be read again, or would escape a rekeying.
func (tx *Txn) admitVariable(variable *model.SealedVariable) error {
	if variable.KeyID != tx.ActiveKeyID() {
		return ErrKeyRotated
	}
	return nil
}

// PutVariable stores a variable's items. Its lock stays as it is.
type PutVariable struct {
	Variable *model.SealedVariable
	Guard    VariableGuard
}

func (c PutVariable) apply(tx *Txn) (VariableWritten, error) {
	if err := tx.admitVariable(c.Variable); err != nil {
		return VariableWritten{}, err
	}
	old, conflict := c.Guard.find(tx, c.Variable.Key())
	switch {
	case conflict != nil:
		return VariableWritten{Conflict: conflict}, nil
	case old != nil && old.Lock != nil:
		c.Variable.Lock = old.Lock
	case c.Variable.Lock != nil: // the writer believes that it holds one
		return VariableWritten{}, op.BadRequest("variable should not contain lock definition")
	}
	tx.writeVariable(old, c.Variable)
	return VariableWritten{Stored: c.Variable}, nil
}

// DeleteVariable removes a variable, if there is one.
type DeleteVariable struct {
	Name  model.VariableKey
	Guard VariableGuard
}

func (c DeleteVariable) apply(tx *Txn) (VariableWritten, error) {
	old, conflict := c.Guard.find(tx, c.Name)
	if old != nil && conflict == nil {
		tx.writeVariable(old, nil)
	}
	return VariableWritten{Conflict: conflict}, nil
}

// AcquireLock stores a variable with its lock, which gets an ID if it has none.
type AcquireLock struct {
	Variable *model.SealedVariable
	// KeepItems leaves the items of a variable that exists as they are.
	KeepItems bool
}

func (c AcquireLock) apply(tx *Txn) (VariableWritten, error) {
	variable := c.Variable
	if err := tx.admitVariable(variable); err != nil {
		return VariableWritten{}, err
	}
	old, conflict := VariableGuard{LockID: variable.Lock.ID}.find(tx, variable.Key())
	if conflict != nil {
		return VariableWritten{Conflict: conflict}, nil
	}
	if old != nil && c.KeepItems {
		variable.Data, variable.KeyID = old.Data, old.KeyID
	}
	variable.Lock.ID = cmp.Or(variable.Lock.ID, tx.newID())
	tx.writeVariable(old, variable)
	return VariableWritten{Stored: variable}, nil
}

// ReleaseLock takes the lock off a variable, and leaves its items.
type ReleaseLock struct {
	Name  model.VariableKey
	Guard VariableGuard
}

func (c ReleaseLock) apply(tx *Txn) (VariableWritten, error) {
	old, conflict := c.Guard.find(tx, c.Name)
	switch {
	case conflict != nil:
		return VariableWritten{Conflict: conflict}, nil
	case old == nil:
		return VariableWritten{}, ErrNoVariable
	case old.Lock == nil:
		return VariableWritten{}, ErrNoLock
	}
	variable := new(*old)
	variable.Lock = nil
	tx.writeVariable(old, variable)
	return VariableWritten{Stored: variable}, nil
}
