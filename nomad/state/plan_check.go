package state

import (
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// admit returns the part of a plan that fits the state. A node takes all its
// placements or none. Refusing one leaves its predecessor running, which may in
// turn leave no room on another node, so the check repeats until nothing more is refused.
func (r *Reader) admit(plan *model.Plan) *model.Plan {
	for {
		refused := r.refusedPlacements(plan)
		if len(refused) == 0 {
			return plan
		}
		plan = new(*plan)
		plan.Place = slices.DeleteFunc(slices.Clone(plan.Place), func(a *model.Allocation) bool { return refused[a.ID] })
		plan.Change = slices.DeleteFunc(slices.Clone(plan.Change), func(c *model.AllocChange) bool { return refused[c.ReplacedBy] })
	}
}

// refusedPlacements returns the IDs of the placements on nodes that cannot take theirs.
func (r *Reader) refusedPlacements(plan *model.Plan) map[string]bool {
	placed := map[string][]*model.Allocation{}
	for _, alloc := range plan.Place {
		placed[alloc.NodeID] = append(placed[alloc.NodeID], alloc)
	}
	leaving := r.leaving(plan)
	refused := map[string]bool{}
	for nodeID, allocs := range placed {
		if !r.nodeTakes(nodeID, allocs, leaving[nodeID]) {
			for _, alloc := range allocs {
				refused[alloc.ID] = true
			}
		}
	}
	return refused
}

// leaving returns, by node, the allocations whose room the plan frees for its own placements.
func (r *Reader) leaving(plan *model.Plan) map[string][]*model.Allocation {
	ids := map[string]bool{}
	for _, change := range plan.Change {
		if change.DesiredStatus != "" && change.DesiredStatus != model.DesiredRun {
			ids[change.ID] = true
		}
	}
	for _, alloc := range plan.Place {
		for _, id := range alloc.PreemptedAllocations {
			ids[id] = true
		}
	}
	byNode := map[string][]*model.Allocation{}
	for id := range ids {
		if alloc, ok := r.Alloc(id); ok && fit.Holds(alloc) {
			byNode[alloc.NodeID] = append(byNode[alloc.NodeID], alloc)
		}
	}
	return byNode
}

func (r *Reader) nodeTakes(nodeID string, placed, leaving []*model.Allocation) bool {
	node, ok := r.Node(nodeID)
	if !ok || !node.Schedulable() {
		return false
	}
	usage := r.NodeUsage(nodeID)
	lodging := fit.Lodging{State: r, Node: node, Leaving: make(map[string]bool, len(leaving))}
	for _, alloc := range leaving {
		usage, lodging.Leaving[alloc.ID] = usage.Without(alloc), true
	}
	for _, alloc := range placed {
		if fit.Check(node, usage, alloc) != nil {
			return false
		}
		usage = usage.With(alloc)
		if tenant := fit.TenantOf(alloc); len(tenant.Volumes) > 0 {
			if !lodging.Admits(tenant) {
				return false
			}
			lodging.Arriving = append(lodging.Arriving, tenant)
		}
	}
	return true
}
