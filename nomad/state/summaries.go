package state

import (
	"maps"

	"github.com/drover-sched/drover/internal/model"
)

// summary is the row behind a job's summary. Each counter but Queued equals a
// count of stored rows, plus the tally here of those that were deleted. Queued
// is what the latest scheduling pass could not place.
//
// The row lives as long as one incarnation of the job. It is changed only by the
// writers of the job and allocation tables, from the rows that they replace.
type summary struct {
	model.JobSummary
	Retired         map[string]model.TaskGroupSummary
	RetiredChildren int64
}

var summaryTable = newTable("job_summaries", func(s *summary) key { return keyOf(s.Namespace, s.JobID) })

// JobSummary returns the summary of a job.
func (r *Reader) JobSummary(id model.NamespacedID) (*model.JobSummary, bool) {
	row, ok := summaryTable.get(r, jobKey(id))
	if !ok {
		return nil, false
	}
	return &row.JobSummary, true
}

// WatchSummaries makes a change to any summary end Wait. For a long list that
// is far cheaper than watching each.
func (r *Reader) WatchSummaries() {
	first(summaryTable.scan(r, keyOf()))
}

// editSummary has edit change a copy of a job's summary, if there is one, and stores that if it differs.
// Retired is not copied for it.
func (tx *Txn) editSummary(id model.NamespacedID, edit func(*summary)) {
	old, ok := summaryTable.get(&tx.Reader, jobKey(id))
	if !ok {
		return
	}
	if old == tx.ownSummary {
		edit(old)
		return
	}
	row := *old
	row.Summary, row.Children = cloned(old.Summary), new(*old.Children)
	edit(&row)
	shown := *row.Children != *old.Children || !maps.Equal(row.Summary, old.Summary)
	if shown {
		row.ModifyIndex, tx.ownSummary = tx.index, &row
	}
	if shown || row.RetiredChildren != old.RetiredChildren || !maps.Equal(row.Retired, old.Retired) {
		summaryTable.put(tx, &row)
	}
}

// cloned is maps.Clone that never returns nil.
func cloned[K comparable, V any](m map[K]V) map[K]V {
	clone := make(map[K]V, len(m))
	maps.Copy(clone, m)
	return clone
}

// summariseJob follows a write of the job table, in the job's own summary and in its parent's.
func (tx *Txn) summariseJob(c Change[model.Job]) {
	job := c.Latest()
	switch {
	case c.New == nil:
		if row, ok := summaryTable.get(&tx.Reader, jobKey(job.Key())); ok {
			summaryTable.remove(tx, row)
		}
	case c.Old == nil:
		summaryTable.put(tx, tx.newSummary(job))
	case c.Old.JobModifyIndex != job.JobModifyIndex:
		tx.editSummary(job.Key(), func(s *summary) {
			s.setQueued(job, func(group string) int { return s.Summary[group].Queued })
		})
	}

	if job.ParentID == "" {
		return
	}
	tx.editSummary(model.NamespacedID{Namespace: job.Namespace, ID: job.ParentID}, func(parent *summary) {
		if c.Old != nil {
			countChild(parent.Children, c.Old.Status, -1)
		}
		if c.New != nil {
			countChild(parent.Children, c.New.Status, 1)
		} else {
			parent.Children.Dead++
			parent.RetiredChildren++
		}
	})
}

// newSummary starts an incarnation of a job. Children of an earlier one may have outlived it.
func (tx *Txn) newSummary(job *model.Job) *summary {
	s := &summary{JobSummary: model.JobSummary{
		JobID: job.ID, Namespace: job.Namespace, CreateIndex: job.CreateIndex, ModifyIndex: tx.index,
		Summary: map[string]model.TaskGroupSummary{}, Children: &model.JobChildrenSummary{},
	}}
	s.setQueued(job, func(string) int { return 0 })
	for child := range tx.Children(job.Key()) {
		countChild(s.Children, child.Status, 1)
	}
	return s
}

// setQueued gives each of the job's groups an entry, and sets Queued in every
// entry. It is 0 for a stopped job, and for a group that was removed.
func (s *summary) setQueued(job *model.Job, queued func(group string) int) {
	wanted := map[string]int{}
	for _, group := range job.TaskGroups {
		if !job.Stop {
			wanted[group.Name] = queued(group.Name)
		}
		if _, listed := s.Summary[group.Name]; !listed {
			s.Summary[group.Name] = model.TaskGroupSummary{}
		}
	}
	for name, counts := range s.Summary {
		counts.Queued = wanted[name]
		s.Summary[name] = counts
	}
}

// summarisePass records what a scheduling pass over the job's current version left unplaced.
func (tx *Txn) summarisePass(job *model.Job, queued map[string]int) {
	tx.editSummary(job.Key(), func(s *summary) {
		s.setQueued(job, func(group string) int { return queued[group] })
	})
}

// summariseAlloc follows a write of the allocation table.
func (tx *Txn) summariseAlloc(c Change[model.Allocation]) {
	if c.Old != nil && c.New != nil && c.Old.ClientStatus == c.New.ClientStatus {
		return
	}
	alloc := c.Latest()
	tx.editSummary(alloc.JobKey(), func(s *summary) {
		switch {
		case alloc.Job.CreateIndex != s.CreateIndex: // it belongs to an earlier incarnation
		case c.New == nil && alloc.ClientStatus.Terminal():
			s.Retired = cloned(s.Retired)
			countAlloc(s.Retired, alloc, 1)
		default:
			countAlloc(s.Summary, c.Old, -1)
			countAlloc(s.Summary, c.New, 1)
		}
	})
}

// countAlloc adds n to the counter for an allocation, which may be nil.
func countAlloc(groups map[string]model.TaskGroupSummary, alloc *model.Allocation, n int) {
	if alloc == nil {
		return
	}
	counts := groups[alloc.TaskGroup]
	switch alloc.ClientStatus {
	case model.ClientPending:
		counts.Starting += n
	case model.ClientRunning:
		counts.Running += n
	case model.ClientUnknown:
		counts.Unknown += n
	case model.ClientComplete:
		counts.Complete += n
	case model.ClientFailed:
		counts.Failed += n
	case model.ClientLost:
		counts.Lost += n
	}
	groups[alloc.TaskGroup] = counts
}

func countChild(children *model.JobChildrenSummary, status model.JobStatus, n int64) {
	switch status {
	case model.JobPending:
		children.Pending += n
	case model.JobRunning:
		children.Running += n
	case model.JobDead:
		children.Dead += n
	}
}

// ResetTallies makes every summary forget the allocations and children that have been deleted.
type ResetTallies struct{}

func (ResetTallies) apply(tx *Txn) (Done, error) {
	for row := range summaryTable.scan(&tx.Reader, keyOf()) {
		tx.editSummary(model.NamespacedID{Namespace: row.Namespace, ID: row.JobID}, func(s *summary) {
			for name, retired := range s.Retired {
				counts := s.Summary[name]
				counts.Complete -= retired.Complete
				counts.Failed -= retired.Failed
				counts.Lost -= retired.Lost
				s.Summary[name] = counts
			}
			s.Children.Dead -= s.RetiredChildren
			s.Retired, s.RetiredChildren = nil, 0
		})
	}
	return Done{}, nil
}
