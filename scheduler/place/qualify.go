package place

import (
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// Targets returns the IDs of the nodes that qualify for a system job's group, full or not.
func (p *Placer) Targets(group *model.TaskGroup) []string {
	filters := filtersOf(p.Job, group)
	trial := p.census.fork()
	limits, present := trial.limitsOf(p.Job, group), trial.tally(byNode, group.Name)
	var ids []string
	for _, h := range p.Fleet.scopeOf(p.Job).hosts {
		if firstFailed(filters, h.Node) >= 0 {
			continue
		}
		if len(limits) > 0 && present.countOn(h.Node) == 0 {
			if exceeded(limits, h.Node) != "" {
				continue
			}
			trial.add(h.Node, group.Name, 1)
		}
		ids = append(ids, h.ID)
	}
	return ids
}

// keeper judges which allocations of older versions may stay on their nodes.
type keeper struct {
	staying *census // of the allocations of the current version, and those kept so far
	filters map[*model.TaskGroup][]filter
}

// Keeps reports whether an allocation's node meets the constraints of the
// current version. One that is kept counts against distinct_* for those that follow.
func (p *Placer) Keeps(group *model.TaskGroup, a *model.Allocation) bool {
	filters, ok := p.keeper.filters[group]
	if !ok {
		filters = constraintFilters(slices.Concat(p.Job.Constraints, groupConstraints(group)))
		p.keeper.filters[group] = filters
	}
	node, ok := p.Node(a.NodeID)
	if !ok || !inScope(p.Job, node) || firstFailed(filters, node) >= 0 || exceeded(p.keeper.staying.limitsOf(p.Job, group), node) != "" {
		return false
	}
	p.keeper.staying.add(node, group.Name, 1)
	return true
}
