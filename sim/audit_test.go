package sim

import (
	"iter"
	"slices"
	"sync"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/promise"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/state"
)

// auditor checks the server's state after every transaction.
type auditor struct {
	w *world

	mu       sync.Mutex // guards the rest
	before   *state.Reader
	held     map[string]bool // by name, the allocations that have failed since a user last asked for their job
	restored uint64
}

func allocsOf(r *state.Reader) []*model.Allocation {
	return slices.Collect(r.ListAllocs(&op.QueryOptions{Envelope: op.Envelope{Namespace: op.AllNamespaces}}).Rows)
}

func keyOf(jobID string) model.NamespacedID {
	return model.NamespacedID{Namespace: model.DefaultNamespace, ID: jobID}
}

func isHeld(a *model.Allocation) bool {
	return a != nil && a.JobID == heldJob && a.ClientStatus == model.ClientFailed && a.DesiredStatus == model.DesiredRun && a.NextAllocation == ""
}

// adopt starts from a state whose past is not known.
func (a *auditor) adopt(now *state.Reader) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.before, a.held, a.restored = now, map[string]bool{}, now.RestoreIndex()
	for alloc := range now.JobAllocs(keyOf(heldJob)) {
		a.noteHeld(now, alloc)
	}
}

func (a *auditor) noteHeld(now *state.Reader, alloc *model.Allocation) {
	job, ok := now.Job(alloc.JobKey())
	if ok && !job.Stop && job.CreateIndex == alloc.Job.CreateIndex && isHeld(alloc) && !alloc.DesiredTransition.ShouldForceReschedule() {
		a.held[alloc.Name] = true
	}
}

// arriving sees each request just before the server does.
func (a *auditor) arriving(req op.Request) {
	asks := false
	switch req := req.(type) {
	case *op.JobRegisterRequest:
		asks = req.Job.ID == heldJob
	case *op.JobDeregisterRequest:
		asks = req.JobID == heldJob
	case *op.JobEvaluateRequest:
		asks = req.JobID == heldJob && req.EvalOptions.ForceReschedule
	}
	if asks {
		a.mu.Lock()
		defer a.mu.Unlock()
		clear(a.held)
	}
}

func (a *auditor) follow(changes *state.Changes) {
	after := changes.After
	if after.RestoreIndex() != a.restored {
		a.adopt(after)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, c := range changes.Nodes {
		if c.New == nil || c.Old == nil || c.Old.Status != c.New.Status {
			a.w.tell("server: %s is %s, stored %v", c.Latest().Name, c.Latest().Status, c.New != nil)
		}
	}
	for _, c := range changes.Allocs {
		a.followAlloc(after, c.Old, c.New)
	}
	if len(changes.Allocs)+len(changes.Jobs)+len(changes.Evals) > 0 {
		a.checkSummaries(a.before, after)
	}
	a.before = after
}

func (a *auditor) followAlloc(after *state.Reader, old, alloc *model.Allocation) {
	if alloc == nil {
		a.w.tell("server: %s %s is collected", old.Name, uuid.Short(old.ID))
		return
	}
	if old == nil || old.DesiredStatus != alloc.DesiredStatus || old.ClientStatus != alloc.ClientStatus {
		a.w.tell("server: %s %s on %s is %s/%s", alloc.Name, uuid.Short(alloc.ID), alloc.NodeName, alloc.DesiredStatus, alloc.ClientStatus)
		a.checkRoom(after, alloc.NodeID)
	}
	if old == nil && a.held[alloc.Name] {
		a.w.breach(promise.StaysHeld, "%s was placed again, as %s", alloc.Name, alloc.ID)
	}
	if !isHeld(old) {
		a.noteHeld(after, alloc)
	}
	if alloc.JobID == proxyJob && alloc.ClientStatus == model.ClientFailed {
		events := alloc.TaskStates["main"].Events
		a.w.breach(promise.TemplateSafe, "%s failed: %s", alloc.ID, events[len(events)-1].DisplayMessage)
	}
}

// checkRoom adds up what the jobs ask for, and shares no arithmetic with the scheduler.
func (a *auditor) checkRoom(r *state.Reader, nodeID string) {
	memory, ports := 0, map[int]bool{}
	for alloc := range r.NodeAllocs(nodeID) {
		if alloc.Terminal() {
			continue
		}
		memory += alloc.Job.TaskGroups[0].Tasks[0].Resources.MemoryMB
		for _, port := range alloc.AllocatedResources.Shared.Ports {
			if ports[port.Value] {
				a.w.breach(promise.Fits, "%s has port %d twice", alloc.NodeName, port.Value)
			}
			ports[port.Value] = true
		}
		if memory > modeltest.NodeMemoryMB {
			a.w.breach(promise.Fits, "%s has given out %d MB", alloc.NodeName, memory)
		}
	}
}

// checkSummaries recounts. What a summary counts beyond the stored rows may grow only by the rows that were just deleted.
func (a *auditor) checkSummaries(before, after *state.Reader) {
	for job := range after.Jobs() {
		summary, _ := after.JobSummary(job.Key())
		var group model.TaskGroupSummary
		var children model.JobChildrenSummary
		if old, ok := before.Job(job.Key()); ok && old.CreateIndex == job.CreateIndex {
			group, children = retired(before, after, job)
		}
		for alloc := range after.JobAllocs(job.Key()) {
			count(&group, job, alloc, 1)
		}
		for child := range childrenOf(after, job) {
			*map[model.JobStatus]*int64{model.JobPending: &children.Pending, model.JobRunning: &children.Running, model.JobDead: &children.Dead}[child.Status]++
		}
		got := summary.Summary["g"]
		if !job.Stop && got.Queued > 0 {
			group.Queued = got.Queued // only the scheduler knows, until checkRest
		}
		if got != group || *summary.Children != children {
			a.w.breach(promise.Recounts, "%s has %+v and %+v, not %+v and %+v", job.ID, got, *summary.Children, group, children)
		}
	}
}

// retired returns what a job's summary must count for rows that are gone.
func retired(before, after *state.Reader, job *model.Job) (model.TaskGroupSummary, model.JobChildrenSummary) {
	summary, _ := before.JobSummary(job.Key())
	group, dead := summary.Summary["g"], summary.Children.Dead
	for alloc := range before.JobAllocs(job.Key()) {
		if _, kept := after.Alloc(alloc.ID); kept {
			count(&group, job, alloc, -1)
		}
	}
	for child := range childrenOf(before, job) {
		if child.Status == model.JobDead {
			dead--
		}
		if _, kept := after.Job(child.Key()); !kept {
			dead++
		}
	}
	return model.TaskGroupSummary{Complete: group.Complete, Failed: group.Failed, Lost: group.Lost}, model.JobChildrenSummary{Dead: dead}
}

func count(s *model.TaskGroupSummary, job *model.Job, alloc *model.Allocation, n int) {
	if alloc.Job.CreateIndex == job.CreateIndex {
		*map[model.ClientStatus]*int{
			model.ClientPending: &s.Starting, model.ClientRunning: &s.Running, model.ClientUnknown: &s.Unknown,
			model.ClientComplete: &s.Complete, model.ClientFailed: &s.Failed, model.ClientLost: &s.Lost,
		}[alloc.ClientStatus] += n
	}
}

func childrenOf(r *state.Reader, parent *model.Job) iter.Seq[*model.Job] {
	return func(yield func(*model.Job) bool) {
		if parent.ID != batchJob {
			return
		}
		for job := range r.Jobs() {
			if jobspecs[job.ID] == "" && !yield(job) {
				return
			}
		}
	}
}

// checkNothingLost compares a restarted server with its past self, which had applied all that it acknowledged.
func (a *auditor) checkNothingLost(past, now *state.Reader) {
	if now.Index() < past.Index() {
		a.w.breach(promise.Durable, "the index fell from %d to %d", past.Index(), now.Index())
	}
	for job := range past.Jobs() {
		if kept, ok := now.Job(job.Key()); !ok || kept.ModifyIndex < job.ModifyIndex {
			a.w.breach(promise.Durable, "job %s went back from index %d", job.ID, job.ModifyIndex)
		}
	}
	for _, alloc := range allocsOf(past) {
		if kept, ok := now.Alloc(alloc.ID); !ok || kept.ModifyIndex < alloc.ModifyIndex {
			a.w.breach(promise.Durable, "allocation %s went back from index %d", alloc.ID, alloc.ModifyIndex)
		}
	}
}
