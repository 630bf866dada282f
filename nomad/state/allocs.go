package state

import (
	"errors"
	"iter"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

var (
	allocTable = newTable("allocs", func(a *model.Allocation) key { return keyOf(a.ID) }, allocsByAge, allocsByJob, allocsByNode).
			encodedBy(saveAlloc, loadAlloc)

	allocsByAge  = newIndirectIndex(func(a *model.Allocation) key { return allocBirth(a).key() })
	allocsByNode = newIndex(func(a *model.Allocation) key { return keyOf(a.NodeID) })
	allocsByJob  = newIndex(func(a *model.Allocation) key {
		return jobKey(a.JobKey()).flag(a.Terminal()).flag(a.AwaitsReplacement()).number(a.Job.JobModifyIndex)
	})
)

func allocBirth(a *model.Allocation) birth {
	return birth{namespace: a.Namespace, id: a.ID, index: a.CreateIndex}
}

// Alloc finds an allocation by ID.
func (r *Reader) Alloc(id string) (*model.Allocation, bool) { return allocTable.get(r, keyOf(id)) }

// ListAllocs lists allocations by age.
func (r *Reader) ListAllocs(q *op.QueryOptions) Listing[model.Allocation] {
	return listByAge(r, allocTable, allocsByAge, q, allocBirth)
}

// JobAllocs yields a job's allocations, those of purged jobs of the same name included.
func (r *Reader) JobAllocs(id model.NamespacedID) iter.Seq[*model.Allocation] {
	return allocsByJob.scan(r, jobKey(id))
}

// LiveJobAllocs yields those that are not terminal.
func (r *Reader) LiveJobAllocs(id model.NamespacedID) iter.Seq[*model.Allocation] {
	return allocsByJob.scan(r, jobKey(id).flag(false))
}

// allocsOfOtherVersions yields a job's live allocations, or else those that await replacement, that do not run the
// version of that JobModifyIndex. They are at the two ends of its range, so the rest cost nothing.
func (r *Reader) allocsOfOtherVersions(id model.NamespacedID, jobModifyIndex uint64, failed bool) iter.Seq[*model.Allocation] {
	return func(yield func(*model.Allocation) bool) {
		for _, newer := range []bool{false, true} {
			for alloc := range allocsByJob.scanFrom(r, jobKey(id).flag(failed).flag(failed), nil, newer) {
				if runs := alloc.Job.JobModifyIndex; runs == jobModifyIndex || (runs > jobModifyIndex) != newer {
					break
				}
				if !yield(alloc) {
					return
				}
			}
		}
	}
}

// NodeAllocs yields the allocations on a node.
func (r *Reader) NodeAllocs(nodeID string) iter.Seq[*model.Allocation] {
	return allocsByNode.scan(r, keyOf(nodeID))
}

// EvalAllocs yields the allocations that an evaluation placed or last updated.
func (r *Reader) EvalAllocs(eval *model.Evaluation) iter.Seq[*model.Allocation] {
	return where(r.JobAllocs(eval.JobKey()), func(a *model.Allocation) bool { return a.EvalID == eval.ID })
}

// writeAlloc is the only writer of the allocation table. Either row may be nil.
func (tx *Txn) writeAlloc(old, alloc *model.Allocation) {
	change := Change[model.Allocation]{Old: old, New: alloc}
	if alloc != nil {
		alloc.ModifyIndex, alloc.ModifyTime = tx.index, tx.now.UnixNano()
		if old == nil {
			alloc.CreateIndex, alloc.CreateTime = tx.index, tx.now.UnixNano()
		}
	}
	allocTable.write(tx, change)
	tx.loadNode(change)
	tx.summariseAlloc(change)
	tx.countInDeployment(change)
	tx.dropAllocServices(change)
	tx.unsettle(change.Latest().JobKey())
	tx.changes.Allocs = append(tx.changes.Allocs, change)
}

// directAlloc has edit change a shallow copy of an allocation, and stores it so that its client fetches it again.
func (tx *Txn) directAlloc(old *model.Allocation, edit func(*model.Allocation)) {
	alloc := *old
	edit(&alloc)
	alloc.AllocModifyIndex = tx.index
	tx.writeAlloc(old, &alloc)
}

// markAlloc sets a desired transition.
func (tx *Txn) markAlloc(old *model.Allocation, mark func(*model.DesiredTransition)) {
	tx.directAlloc(old, func(a *model.Allocation) { mark(&a.DesiredTransition) })
}

func saveAlloc(out *snapshotWriter, alloc *model.Allocation) error {
	bare := *alloc
	bare.Job = nil
	return errors.Join(saveJob(out, alloc.Job), out.Encode(&bare))
}

func loadAlloc(tx *Txn, in *snapshotReader) (*model.Allocation, error) {
	job, err := loadJob(tx, in)
	if err != nil {
		return nil, err
	}
	alloc := &model.Allocation{}
	if err := in.Decode(alloc); err != nil {
		return nil, err
	}
	alloc.Job = job
	group := jobGroup{job, alloc.TaskGroup}
	shareAlloc(alloc, in.siblings[group])
	in.siblings[group] = alloc
	tx.restoreLoad(alloc)
	return alloc, nil
}
