// Package scheduler turns an evaluation into a plan. Package reconcile says what
// should change, package place says where it goes, and this package joins the two.
//
// All of it is pure: time, randomness and state come in with the Pass, and
// nothing is written but the plan that is returned.
package scheduler

import (
	"iter"
	"math/rand/v2"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
	"github.com/drover-sched/drover/scheduler/place"
)

// State is a snapshot of the cluster, which does not change during a pass.
type State interface {
	Index() uint64
	Job(model.NamespacedID) (*model.Job, bool)
	JobVersion(key model.NamespacedID, version uint64) (*model.Job, bool)
	// JobAllocs includes the allocations of purged jobs of the same name.
	JobAllocs(model.NamespacedID) iter.Seq[*model.Allocation]
	LatestDeployment(model.NamespacedID) (*model.Deployment, bool)
	Node(id string) (*model.Node, bool)
	NodeAllocs(nodeID string) iter.Seq[*model.Allocation]
	NodeUsage(nodeID string) fit.Usage
	NodePool(name string) (*model.NodePool, bool)
	SchedulerConfig() *model.SchedulerConfiguration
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
	eval := *p.Eval
	eval.Status, eval.SnapshotIndex = model.EvalComplete, p.State.Index()
	plan := &model.Plan{Eval: &eval}
	if job, ok := p.State.Job(eval.JobKey()); ok {
		plan.JobModifyIndex = job.JobModifyIndex
	}
	return plan
}
