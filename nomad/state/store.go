// Package state is the servers' replicated state, held in memory, with a file per table.
//
// Only commands change it. A command is one Raft entry and one transaction; its
// apply checks its own preconditions, and takes the time and new IDs from the
// entry, so that every server reaches the same state.
//
// Each table has one function that writes it, which sees the old and the new
// row and keeps everything that is derived from them right. Rows are immutable
// once stored, and readers share them.
package state

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/drover-sched/drover/nomad/state/ordered"
)

// Store holds the state. Readers never block, and see whole transactions.
type Store struct {
	current atomic.Pointer[generation]

	mu          sync.Mutex // serialises writes, and guards subscribers
	subscribers map[*subscriber]struct{}
}

// generation is the database between two restores.
type generation struct {
	db       *ordered.DB
	replaced chan struct{}
}

type subscriber struct{ notify func(*Changes) }

// New returns the state of a cluster that has had no writes.
func New() *Store {
	s := &Store{subscribers: map[*subscriber]struct{}{}}
	s.current.Store(newGeneration())
	tx := s.begin(builtInIndex, entryHeader{})
	tx.addBuiltInNodePools()
	tx.addDefaultNamespace()
	tx.commit()
	return s
}

// builtInIndex is the index of the rows that exist from the start.
const builtInIndex = 1

func newGeneration() *generation {
	return &generation{db: ordered.New(int(indexes)), replaced: make(chan struct{})}
}

// Read returns the state as it is now.
func (s *Store) Read() *Reader {
	return &Reader{view: s.current.Load().db.Read()}
}

// Watch is Read with a memory: Reader.Wait returns once something that was read has changed.
// Such a Reader is for one goroutine.
func (s *Store) Watch() *Reader {
	g := s.current.Load()
	view, watch := g.db.Watch()
	return &Reader{view: view, watch: watch, replaced: g.replaced, tablesRead: map[string]struct{}{}}
}

// Replaced is closed when a snapshot replaces the state.
func (s *Store) Replaced() <-chan struct{} { return s.current.Load().replaced }

// Subscribe calls start with the state as it is now, and then notify with each
// later transaction, until cancel is called. Both hold up all writes: they must
// not block, and must not commit. A restore is not notified: see Replaced.
func (s *Store) Subscribe(start func(*Reader), notify func(*Changes)) (cancel func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	start(s.Read())
	sub := &subscriber{notify: notify}
	s.subscribers[sub] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.subscribers, sub)
	}
}

// Reader is the state at one moment.
type Reader struct {
	view *ordered.View

	// These are nil unless the Reader came from Watch.
	watch      *ordered.Watch
	replaced   <-chan struct{}
	tablesRead map[string]struct{}
}

// Wait returns nil once something that was read has changed, or ctx's error. It waits only once.
func (r *Reader) Wait(ctx context.Context) error { return r.watch.Wait(ctx, r.replaced) }

// Unwatched returns the same state, for reads whose changes should not end Wait.
func (r *Reader) Unwatched() *Reader { return &Reader{view: r.view} }

// watermark is the one row that says how far the state has got.
type watermark struct {
	Index     uint64            // of the last entry that changed anything
	Tables    map[string]uint64 // the same for each table
	Restored  uint64            `codec:",omitempty"` // the index at which a snapshot was last restored
	Announced uint64            `codec:",omitempty"` // the index of a restore that is yet to come
}

var watermarkTable = newTable("watermark", func(*watermark) key { return onlyRow })

func (r *Reader) watermark() *watermark {
	if p, ok := watermarkTable.get(r.Unwatched(), onlyRow); ok {
		return p
	}
	return &watermark{}
}

// Index returns the index of the last entry that changed the state.
func (r *Reader) Index() uint64 { return r.watermark().Index }

// IndexOfReads returns the index of the last change to any table that this Reader, from Watch, has read.
func (r *Reader) IndexOfReads() uint64 {
	var index uint64
	written := r.watermark().Tables
	for name := range r.tablesRead {
		index = max(index, written[name])
	}
	return index
}

// advance records that the transaction wrote its tables.
func (tx *Txn) advance() {
	next := &watermark{Index: tx.index, Tables: map[string]uint64{}, Restored: tx.RestoreIndex(), Announced: tx.AnnouncedRestore()}
	maps.Copy(next.Tables, tx.watermark().Tables)
	for name := range tx.tablesWritten {
		next.Tables[name] = tx.index
	}
	watermarkTable.put(tx, next)
}
