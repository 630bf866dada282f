package check

import (
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/reconcile"
)

// HeldAlloc is a failed allocation that Nomad leaves alone when its job is submitted again.
type HeldAlloc struct {
	ID, Name, Namespace, JobID, NodeName string
	FailedAt                             time.Time
	// Starts is whether Drover would replace it then. It is false where revive_on_resubmit is off.
	Starts bool
}

// held does to a copy of a job's allocations what a registration does, and asks the scheduler what follows.
// Being held is not enough: Nomad also leaves failed allocations wanted whose slot is gone, or has another occupant.
func (a *assessor) held(job *model.Job) (held []HeldAlloc) {
	allocs := slices.Clone(a.byJob[job.Key()])
	var marked []*model.Allocation
	for i, alloc := range allocs {
		if alloc.Held(job) {
			allocs[i] = new(*alloc)
			allocs[i].DesiredTransition.ForceReschedule = new(true)
			marked = append(marked, allocs[i])
		}
	}
	if len(marked) == 0 {
		return nil
	}
	starts, _ := job.Revives(a.serversRevive()) // a bad value has the job refused
	result := reconcile.Reconcile(reconcile.Input{
		Eval: &model.Evaluation{TriggeredBy: model.TriggerJobRegister}, Job: job, Allocs: allocs,
		Nodes: settledNodes{a.nodes, marked}, Now: a.Now, NewID: func() string { return "new" },
	})
	for _, p := range result.Place {
		if old := p.Previous; slices.Contains(marked, old) {
			held = append(held, HeldAlloc{old.ID, old.Name, old.Namespace, old.JobID, old.NodeName, old.FailedAt().UTC(), starts})
		}
	}
	return held
}

// serversRevive is false only if there are servers' configurations, and all say so: any of them may lead.
func (a *assessor) serversRevive() bool {
	return !slices.ContainsFunc(a.Agents, func(c AgentConfig) bool { return c.Server }) ||
		slices.ContainsFunc(a.Agents, func(c AgentConfig) bool { return c.Server && c.Revives })
}

// settledNodes are a reconcile.Nodes that go on meeting the constraints of what was placed on them.
type settledNodes struct {
	byID   map[string]*model.Node
	failed []*model.Allocation
}

// Node takes all nodes for ready if none could be read.
func (n settledNodes) Node(id string) (*model.Node, bool) {
	if len(n.byID) == 0 {
		return &model.Node{ID: id, Status: model.NodeReady, SchedulingEligibility: model.Eligible}, true
	}
	node, ok := n.byID[id]
	return node, ok
}

func (settledNodes) Release(*model.Allocation) {}

func (settledNodes) Keeps(*model.TaskGroup, *model.Allocation) bool { return true }

func (n settledNodes) Targets(group *model.TaskGroup) (ids []string) {
	for _, alloc := range n.failed {
		if node, ok := n.Node(alloc.NodeID); ok && node.Schedulable() && alloc.TaskGroup == group.Name && !slices.Contains(ids, node.ID) {
			ids = append(ids, node.ID)
		}
	}
	return ids
}
