// Package drain decides the next step of a node's drain. It keeps nothing between
// steps: all that a drain has done is in the marks on its allocations.
package drain

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// State is what a drain looks at.
type State interface {
	Job(model.NamespacedID) (*model.Job, bool)
	LiveJobAllocs(model.NamespacedID) iter.Seq[*model.Allocation]
	NodeAllocs(nodeID string) iter.Seq[*model.Allocation]
}

// Step is what a drain does now.
type Step struct {
	// Leave is the allocations to mark. None has ended, so a drain never starts failed work again.
	Leave    []*model.Allocation
	Complete bool
	Overdue  bool // the deadline is what completes it
}

// Idle reports whether the drain has to wait.
func (s Step) Idle() bool { return len(s.Leave) == 0 && !s.Complete }

// Next returns the step of a node that is draining. Apply it before asking about
// another node, since a group's pace holds across all nodes.
func Next(state State, node *model.Node, now time.Time) Step {
	var staying []*model.Allocation
	occupied := false // by work that system jobs have to outlast
	for alloc := range state.NodeAllocs(node.ID) {
		system := alloc.Job.Type == model.JobTypeSystem
		occupied = occupied || !system && !alloc.ClientStatus.Terminal()
		if !alloc.Terminal() && !alloc.DesiredTransition.ShouldMigrate() && (!system || !node.DrainStrategy.IgnoreSystemJobs) {
			staying = append(staying, alloc)
		}
	}
	if late := overdue(node.DrainStrategy, now); late || !occupied {
		return Step{Leave: staying, Complete: true, Overdue: late}
	}
	return Step{Leave: paced(state, staying)}
}

func overdue(d *model.DrainStrategy, now time.Time) bool {
	return d.Deadline < 0 || d.Deadline > 0 && !now.Before(d.ForceDeadline)
}

// paced picks the service allocations that their groups can spare, those that are not healthy first.
func paced(state State, staying []*model.Allocation) (leave []*model.Allocation) {
	rank := func(a *model.Allocation) int {
		if a.DeploymentStatus.IsHealthy() {
			return 1
		}
		return 0
	}
	slices.SortFunc(staying, func(a, b *model.Allocation) int {
		return cmp.Or(rank(a)-rank(b), a.Index()-b.Index(), cmp.Compare(a.ID, b.ID))
	})

	type groupKey struct {
		job  model.NamespacedID
		name string
	}
	room := map[groupKey]int{}
	for _, alloc := range staying {
		if alloc.Job.Type != model.JobTypeService {
			continue
		}
		group := groupKey{alloc.JobKey(), alloc.TaskGroup}
		if _, known := room[group]; !known {
			room[group] = spare(state, group.job, group.name)
		}
		if room[group] > 0 {
			room[group]--
			leave = append(leave, alloc)
		}
	}
	return leave
}

// spare returns how many more of a group's allocations may be on the move.
// It is 0 for a group that is gone, whose allocations the scheduler is stopping anyway.
func spare(state State, id model.NamespacedID, name string) int {
	job, ok := state.Job(id)
	if !ok {
		return 0
	}
	group, ok := job.Group(name)
	if !ok {
		return 0
	}
	settled := 0
	for alloc := range state.LiveJobAllocs(id) {
		if alloc.TaskGroup == name && alloc.DeploymentStatus.HasVerdict() && !alloc.DesiredTransition.ShouldMigrate() {
			settled++
		}
	}
	atOnce := 1
	if group.Migrate != nil {
		atOnce = group.Migrate.MaxParallel
	}
	return settled - (group.Count - atOnce)
}
