package state_test

import (
	"maps"
	"slices"
	"strings"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/scheduler/fit"
)

// audit recounts summaries and statuses from their definitions. It shares
// nothing with the store's way: it finds deletions by comparing whole states,
// and knows a child by its name.
type audit struct {
	books map[incarnation]*books

	// What the next entry is known to do.
	passed    *model.Evaluation
	resetting bool
}

type incarnation struct {
	id          string
	createIndex uint64
}

func incarnationOf(job *model.Job) incarnation { return incarnation{job.ID, job.CreateIndex} }

// books holds what cannot be recounted from rows.
type books struct {
	retired         []*model.Allocation
	retiredChildren int64
	queued          map[string]int
	groups          map[string]bool // every group that the job has had
}

func newAudit() *audit { return &audit{books: map[incarnation]*books{}} }

func (a *audit) booksOf(job *model.Job) *books {
	if a.books[incarnationOf(job)] == nil {
		a.books[incarnationOf(job)] = &books{groups: map[string]bool{}}
	}
	return a.books[incarnationOf(job)]
}

func allAllocs(r *state.Reader) []*model.Allocation {
	return slices.Collect(r.ListAllocs(&op.QueryOptions{Envelope: op.Envelope{Namespace: op.AllNamespaces}}).Rows)
}

func isChild(job, parent *model.Job) bool {
	name, ok := strings.CutPrefix(job.ID, parent.ID+"/")
	return ok && !strings.Contains(name, "/")
}

// follow takes note of one transaction.
func (a *audit) follow(before, after *state.Reader) {
	for _, alloc := range allAllocs(before) {
		if _, kept := after.Alloc(alloc.ID); !kept && alloc.ClientStatus.Terminal() {
			b := a.booksOf(alloc.Job)
			b.retired = append(b.retired, alloc)
		}
	}
	for job := range after.Jobs() {
		b := a.booksOf(job)
		for child := range before.Jobs() {
			if _, kept := after.Job(child.Key()); !kept && isChild(child, job) {
				b.retiredChildren++
			}
		}
		if a.passed != nil && a.passed.JobID == job.ID {
			b.queued = maps.Clone(a.passed.QueuedAllocations)
		}
		maps.DeleteFunc(b.queued, func(name string, _ int) bool {
			_, present := job.Group(name)
			return job.Stop || !present
		})
		for _, group := range job.TaskGroups {
			b.groups[group.Name] = true
		}
		if a.resetting {
			b.retired, b.retiredChildren = nil, 0
		}
	}
	a.passed, a.resetting = nil, false
}

func (a *audit) check(t must.T, r *state.Reader) {
	t.Helper()
	allocs, jobs := allAllocs(r), slices.Collect(r.Jobs())
	for _, job := range jobs {
		about := must.Sprint("job ", job.ID)
		must.EqOp(t, statusOf(job, allocs, slices.Collect(r.Evals())), job.Status, about)

		summary, ok := r.JobSummary(job.Key())
		must.True(t, ok, about)
		must.MapEqFunc(t, a.groupsOf(job, allocs), summary.Summary, func(x, y model.TaskGroupSummary) bool { return x == y }, about)
		must.EqOp(t, a.childrenOf(job, jobs), *summary.Children, about)
	}
	for node := range r.Nodes() {
		var usage fit.Usage
		for _, alloc := range allocs {
			if alloc.NodeID == node.ID && fit.Holds(alloc) {
				usage = usage.With(alloc)
			}
		}
		must.EqOp(t, usage.Size(), r.NodeUsage(node.ID).Size())
	}
}

func statusOf(job *model.Job, allocs []*model.Allocation, evals []*model.Evaluation) model.JobStatus {
	runsAlways := job.Type == model.JobTypeSystem || job.IsParent()
	switch {
	case runsAlways && job.Stop:
		return model.JobDead
	case runsAlways, slices.ContainsFunc(allocs, func(a *model.Allocation) bool { return a.JobID == job.ID && !a.Terminal() }):
		return model.JobRunning
	case slices.ContainsFunc(evals, func(e *model.Evaluation) bool { return e.JobID == job.ID && !e.Terminal() }):
		return model.JobPending
	}
	return model.JobDead
}

func (a *audit) groupsOf(job *model.Job, stored []*model.Allocation) map[string]model.TaskGroupSummary {
	b, groups := a.booksOf(job), map[string]model.TaskGroupSummary{}
	for name := range b.groups {
		n := map[model.ClientStatus]int{}
		for _, alloc := range slices.Concat(stored, b.retired) {
			if incarnationOf(alloc.Job) == incarnationOf(job) && alloc.TaskGroup == name {
				n[alloc.ClientStatus]++
			}
		}
		groups[name] = model.TaskGroupSummary{
			Queued: b.queued[name], Starting: n["pending"], Running: n["running"], Unknown: n["unknown"],
			Complete: n["complete"], Failed: n["failed"], Lost: n["lost"],
		}
	}
	return groups
}

func (a *audit) childrenOf(parent *model.Job, jobs []*model.Job) model.JobChildrenSummary {
	n := map[model.JobStatus]int64{}
	for _, job := range jobs {
		if isChild(job, parent) {
			n[job.Status]++
		}
	}
	return model.JobChildrenSummary{Pending: n["pending"], Running: n["running"], Dead: n["dead"] + a.booksOf(parent).retiredChildren}
}
