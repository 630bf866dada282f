package state

import (
	"iter"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

var (
	variableTable = newTable("variables", func(v *model.SealedVariable) key { return keyOf(v.Namespace, v.Path) }, variablesByKey, lockedVariables)

	variablesByKey  = newIndex(func(v *model.SealedVariable) key { return keyOf(v.KeyID) })
	lockedVariables = newIndex(func(v *model.SealedVariable) key {
		if v.Lock == nil {
			return nil
		}
		return keyOf(v.Namespace)
	})
)

// Variable finds a variable.
func (r *Reader) Variable(name model.VariableKey) (*model.SealedVariable, bool) {
	return variableTable.get(r, keyOf(name.Namespace, name.Path))
}

// ListVariables lists variables by namespace and path.
func (r *Reader) ListVariables(q *op.QueryOptions) Listing[model.SealedVariable] {
	return listByNamespace(r, variableTable, q, func(v *model.SealedVariable) (string, string) { return v.Namespace, v.Path })
}

// VariablesIndex returns the index of the last change to any variable. It is never 0, so that a caller can block on it.
func (r *Reader) VariablesIndex() uint64 {
	return max(r.watermark().Tables[variableTable.table], builtInIndex)
}

// KeyVariables yields the variables that a root key encrypts.
func (r *Reader) KeyVariables(keyID string) iter.Seq[*model.SealedVariable] {
	return variablesByKey.scan(r, keyOf(keyID))
}

// LockedVariables yields the variables that have a lock.
func (r *Reader) LockedVariables() iter.Seq[*model.SealedVariable] {
	return lockedVariables.scan(r, keyOf())
}

// writeVariable is the only writer of the variable table, but for RekeyVariables. Either row may be nil.
func (tx *Txn) writeVariable(old, variable *model.SealedVariable) {
	if variable != nil {
		variable.CreateIndex, variable.CreateTime = tx.index, tx.now.UnixNano()
		variable.ModifyIndex, variable.ModifyTime = tx.index, tx.now.UnixNano()
		if old != nil {
			variable.CreateIndex, variable.CreateTime = old.CreateIndex, old.CreateTime
		}
	}
	change := Change[model.SealedVariable]{Old: old, New: variable}
	variableTable.write(tx, change)
	tx.changes.Variables = append(tx.changes.Variables, change)
}

// RekeyVariables moves variables from a key that is rekeying to the active one,
// and retires the former once it has none. To their users they have not changed.
type RekeyVariables struct {
	From string
	// Variables are encrypted anew. One that has been written since it was read is skipped.
	Variables []*model.SealedVariable
}

func (c RekeyVariables) apply(tx *Txn) (Done, error) {
	for _, variable := range c.Variables {
		if variable.KeyID != tx.ActiveKeyID() {
			return Done{}, ErrKeyRotated
		}
		if old, ok := tx.Variable(variable.Key()); ok && old.ModifyIndex == variable.ModifyIndex {
			variableTable.put(tx, variable)
		}
	}
	_, unfinished := first(tx.KeyVariables(c.From))
	if from, ok := tx.RootKey(c.From); ok && from.State == model.KeyRekeying && !unfinished {
		tx.writeRootKey(from, model.KeyInactive)
	}
	return Done{}, nil
}
