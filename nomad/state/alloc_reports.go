package state

import (
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// ReportAllocs takes a client's word for what its allocations are doing, and
// evaluates the jobs that must act on it. Unknown allocations and overtaken reports are skipped.
type ReportAllocs struct {
	NodeID  string
	Reports []*model.Allocation
}

func (c ReportAllocs) apply(tx *Txn) (Done, error) {
	node, ok := tx.Node(c.NodeID)
	if !ok {
		return Done{}, op.ErrNodeNotFound
	}
	if node.Status == model.NodeDown || node.Status == model.NodeDisconnected {
		return Done{}, fmt.Errorf("node %s is not allowed to update allocs while in status %s", node.ID, node.Status)
	}

	evaluated := map[model.NamespacedID]bool{}
	for _, report := range c.Reports {
		old, ok := tx.Alloc(report.ID)
		if !ok {
			continue
		}
		if old.NodeID != node.ID {
			return Done{}, op.ErrPermissionDenied
		}
		if overtaken(report, old) {
			continue
		}
		alloc := tx.withReport(old, report)
		tx.writeAlloc(old, alloc)

		job, ok := tx.Job(alloc.JobKey())
		if trigger, due := reportTrigger(job, old, alloc); ok && due && !evaluated[job.Key()] {
			evaluated[job.Key()] = true
			tx.evaluateJob(job, trigger, 0)
		}
	}
	tx.noteReport(node)
	return Done{}, nil
}

// Needed returns the command without the reports that only repeat what is stored, as all do after
// a node has reconnected, and whether there is anything left for it to do or to refuse.
func (c ReportAllocs) Needed(r *Reader) (ReportAllocs, bool) {
	if node, ok := r.Node(c.NodeID); !ok || node.Status != model.NodeReady {
		return c, true
	}
	c.Reports = slices.DeleteFunc(slices.Clone(c.Reports), func(report *model.Allocation) bool {
		stored, ok := r.Alloc(report.ID)
		return ok && stored.NodeID == c.NodeID && repeats(report, stored)
	})
	return c, len(c.Reports) > 0
}

func repeats(report, stored *model.Allocation) bool {
	return report.ClientStatus == stored.ClientStatus && stored.ClientStatus != model.ClientUnknown &&
		report.ClientDescription == stored.ClientDescription && !bringsVerdict(report, stored) &&
		deep.Equal(report.TaskStates, stored.TaskStates) && deep.Equal(report.NetworkStatus, stored.NetworkStatus)
}

// bringsVerdict ignores one that is no newer than the stored one: it was given for an earlier deployment, or is a repeat.
func bringsVerdict(report, stored *model.Allocation) bool {
	verdict, health := report.DeploymentStatus, stored.DeploymentStatus
	return verdict.HasVerdict() && (health == nil || health.Timestamp.IsZero() || verdict.Timestamp.After(health.Timestamp))
}

// overtaken reports whether a later report has been stored, as when this one was held up on a
// connection that its client has left. The client would not repeat the later one. It goes by
// the order of the events and not by their times, since a client's clock may be set back.
func overtaken(report, stored *model.Allocation) bool {
	for name, task := range report.TaskStates {
		known := stored.TaskStates[name]
		if known == nil || len(known.Events) == 0 || len(task.Events) == 0 {
			continue
		}
		last := task.Events[len(task.Events)-1]
		isLast := func(e *model.TaskEvent) bool { return e.Time == last.Time && e.Type == last.Type }
		if slices.ContainsFunc(known.Events, isLast) && !isLast(known.Events[len(known.Events)-1]) {
			return true
		}
	}
	return false
}

func (tx *Txn) withReport(old, report *model.Allocation) *model.Allocation {
	alloc := *old
	alloc.ClientStatus, alloc.ClientDescription = report.ClientStatus, report.ClientDescription
	alloc.TaskStates, alloc.NetworkStatus = report.TaskStates, report.NetworkStatus
	if old.ClientStatus == model.ClientUnknown { // it is back, and a failure needs a follow-up of its own
		alloc.FollowupEvalID = ""
	}

	if verdict := report.DeploymentStatus; bringsVerdict(report, old) {
		alloc.DeploymentStatus = &model.AllocDeploymentStatus{
			Healthy: verdict.Healthy, Timestamp: verdict.Timestamp, Canary: old.DeploymentStatus.IsCanary(), ModifyIndex: tx.index,
		}
	}
	return &alloc
}

// reportTrigger says whether a report gives the scheduler something to do. The job may be nil.
func reportTrigger(job *model.Job, old, alloc *model.Allocation) (model.Trigger, bool) {
	if job == nil || job.Stop || alloc.ServerTerminal() || alloc.ClientStatus == old.ClientStatus {
		return "", false
	}
	group, ok := job.Group(alloc.TaskGroup)
	switch {
	case old.ClientStatus == model.ClientUnknown:
		return model.TriggerReconnect, true
	case alloc.ClientStatus == model.ClientFailed:
		return model.TriggerAllocFailure, ok && !job.Type.PerNode() && group.ReschedulePolicy.Enabled()
	case alloc.ClientStatus == model.ClientComplete: // work that should not end has, as by stop_on_client_after
		return model.TriggerAllocFailure, !job.Type.RunsToCompletion()
	}
	return "", false
}
