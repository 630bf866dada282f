package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"
	"reflect"

	"github.com/drover-sched/drover/nomad/state/ordered"
)

// tables drives snapshots and restores. A table is restored after those above it.
var tables = []anyTable{
	watermarkTable,
	clusterTable,
	schedulerConfigTable,
	autopilotTable,
	namespaceTable,
	nodePoolTable,
	nodeTable,
	nodeLoadTable,
	jobTable,
	olderJobTable,
	submissionTable,
	scalingPolicyTable,
	scalingEventTable,
	summaryTable,
	scheduleTable,
	evalTable,
	deploymentTable,
	allocTable,
	serviceTable,
	hostVolumeTable,
	volumeClaimTable,
	rootKeyTable,
	variableTable,
	aclPolicyTable,
	aclRoleTable,
	aclTokenTable,
	oneTimeTokenTable,
	aclBootstrapTable,
	authMethodTable,
	bindingRuleTable,
}

// anyTable is a table whose row type does not matter.
type anyTable interface {
	name() string
	rowType() reflect.Type
	saveRows(*Reader, *snapshotWriter) error
	loadRows(*Txn, *snapshotReader) error
}

// key orders the rows of an index. A key's first parts are a prefix of it, and so select a range.
type key []byte

// onlyRow is the key in a table that holds one row.
var onlyRow = keyOf("only")

func keyOf(parts ...string) key {
	k := make(key, 0, 96)
	for _, part := range parts {
		k = append(append(k, part...), 0)
	}
	return k
}

func (k key) number(n uint64) key { return binary.BigEndian.AppendUint64(k, n) }

func (k key) flag(set bool) key {
	if set {
		return append(k, 1)
	}
	return append(k, 0)
}

// prefix adds the start of a part.
func (k key) prefix(start string) key { return append(k, start...) }

// index is one order of a table's rows. A row whose key is nil is left out of it.
type index[T any] struct {
	table  string
	number ordered.Index
	// unique is set for a table's IDs. In any other index the ID follows the key, and orders the rows that share one.
	unique bool
	// indirect is set if the index holds IDs, which lead to the rows in primary.
	indirect bool
	primary  ordered.Index
	keyOf    func(*T) key
}

// indexes counts those of all tables.
var indexes ordered.Index

// table is a set of rows, and the index of their unique IDs.
type table[T any] struct {
	index[T]
	others []*index[T]

	// save and load replace the plain encoding of a row in a snapshot.
	save func(*snapshotWriter, *T) error
	load func(*Txn, *snapshotReader) (*T, error)
}

func newTable[T any](name string, id func(*T) key, others ...*index[T]) *table[T] {
	t := &table[T]{index: index[T]{unique: true, keyOf: id}, others: others}
	for _, ix := range append([]*index[T]{&t.index}, others...) {
		ix.table, ix.number = name, indexes
		ix.primary = t.number
		indexes++
	}
	return t
}

func newIndex[T any](keyOf func(*T) key) *index[T] { return &index[T]{keyOf: keyOf} }

// newIndirectIndex trades a lookup for each row that is scanned against a write for each that changes. It is only for scans.
func newIndirectIndex[T any](keyOf func(*T) key) *index[T] {
	return &index[T]{keyOf: keyOf, indirect: true}
}

func (t *table[T]) name() string          { return t.table }
func (t *table[T]) rowType() reflect.Type { return reflect.TypeFor[T]() }

// get returns the row with that ID, or for another index the first in that range.
func (ix *index[T]) get(r *Reader, k key) (*T, bool) {
	find := r.view.First
	if ix.unique {
		find = r.view.Get
	}
	row, ok := find(ix.number, ix.note(r, k)).(*T)
	return row, ok
}

// scan yields the rows whose keys start with prefix, in order. A transaction may write as it scans.
func (ix *index[T]) scan(r *Reader, prefix key) iter.Seq[*T] {
	return ix.scanFrom(r, prefix, nil, false)
}

// scanFrom is scan, starting at from unless that is nil, and going backwards if reverse is set.
func (ix *index[T]) scanFrom(r *Reader, prefix, from key, reverse bool) iter.Seq[*T] {
	walk := r.view.Ascend
	if reverse {
		walk = r.view.Descend
	}
	if !bytes.HasPrefix(from, prefix) {
		from = nil
	}
	return func(yield func(*T) bool) {
		var find func(id string) any
		if ix.indirect {
			find = r.view.Getter(ix.primary)
		}
		for row := range walk(ix.number, ix.note(r, prefix), string(from)) {
			if ix.indirect {
				row = find(row.(string))
			}
			if !yield(row.(*T)) {
				return
			}
		}
	}
}

// note records that a range is read, and returns it as the database spells it.
func (ix *index[T]) note(r *Reader, k key) string {
	prefix := string(k)
	if r.watch != nil {
		r.watch.Add(ix.number, prefix)
		r.tablesRead[ix.table] = struct{}{}
	}
	return prefix
}

func (t *table[T]) put(tx *Txn, row *T) {
	id := string(t.keyOf(row))
	old, _ := tx.view.Put(t.number, id, row).(*T)
	t.reindex(tx, id, Change[T]{Old: old, New: row})
}

// remove deletes a row that is stored.
func (t *table[T]) remove(tx *Txn, row *T) {
	id := string(t.keyOf(row))
	old, stored := tx.view.Delete(t.number, id).(*T)
	if !stored {
		panic(fmt.Sprintf("state: %s has no row %q to remove", t.table, id))
	}
	t.reindex(tx, id, Change[T]{Old: old})
}

func (t *table[T]) reindex(tx *Txn, id string, c Change[T]) {
	tx.tablesWritten[t.table] = struct{}{}
	for _, ix := range t.others {
		var was, is key
		if c.Old != nil {
			was = ix.keyOf(c.Old)
		}
		if c.New != nil {
			is = ix.keyOf(c.New)
		}
		stays := was != nil && is != nil && bytes.Equal(was, is)
		if was != nil && !stays {
			tx.view.Delete(ix.number, string(was)+id)
		}
		if is == nil {
			continue
		}
		switch at := string(is) + id; {
		case !ix.indirect:
			tx.view.Put(ix.number, at, c.New)
		case stays:
			tx.view.Touch(ix.number, at)
		default:
			tx.view.Put(ix.number, at, at[len(is):])
		}
	}
}

// write stores c.New, or removes c.Old if there is no new row.
func (t *table[T]) write(tx *Txn, c Change[T]) {
	if c.New != nil {
		t.put(tx, c.New)
	} else {
		t.remove(tx, c.Old)
	}
}

// where yields the rows that keep accepts.
func where[T any](rows iter.Seq[*T], keep func(*T) bool) iter.Seq[*T] {
	return func(yield func(*T) bool) {
		for row := range rows {
			if keep(row) && !yield(row) {
				return
			}
		}
	}
}

// first returns the first of the rows.
func first[T any](rows iter.Seq[*T]) (*T, bool) {
	for row := range rows {
		return row, true
	}
	return nil, false
}

// contains reports whether one of the rows matches.
func contains[T any](rows iter.Seq[*T], matches func(*T) bool) bool {
	_, found := first(where(rows, matches))
	return found
}
