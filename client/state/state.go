// Package state stores what a client needs to carry on after a restart.
package state

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/internal/msgpack"
)

// format changes whenever an older Drover could misread the file.
const format = "1"

var (
	metaBucket   = []byte("meta")   // formatKey and sessionKey
	allocsBucket = []byte("allocs") // allocation ID to Record, without its job
	usesBucket   = []byte("uses")   // allocation ID to job key
	jobsBucket   = []byte("jobs")   // job key to one version of a job

	formatKey  = []byte("format")
	sessionKey = []byte("session")
)

// Store is a client's database. Its methods are safe for concurrent use, and
// writes that gather during one commit share the next.
type Store struct {
	db   *bbolt.DB
	turn chan struct{} // holds a token while someone commits

	mu     sync.Mutex // guards the rest
	next   *batch
	memory *session.Memory
}

type batch struct {
	changes []func(*bbolt.Tx) error
	done    chan struct{}
	err     error
}

// Open opens or creates the database in dir. Unless durable, it does not wait for the disk.
func Open(dir string, durable bool) (*Store, error) {
	path := filepath.Join(dir, "drover.db")
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second, NoSync: !durable, NoFreelistSync: true})
	if err != nil {
		return nil, fmt.Errorf("opening %s: %w", path, err)
	}
	var found string
	err = db.View(func(tx *bbolt.Tx) error {
		if meta := tx.Bucket(metaBucket); meta != nil {
			found = string(meta.Get(formatKey))
		}
		return nil
	})
	switch {
	case err != nil, found == format:
	case found == "":
		err = db.Update(create)
	default:
		err = fmt.Errorf("it has format %s, and this version of Drover reads format %s", found, format)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, err), db.Close())
	}
	return &Store{db: db, turn: make(chan struct{}, 1)}, nil
}

func create(tx *bbolt.Tx) error {
	for _, name := range [][]byte{metaBucket, allocsBucket, usesBucket, jobsBucket} {
		if _, err := tx.CreateBucket(name); err != nil {
			return err
		}
	}
	return tx.Bucket(metaBucket).Put(formatKey, []byte(format))
}

// Close writes what waits, and closes the database.
func (s *Store) Close() error { return errors.Join(s.Flush(), s.db.Close()) }

// SetMemory has the session's memory written with each commit from now on.
func (s *Store) SetMemory(memory session.Memory) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.memory = &memory
}

// Memory returns the session's memory as last committed.
func (s *Store) Memory() (session.Memory, error) { return readMeta[session.Memory](s, sessionKey) }

// Flush commits the session's memory.
func (s *Store) Flush() error { return s.commit(func(*bbolt.Tx) error { return nil }) }

// commit returns once change is on disk. Whoever gets the turn commits for all who wait.
func (s *Store) commit(change func(*bbolt.Tx) error) error {
	s.mu.Lock()
	if s.next == nil {
		s.next = &batch{done: make(chan struct{})}
	}
	b := s.next
	b.changes = append(b.changes, change)
	s.mu.Unlock()

	select {
	case <-b.done:
	case s.turn <- struct{}{}:
		s.writeNext()
		<-s.turn
	}
	return b.err
}

func (s *Store) writeNext() {
	s.mu.Lock()
	b, memory := s.next, s.memory
	s.next = nil
	s.mu.Unlock()
	if b == nil {
		return
	}
	defer close(b.done)
	b.err = s.db.Update(func(tx *bbolt.Tx) error {
		for _, change := range b.changes {
			if err := change(tx); err != nil {
				return err
			}
		}
		if memory == nil {
			return nil
		}
		return put(tx.Bucket(metaBucket), sessionKey, memory)
	})
}

func put[T any](bucket *bbolt.Bucket, key []byte, value *T) error {
	data, err := msgpack.Marshal(value)
	if err != nil {
		return err
	}
	return bucket.Put(key, data)
}

// decode copies first, as bbolt's bytes are valid only within their transaction.
func decode[T any](data []byte, into *T) error { return msgpack.Unmarshal(bytes.Clone(data), into) }
