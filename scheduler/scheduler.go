// Package scheduler turns an evaluation into a plan. Package reconcile says what
// should change, package place says where it goes, and this package joins the two.
//
// All of it is pure: time, randomness and state come in with the Pass, and
// nothing is written but the plan that is returned.
package scheduler

import (
	"iter"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/place"
	"github.com/drover-sched/drover/scheduler/reconcile"
)

// State is a snapshot of the cluster, which does not change during a pass.
type State interface {
	place.Cluster
	Index() uint64
	Job(model.NamespacedID) (*model.Job, bool)
	// JobAllocs includes the allocations of purged jobs of the same name.
	JobAllocs(model.NamespacedID) iter.Seq[*model.Allocation]
	LatestDeployment(model.NamespacedID) (*model.Deployment, bool)
}

// Pass is all that one run of the scheduler may look at.
type Pass struct {
	State State
	Fleet *place.Fleet // of the nodes in State
	Eval  *model.Evaluation
	Now   time.Time
	Rand  *rand.Rand
	NewID func() string
}

// Schedule returns the plan that brings the evaluation's job in line with its spec.
func Schedule(p Pass) *model.Plan {
	key := p.Eval.JobKey()
	job, _ := p.State.Job(key)
	deployment, _ := p.State.LatestDeployment(key)
	allocs := slices.Collect(p.State.JobAllocs(key))

	placer := place.NewPlacer(place.Input{Cluster: p.State, Fleet: p.Fleet, Job: job, Allocs: allocs, Rand: p.Rand})
	wanted := reconcile.Reconcile(reconcile.Input{
		Eval: p.Eval, Job: job, Allocs: allocs, Deployment: deployment, Nodes: placer, Now: p.Now, NewID: p.NewID,
	})

	d := newDraft(p, job, placer, wanted)
	for _, placement := range wanted.Place {
		d.place(placement)
	}
	d.settle()
	d.explain(wanted.Nowhere)
	return d.plan
}
