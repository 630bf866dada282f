package state

import (
	"bytes"
	"crypto/sha256"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

// Record is one allocation of a client.
type Record struct {
	Alloc *model.Allocation
	State lifecycle.State
	// Final replaces State, and the job, once the directory is collected. It is
	// the last status, kept so that the allocation never runs again.
	Final *model.Allocation
}

// jobKey includes the submit time, as indexes repeat when the servers' history goes back.
func jobKey(job *model.Job) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d %d %d", job.Namespace, job.ID, job.Version, job.JobModifyIndex, job.SubmitTime))
	return sum[:]
}

// Put stores a record durably.
func (s *Store) Put(record Record) error {
	lean := *record.Alloc
	job, id := lean.Job, []byte(lean.ID)
	lean.Job, lean.Metrics, lean.TaskStates = nil, nil, nil
	record.Alloc = &lean
	return s.commit(func(tx *bbolt.Tx) error {
		if err := use(tx, id, job); err != nil {
			return err
		}
		return put(tx.Bucket(allocsBucket), id, &record)
	})
}

// Delete forgets an allocation durably.
func (s *Store) Delete(allocID string) error {
	return s.commit(func(tx *bbolt.Tx) error {
		if err := release(tx, []byte(allocID)); err != nil {
			return err
		}
		return tx.Bucket(allocsBucket).Delete([]byte(allocID))
	})
}

// use makes job, which may be nil, the allocation's. Each version is stored once.
func use(tx *bbolt.Tx, id []byte, job *model.Job) error {
	if job == nil {
		return release(tx, id)
	}
	uses, jobs, key := tx.Bucket(usesBucket), tx.Bucket(jobsBucket), jobKey(job)
	if bytes.Equal(uses.Get(id), key) {
		return nil
	}
	if err := release(tx, id); err != nil {
		return err
	}
	if err := uses.Put(id, key); err != nil || jobs.Get(key) != nil {
		return err
	}
	return put(jobs, key, job)
}

// release deletes the allocation's job, unless another uses it.
func release(tx *bbolt.Tx, id []byte) error {
	uses := tx.Bucket(usesBucket)
	key := bytes.Clone(uses.Get(id))
	if key == nil {
		return nil
	}
	if err := uses.Delete(id); err != nil {
		return err
	}
	cursor := uses.Cursor()
	for other, used := cursor.First(); other != nil; other, used = cursor.Next() {
		if bytes.Equal(used, key) {
			return nil
		}
	}
	return tx.Bucket(jobsBucket).Delete(key)
}

// Records returns all allocations. Those of one job version share it.
func (s *Store) Records() (records []Record, err error) {
	jobs := map[string]*model.Job{}
	err = s.db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(allocsBucket).ForEach(func(id, data []byte) error {
			var record Record
			if err := decode(data, &record); err != nil {
				return fmt.Errorf("reading allocation %s: %w", id, err)
			}
			key := tx.Bucket(usesBucket).Get(id)
			if key != nil && jobs[string(key)] == nil {
				jobs[string(key)] = new(model.Job)
				if err := decode(tx.Bucket(jobsBucket).Get(key), jobs[string(key)]); err != nil {
					return fmt.Errorf("reading the job of allocation %s: %w", id, err)
				}
			}
			record.Alloc.Job = jobs[string(key)]
			records = append(records, record)
			return nil
		})
	})
	return records, err
}
