package state

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/snapshot"
)

// Save writes the state in the form that snapshot.Header describes. Its length is the same each time.
func (r *Reader) Save(w io.Writer) error {
	buffered := bufio.NewWriter(w)
	out := &snapshotWriter{Encoder: msgpack.NewEncoder(buffered), jobs: map[*model.Job]int{}, specs: map[specID]int{}}
	if err := out.Encode(snapshot.Header{Product: snapshot.Product, Format: Format}); err != nil {
		return err
	}
	for _, t := range tables {
		if err := t.saveRows(r, out); err != nil {
			return err
		}
	}
	return errors.Join(out.Encode(""), buffered.Flush())
}

func (t *table[T]) saveRows(r *Reader, out *snapshotWriter) error {
	save := t.save
	if save == nil {
		save = func(out *snapshotWriter, row *T) error { return out.Encode(row) }
	}
	if err := out.Encode(t.table); err != nil {
		return err
	}
	for row := range t.scan(r, keyOf()) {
		if err := errors.Join(out.Encode(true), save(out, row)); err != nil {
			return fmt.Errorf("table %s: %w", t.table, err)
		}
	}
	return out.Encode(false)
}

// Restore replaces the state with what Save or MarkRestored wrote. If that cannot be read whole, nothing changes.
func (s *Store) Restore(r io.Reader) error {
	loaded, err := loadStore(r, (*Txn).loadRestoreMark)
	if err != nil {
		return fmt.Errorf("cannot read the snapshot: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.current.Swap(loaded.current.Load()).replaced)
	return nil
}

// LoadSnapshot loads what Save wrote into a scratch store.
// If that succeeds, so does a Restore of it, marked or not.
func LoadSnapshot(r io.Reader) (*Reader, error) {
	loaded, err := loadStore(r, func(_ *Txn, rest io.Reader) error {
		if n, _ := rest.Read(make([]byte, 1)); n > 0 {
			return errors.New("there is more after the last table")
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return loaded.Read(), nil
}

// loadStore reads the tables into a new store, and leaves what follows them to finish.
func loadStore(r io.Reader, finish func(tx *Txn, rest io.Reader) error) (*Store, error) {
	in := bufio.NewReader(r)
	header, err := snapshot.ReadHeader(in)
	if err != nil {
		return nil, err
	}
	if header.Format > Format {
		return nil, newerFormat(header.Format)
	}
	loaded := &Store{}
	loaded.current.Store(newGeneration())
	_, err = transact(loaded.begin(0, entryHeader{}), func(tx *Txn) (any, error) {
		defer clear(tx.tablesWritten) // the snapshot brings its own watermark
		if err := tx.loadTables(&snapshotReader{Decoder: msgpack.NewDecoder(in), siblings: map[jobGroup]*model.Allocation{}}); err != nil {
			return nil, err
		}
		return Done{}, finish(tx, in)
	})
	return loaded, err
}

func (tx *Txn) loadTables(in *snapshotReader) error {
	for {
		var name string
		if err := in.Decode(&name); err != nil || name == "" {
			return err
		}
		i := slices.IndexFunc(tables, func(t anyTable) bool { return t.name() == name })
		if i < 0 {
			return fmt.Errorf("unknown table %q", name)
		}
		if err := tables[i].loadRows(tx, in); err != nil {
			return fmt.Errorf("table %s: %w", name, err)
		}
	}
}

func (t *table[T]) loadRows(tx *Txn, in *snapshotReader) error {
	load := t.load
	if load == nil {
		load = func(_ *Txn, in *snapshotReader) (*T, error) {
			row := new(T)
			return row, in.Decode(row)
		}
	}
	for {
		var more bool
		if err := in.Decode(&more); err != nil || !more {
			return err
		}
		row, err := load(tx, in)
		if err != nil {
			return err
		}
		t.put(tx, row)
	}
}

// encodedBy gives a table its own form in snapshots.
func (t *table[T]) encodedBy(save func(*snapshotWriter, *T) error, load func(*Txn, *snapshotReader) (*T, error)) *table[T] {
	t.save, t.load = save, load
	return t
}

// jobRecord stands for a *model.Job, so that a version which many rows share is
// written once, and is shared again after a restore. Jobs count from 1, as they appear.
type jobRecord struct {
	Same   int        `codec:",omitempty"` // the very same job as an earlier one
	SpecOf int        `codec:",omitempty"` // an earlier job, but for the standing in Job
	Job    *model.Job `codec:",omitempty"`
}

// specID names a job version.
type specID struct {
	job            model.NamespacedID
	version, index uint64
}

// withStanding returns spec with those fields of from that change within a version.
func withStanding(spec model.Job, from *model.Job) *model.Job {
	spec.Status, spec.StatusDescription = from.Status, from.StatusDescription
	spec.Stable, spec.VersionTag, spec.ModifyIndex = from.Stable, from.VersionTag, from.ModifyIndex
	return &spec
}

type snapshotWriter struct {
	*msgpack.Encoder
	jobs  map[*model.Job]int
	specs map[specID]int
}

func saveJob(out *snapshotWriter, job *model.Job) error {
	if n, written := out.jobs[job]; written {
		return out.Encode(jobRecord{Same: n})
	}
	out.jobs[job] = len(out.jobs) + 1
	id := specID{job: job.Key(), version: job.Version, index: job.JobModifyIndex}
	if n, written := out.specs[id]; written {
		return out.Encode(jobRecord{SpecOf: n, Job: withStanding(model.Job{}, job)})
	}
	out.specs[id] = out.jobs[job]
	return out.Encode(jobRecord{Job: job})
}

type snapshotReader struct {
	*msgpack.Decoder
	jobs     []*model.Job
	siblings map[jobGroup]*model.Allocation // the last that was read
}

type jobGroup struct {
	job   *model.Job
	group string
}

func loadJob(_ *Txn, in *snapshotReader) (*model.Job, error) {
	var record jobRecord
	if err := in.Decode(&record); err != nil {
		return nil, err
	}
	switch {
	case max(record.Same, record.SpecOf) > len(in.jobs), record.Same <= 0 && record.Job == nil:
		return nil, errors.New("a row refers to a job that is missing")
	case record.Same > 0:
		return in.jobs[record.Same-1], nil
	case record.SpecOf > 0:
		record.Job = withStanding(*in.jobs[record.SpecOf-1], record.Job)
	}
	in.jobs = append(in.jobs, record.Job)
	return record.Job, nil
}
