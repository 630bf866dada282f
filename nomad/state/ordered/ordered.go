// Package ordered is an in-memory database of numbered indexes, each a
// copy-on-write B-tree from keys to rows. Readers see one commit for as long as
// they like, and can wait for a change to the ranges that they read.
package ordered

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/google/btree"
)

// degree trades the height of a tree against the size of the nodes that a write copies.
const degree = 5

// Index numbers a DB's indexes from 0.
type Index int

type entry struct {
	// lead is the start of the key. It settles most comparisons of IDs without a trip to their memory.
	lead uint64
	key  string
	row  any
}

func entryOf(key string, row any) entry {
	var lead [8]byte
	copy(lead[:], key)
	return entry{binary.BigEndian.Uint64(lead[:]), key, row}
}

func less(a, b entry) bool { return a.lead < b.lead || a.lead == b.lead && a.key < b.key }

type tree = btree.BTreeG[entry]

// place is a key in an index, or all the keys there that start with it.
type place struct {
	index Index
	key   string
}

// DB has one writer at a time, and any number of readers.
type DB struct {
	head atomic.Pointer[head]

	mu      sync.Mutex // guards waiting, and every commit's fields
	waiting ranges
}

type head struct {
	trees []*tree
	next  *commit // not yet made
}

// commit is a link in the chain by which a Watch learns what it has missed.
type commit struct {
	written []place
	next    *commit // nil until this one is made
}

// New returns a DB with that many indexes.
func New(indexes int) *DB {
	trees := make([]*tree, indexes)
	for i := range trees {
		trees[i] = btree.NewG(degree, less)
	}
	return with(trees)
}

func with(trees []*tree) *DB {
	db := &DB{}
	db.head.Store(&head{trees: trees, next: &commit{}})
	return db
}

// Fork returns a DB that starts as this one is now, and then goes its own way.
func (db *DB) Fork() *DB { return with(db.head.Load().trees) }

// View is the DB at one commit, with its own writes if it came from Begin.
type View struct {
	trees []*tree

	// These are nil but for a writer.
	db      *DB
	own     []bool // by index: nobody else sees the tree
	written []place
}

// Read returns the DB as it is now. The View is safe for concurrent use.
func (db *DB) Read() *View { return &View{trees: db.head.Load().trees} }

// Begin returns a View to write. One that is dropped without a Commit changes nothing.
func (db *DB) Begin() *View {
	trees := db.head.Load().trees
	return &View{trees: slices.Clone(trees), db: db, own: make([]bool, len(trees))}
}

// Get returns the row with that key, or nil.
func (v *View) Get(index Index, key string) any {
	found, _ := v.trees[index].Get(entryOf(key, nil))
	return found.row
}

// Getter returns a Get that does not see what is written meanwhile.
func (v *View) Getter(index Index) func(key string) any {
	t := v.frozen(index)
	return func(key string) any {
		found, _ := t.Get(entryOf(key, nil))
		return found.row
	}
}

// First returns the first row whose key has that prefix, or nil.
func (v *View) First(index Index, prefix string) (row any) {
	v.trees[index].AscendGreaterOrEqual(entryOf(prefix, nil), func(e entry) bool {
		if strings.HasPrefix(e.key, prefix) {
			row = e.row
		}
		return false
	})
	return row
}

// Ascend yields the rows whose keys have that prefix and are not below from.
// It does not see what is written meanwhile.
func (v *View) Ascend(index Index, prefix, from string) iter.Seq[any] {
	return func(yield func(any) bool) {
		v.frozen(index).AscendGreaterOrEqual(entryOf(max(prefix, from), nil), func(e entry) bool {
			return strings.HasPrefix(e.key, prefix) && yield(e.row)
		})
	}
}

// Descend is Ascend backwards, from the last key that starts with from, or else lies below it.
func (v *View) Descend(index Index, prefix, from string) iter.Seq[any] {
	return func(yield func(any) bool) {
		end := above(prefix)
		if own := above(from); end == "" || own != "" && own < end {
			end = own
		}
		visit := func(e entry) bool {
			return end != "" && e.key == end || strings.HasPrefix(e.key, prefix) && yield(e.row)
		}
		if t := v.frozen(index); end == "" {
			t.Descend(visit)
		} else {
			t.DescendLessOrEqual(entryOf(end, nil), visit)
		}
	}
}

// above returns the least key beyond all that have the prefix, or "" if there is none.
func above(prefix string) string {
	key := []byte(prefix)
	for i := len(key) - 1; i >= 0; i-- {
		if key[i]++; key[i] != 0 {
			return string(key[:i+1])
		}
	}
	return ""
}

// frozen returns a tree that no later write will touch.
func (v *View) frozen(index Index) *tree {
	if v.own != nil {
		v.own[index] = false
	}
	return v.trees[index]
}

// cloning is held because Clone writes to its tree, which forks share. Reads do not look at that part.
var cloning sync.Mutex

func (v *View) writable(at place) *tree {
	if !v.own[at.index] {
		cloning.Lock()
		defer cloning.Unlock()
		v.trees[at.index], v.own[at.index] = v.trees[at.index].Clone(), true
	}
	v.written = append(v.written, at)
	return v.trees[at.index]
}

// Put stores a row, and returns the one that it replaces, or nil.
func (v *View) Put(index Index, key string, row any) any {
	old, _ := v.writable(place{index, key}).ReplaceOrInsert(entryOf(key, row))
	return old.row
}

// Touch wakes those who wait for a key, as a Put of the same row would.
func (v *View) Touch(index Index, key string) { v.written = append(v.written, place{index, key}) }

// Delete removes a row, and returns it, or nil.
func (v *View) Delete(index Index, key string) any {
	old, _ := v.writable(place{index, key}).Delete(entryOf(key, nil))
	return old.row
}

// Commit shows the writes to later readers, and wakes those who wait for them. The View can then only be read.
func (v *View) Commit() {
	db := v.db
	db.mu.Lock()
	defer db.mu.Unlock()
	made := db.head.Load().next
	made.written, made.next = v.written, &commit{}
	db.head.Store(&head{trees: v.trees, next: made.next})
	db.waiting.wake(v.written)
	v.db, v.own, v.written = nil, nil, nil
}
