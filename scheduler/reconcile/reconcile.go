// Package reconcile compares a job with its allocations and says what should
// change: what to stop, update, replace and add. It does not choose nodes.
//
// One procedure serves all four job types. Each allocation is classified once
// (classify.go) and put in its slot, which is an index of the group, or a node
// for a system job (slot.go). Each slot keeps one occupant. Then the slots are
// brought up to date at the pace that the deployment allows (group.go).
package reconcile

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// Nodes answers what the reconciler must know of the cluster.
type Nodes interface {
	Node(id string) (*model.Node, bool)

	// Release says that an allocation stops in any case. Later answers leave it out.
	Release(*model.Allocation)

	// Keeps reports whether an allocation of an older version may stay on its
	// node under the current one. It is asked at most once for each allocation.
	Keeps(*model.TaskGroup, *model.Allocation) bool

	// Targets returns the IDs of the nodes that can take a system job's group.
	Targets(*model.TaskGroup) []string
}

// Input is all that a reconciliation looks at.
type Input struct {
	Eval       *model.Evaluation
	Job        *model.Job // nil if it has been purged
	Allocs     []*model.Allocation
	Deployment *model.Deployment // the job's latest, or nil
	Nodes      Nodes
	Now        time.Time
	NewID      func() string
}

// Result is what should change. Its fields are those of a model.Plan, but its
// placements have yet to find room.
type Result struct {
	Place             []*Placement
	Change            []*model.AllocChange
	Deployment        *model.Deployment
	DeploymentUpdates []*model.DeploymentStatusUpdate
	FollowUps         []*model.Evaluation

	// DeploymentID names the deployment whose outcome is the evaluation's, if there is one.
	DeploymentID string

	// Nowhere lists the groups of a system job that have no node to run on.
	Nowhere []*model.TaskGroup

	// Updates counts the changes by group.
	Updates map[string]*model.DesiredUpdates
}

// Placement is an allocation that should exist.
type Placement struct {
	Job          *model.Job // an older version while canaries await promotion
	Group        *model.TaskGroup
	Index        int
	NodeID       string // set for system jobs, which leave no choice
	DeploymentID string
	Canary       bool

	// Previous is the allocation that this one follows, or nil.
	Previous *model.Allocation

	// Tracker is set if Previous is being rescheduled.
	Tracker *model.RescheduleTracker

	// IfPlaced and IfNot are changes to Previous, of which the outcome picks one. Either may be nil.
	IfPlaced, IfNot *model.AllocChange
}

// reconciler is the state of one reconciliation.
type reconciler struct {
	Input
	out Result

	// current is the deployment of the job's version, unless that has succeeded.
	current *model.Deployment
	timers  []timer
}

// Reconcile returns what should change. It modifies nothing that it is given.
func Reconcile(in Input) Result {
	r := &reconciler{Input: in, out: Result{Updates: map[string]*model.DesiredUpdates{}}}
	r.findDeployment()

	byGroup := map[string][]*model.Allocation{}
	for _, a := range in.Allocs {
		byGroup[a.TaskGroup] = append(byGroup[a.TaskGroup], a)
	}
	if r.wanted() {
		for _, spec := range in.Job.TaskGroups {
			r.newGroup(spec.Name, spec).reconcile(byGroup[spec.Name])
			delete(byGroup, spec.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byGroup)) {
		r.newGroup(name, nil).seat(byGroup[name])
	}

	r.scheduleFollowUps()
	r.describeDeployment()
	// Updates go first, as they may free the room that the others need.
	slices.SortStableFunc(r.out.Place, func(a, b *Placement) int { return cmp.Compare(a.urgency(), b.urgency()) })
	return r.out
}

// wanted reports whether the job should have allocations at all.
func (r *reconciler) wanted() bool { return r.Job != nil && !r.Job.Stop && !r.Job.IsParent() }

func (p *Placement) urgency() int {
	if p.IfPlaced != nil && !p.Previous.Terminal() {
		return 0
	}
	return 1
}
