package scheduler

import (
	"cmp"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/place"
	"github.com/drover-sched/drover/scheduler/reconcile"
)

// draft is a plan in the making.
type draft struct {
	Pass
	plan   *model.Plan
	placer *place.Placer
	full   map[*model.TaskGroup]bool // groups for which a search of every node has failed
}

func newDraft(p Pass, job *model.Job, placer *place.Placer, wanted reconcile.Result) *draft {
	eval := *p.Eval
	eval.SnapshotIndex, eval.ModifyTime = p.State.Index(), p.Now.UnixNano()
	eval.DeploymentID = cmp.Or(wanted.DeploymentID, eval.DeploymentID)
	eval.FailedTGAllocs, eval.QueuedAllocations = nil, map[string]int{}
	eval.PlanAnnotations = &model.PlanAnnotations{DesiredTGUpdates: wanted.Updates}
	plan := &model.Plan{
		Eval: &eval, Change: wanted.Change, FollowUps: wanted.FollowUps,
		Deployment: wanted.Deployment, DeploymentUpdates: wanted.DeploymentUpdates,
	}
	if job != nil {
		plan.JobModifyIndex, plan.AllAtOnce = job.JobModifyIndex, job.AllAtOnce
		for _, group := range job.TaskGroups {
			eval.QueuedAllocations[group.Name] = 0
		}
	}
	return &draft{Pass: p, plan: plan, placer: placer, full: map[*model.TaskGroup]bool{}}
}

// place finds a node for a placement, or records that there is none.
func (d *draft) place(p *reconcile.Placement) {
	req := RequestFor(p)
	if d.full[p.Group] {
		// Only the node of an allocation that gives way can have more room than before.
		if req.Replaces == nil || req.Replaces.Terminal() {
			d.fail(p, nil)
			return
		}
		req.Only = req.Replaces.NodeID
	}
	switch choice := d.placer.Place(req); {
	case choice.Node != nil:
		d.add(p, choice)
	case p.NodeID != "" && choice.Metric.NodesExhausted == 0:
		// For a system job, a node that does not qualify is no failure.
	case d.full[p.Group]:
		d.fail(p, nil)
	default:
		d.full[p.Group] = p.NodeID == "" && place.Interchangeable(p.Group)
		d.fail(p, choice.Metric)
	}
}

// RequestFor returns what a placement asks of the placer.
func RequestFor(p *reconcile.Placement) place.Request {
	req := place.Request{Job: p.Job, Group: p.Group, Index: p.Index, Only: p.NodeID}
	if p.Previous != nil {
		req.Follows = p.Previous.NodeID
	}
	if p.IfPlaced != nil {
		req.Replaces = p.Previous
	}
	if disk := p.Group.EphemeralDisk; p.Previous != nil && disk != nil && (disk.Sticky || disk.Migrate) {
		req.Prefer = p.Previous.NodeID
	}
	if p.Tracker != nil {
		for _, event := range p.Tracker.Events {
			req.Penalty = append(req.Penalty, event.PrevNodeID)
		}
	}
	return req
}

// add puts a placement that found room in the plan.
func (d *draft) add(p *reconcile.Placement, choice place.Choice) {
	a := &model.Allocation{
		ID: d.NewID(), Namespace: p.Job.Namespace, EvalID: d.Eval.ID,
		Name: model.AllocName(p.Job.ID, p.Group.Name, p.Index), JobID: p.Job.ID, Job: p.Job, TaskGroup: p.Group.Name,
		NodeID: choice.Node.ID, NodeName: choice.Node.Name, AllocatedResources: choice.Resources, Metrics: choice.Metric,
		DesiredStatus: model.DesiredRun, ClientStatus: model.ClientPending,
		DeploymentID: p.DeploymentID, RescheduleTracker: p.Tracker,
		CreateTime: d.Now.UnixNano(), ModifyTime: d.Now.UnixNano(),
	}
	if p.Canary {
		a.DeploymentStatus = &model.AllocDeploymentStatus{Canary: true}
	}
	if p.Previous != nil {
		a.PreviousAllocation = p.Previous.ID
	}
	if p.IfPlaced != nil {
		p.IfPlaced.ReplacedBy = a.ID
		d.plan.Change = append(d.plan.Change, p.IfPlaced)
	}
	notes := d.plan.Eval.PlanAnnotations
	for _, victim := range choice.Victims {
		a.PreemptedAllocations = append(a.PreemptedAllocations, victim.ID)
		notes.PreemptedAllocs = append(notes.PreemptedAllocs, victim.Stub())
		notes.DesiredTGUpdates[a.TaskGroup].Preemptions++
	}
	d.plan.Place = append(d.plan.Place, a)
}

// fail records a placement that found no room. The metric is nil if it tells nothing new.
func (d *draft) fail(p *reconcile.Placement, metric *model.AllocMetric) {
	if p.IfNot != nil {
		d.plan.Change = append(d.plan.Change, p.IfNot)
	}
	eval, name := d.plan.Eval, p.Group.Name
	eval.QueuedAllocations[name]++
	switch first := eval.FailedTGAllocs[name]; {
	case first == nil:
		d.recordFailure(name, metric)
	case p.NodeID != "":
		place.Coalesce(first, metric)
	default:
		place.Coalesce(first, nil)
	}
}

// settle sets the evaluation's status, and leaves one blocked if something is still to be placed.
func (d *draft) settle() {
	eval := d.plan.Eval
	short := len(eval.FailedTGAllocs) > 0
	if short && eval.Status == model.EvalBlocked {
		return
	}
	eval.Status, eval.StatusDescription = model.EvalComplete, ""
	if short {
		blocked := model.NewEvaluation(d.NewID(), d.placer.Job, model.TriggerQueuedAllocs, d.Now)
		blocked.Status, blocked.StatusDescription = model.EvalBlocked, "created to place remaining allocations"
		blocked.Priority, blocked.PreviousEval = eval.Priority, eval.ID
		blocked.FailedTGAllocs, blocked.SnapshotIndex = eval.FailedTGAllocs, eval.SnapshotIndex
		eval.BlockedEval, d.plan.Blocked = blocked.ID, blocked
	}
}

// explain tells why no node qualifies for a system job's groups. That queues and blocks nothing.
func (d *draft) explain(groups []*model.TaskGroup) {
	for _, group := range groups {
		if metric := d.placer.Exclusions(group); metric.NodesFiltered > 0 {
			d.recordFailure(group.Name, metric)
		}
	}
}

func (d *draft) recordFailure(group string, metric *model.AllocMetric) {
	eval := d.plan.Eval
	if eval.FailedTGAllocs == nil {
		eval.FailedTGAllocs = map[string]*model.AllocMetric{}
	}
	eval.FailedTGAllocs[group] = metric
}
