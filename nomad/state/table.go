package state

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/hashicorp/go-memdb"
)

// tables drives the schema, snapshots and restores. A table is restored after those above it.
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
}

// anyTable is a table whose row type does not matter.
type anyTable interface {
	schema() *memdb.TableSchema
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
	table, name string
	keyOf       func(*T) key
}

// FromObject implements memdb.SingleIndexer.
func (ix *index[T]) FromObject(row any) (bool, []byte, error) {
	k := ix.keyOf(row.(*T))
	return k != nil, k, nil
}

// FromArgs implements memdb.Indexer.
func (ix *index[T]) FromArgs(args ...any) ([]byte, error) { return args[0].(key), nil }

// table is a set of rows, and the index of their unique IDs.
type table[T any] struct {
	index[T]
	others []*index[T]

	// save and load replace the plain encoding of a row in a snapshot.
	save func(*snapshotWriter, *T) error
	load func(*Txn, *snapshotReader) (*T, error)
}

func newTable[T any](name string, id func(*T) key, others ...*index[T]) *table[T] {
	for _, other := range others {
		other.table = name
	}
	return &table[T]{index: index[T]{table: name, name: "id", keyOf: id}, others: others}
}

func newIndex[T any](name string, keyOf func(*T) key) *index[T] {
	return &index[T]{name: name, keyOf: keyOf}
}

func (t *table[T]) schema() *memdb.TableSchema {
	indexes := map[string]*memdb.IndexSchema{t.name: {Name: t.name, Unique: true, Indexer: &t.index}}
	for _, other := range t.others {
		indexes[other.name] = &memdb.IndexSchema{Name: other.name, AllowMissing: true, Indexer: other}
	}
	return &memdb.TableSchema{Name: t.table, Indexes: indexes}
}

// check is for the errors of memdb, which arise only from a table or an index missing from the schema.
func check(err error) {
	if err != nil {
		panic(fmt.Errorf("state: %w", err))
	}
}

// get returns the row with that ID, or for another index the first in that range.
func (ix *index[T]) get(r *Reader, k key) (*T, bool) {
	changed, row, err := r.txn.FirstWatch(ix.table, ix.name, k)
	check(err)
	r.note(ix.table, changed)
	found, ok := row.(*T)
	return found, ok
}

// scan yields the rows whose keys start with prefix, in order. A transaction may write as it scans.
func (ix *index[T]) scan(r *Reader, prefix key) iter.Seq[*T] {
	return ix.scanFrom(r, prefix, nil, false)
}

// scanFrom is scan, starting at from unless that is nil, and going backwards if reverse is set.
func (ix *index[T]) scanFrom(r *Reader, prefix, from key, reverse bool) iter.Seq[*T] {
	whole, seek := r.txn.Get, r.txn.LowerBound
	if reverse {
		whole, seek = r.txn.GetReverse, r.txn.ReverseLowerBound
		if from != nil {
			from = append(from, 0xff) // above every ID that memdb appends to the key
		}
	}
	return func(yield func(*T) bool) {
		rows, err := whole(ix.table, ix.name, prefix)
		check(err)
		r.note(ix.table, rows.WatchCh())
		seeks := from != nil && bytes.HasPrefix(from, prefix)
		if seeks {
			rows, err = seek(ix.table, ix.name, from)
			check(err)
		}
		for next := rows.Next(); next != nil; next = rows.Next() {
			row := next.(*T)
			if seeks && !bytes.HasPrefix(ix.keyOf(row), prefix) || !yield(row) {
				return
			}
		}
	}
}

func (r *Reader) note(table string, changed <-chan struct{}) {
	if r.watched != nil {
		r.watched.Add(changed)
		r.tablesRead[table] = struct{}{}
	}
}

func (t *table[T]) put(tx *Txn, row *T) {
	check(tx.txn.Insert(t.table, row))
	tx.tablesWritten[t.table] = struct{}{}
}

// remove deletes a row that is stored.
func (t *table[T]) remove(tx *Txn, row *T) {
	check(tx.txn.Delete(t.table, row))
	tx.tablesWritten[t.table] = struct{}{}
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
