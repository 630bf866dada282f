package state_test

import (
	"context"
	"errors"
	"slices"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// Append applies an entry, and checks the rules that hold after every one.
func (c *cluster) Append(ctx context.Context, entry []byte) (state.Outcome, error) {
	before := c.Read()
	outcome, err := c.Unreplicated.Append(ctx, entry)
	if bug, isBug := errors.AsType[*op.BugError](outcome.Err); isBug {
		c.t.Fatal(bug.Cause, bug.Stack)
	}
	placed := c.allocs(func(a *model.Allocation) bool { return a.CreateIndex == outcome.Index })
	for _, a := range placed {
		c.t.Logf("placed %s after %.4s", describe(a), a.PreviousAllocation)
		c.checkRoom(a.NodeID)
	}
	for job := range c.Read().Jobs() {
		for a := range before.JobAllocs(job.Key()) {
			if a.Held(job) {
				c.checkHeld(job, a, placed)
			}
		}
	}
	return outcome, err
}

// checkRoom adds up a node apart from package fit: it is not over-committed, and no port is given twice.
func (c *cluster) checkRoom(nodeID string) {
	var memory int64
	var ports []int
	for _, a := range c.allocs(func(a *model.Allocation) bool { return a.NodeID == nodeID && !a.Terminal() }) {
		memory += a.AllocatedResources.Tasks[modeltest.TaskName].Memory.MemoryMB
		for _, port := range a.AllocatedResources.Shared.Ports {
			must.SliceNotContains(c.t, ports, port.Value)
			ports = append(ports, port.Value)
		}
	}
	must.LessEq(c.t, modeltest.NodeMemoryMB, memory)
}

// checkHeld: held work is not forgotten, and starts only for a user or for a version that changes it.
func (c *cluster) checkHeld(job *model.Job, held *model.Allocation, placed []*model.Allocation) {
	_, kept := c.Read().Alloc(held.ID)
	must.True(c.t, kept, must.Sprint("collected ", describe(held)))
	changed := held.Job.Version != job.Version && (job.Type == model.JobTypeBatch || model.NeedsReplacement(held.Job, job, held.TaskGroup))
	successors := 0
	for _, a := range placed {
		beside := a.DeploymentStatus.IsCanary() != held.DeploymentStatus.IsCanary() || job.Type.PerNode() && a.NodeID != held.NodeID
		if a.PreviousAllocation == held.ID || a.PreviousAllocation == "" && a.Name == held.Name && !beside {
			successors++
			must.True(c.t, c.asked[held.ID] || changed, must.Sprint("started unasked: ", describe(held)))
		}
	}
	must.LessEq(c.t, 1, successors)
}

// checkPace: a group's update goes on only while that leaves at most max_parallel of its allocations unproven.
func (c *cluster) checkPace(plan *model.Plan) {
	job, ok := c.Read().Job(plan.Eval.JobKey())
	if !ok || job.Type.RunsToCompletion() {
		return
	}
	for _, group := range job.TaskGroups {
		var takenDown, unproven int
		for _, a := range c.allocs(func(a *model.Allocation) bool { return a.JobID == job.ID && a.TaskGroup == group.Name && !a.Terminal() }) {
			i := slices.IndexFunc(plan.Change, func(change *model.AllocChange) bool { return change.ID == a.ID && change.DesiredStatus != "" })
			switch {
			case i >= 0 && plan.Change[i].ReplacedBy != "":
				takenDown++
			case i < 0 && a.DeploymentID == plan.Eval.DeploymentID && !a.DeploymentStatus.IsHealthy() && c.connected(a):
				unproven++
			}
		}
		if takenDown > 0 && group.Update.Rolling() {
			must.LessEq(c.t, group.Update.MaxParallel, takenDown+unproven)
		}
	}
}

func (c *cluster) connected(a *model.Allocation) bool {
	return c.reachable(a) && a.ClientStatus != model.ClientUnknown
}

// checkAtRest: with no evaluation due, another pass would change nothing, and each request has been met or is queued.
func (c *cluster) checkAtRest() {
	for job := range c.Read().Jobs() {
		eval := model.NewEvaluation("again", job, model.TriggerQueuedAllocs, c.Now)
		plan := c.PlanFor(eval)
		// These jobs are not evaluated for all that would let them reach a node, nor after a stop by hand.
		if job.Type.PerNode() {
			plan.Place = slices.DeleteFunc(plan.Place, func(a *model.Allocation) bool {
				previous, ok := c.Read().Alloc(a.PreviousAllocation)
				return !ok || previous.DesiredTransition.SkipsReplacement() || job.Type == model.JobTypeSysBatch && previous.ServerTerminal()
			})
		}
		for _, a := range plan.Place {
			c.t.Fatalf("another pass places %s after %.4s", describe(a), a.PreviousAllocation)
		}
		for _, change := range plan.Change {
			c.t.Fatalf("another pass changes %+v", change)
		}
		if len(plan.Eval.FailedTGAllocs) == 0 {
			c.checkNotStalled(job)
		}
		for _, group := range job.TaskGroups {
			waiting := c.allocs(func(a *model.Allocation) bool {
				return c.asked[a.ID] && a.JobID == job.ID && a.TaskGroup == group.Name && a.AwaitsReplacement()
			})
			if !job.Type.PerNode() { // whose node may take no allocations
				must.LessEq(c.t, plan.Eval.QueuedAllocations[group.Name], len(waiting))
			}
		}
	}
}

// checkNotStalled: a deployment that is still running waits for a verdict, a promotion or a replacement.
func (c *cluster) checkNotStalled(job *model.Job) {
	d, ok := c.Read().LatestDeployment(job.Key())
	if !ok || d.Status != model.DeploymentRunning {
		return
	}
	for _, group := range d.TaskGroups {
		if group.DesiredCanaries > 0 && !group.Promoted {
			return
		}
	}
	awaited := c.allocs(func(a *model.Allocation) bool {
		sound := a.DeploymentStatus.IsHealthy() && a.ClientStatus == model.ClientRunning
		return a.JobID == job.ID && !a.ServerTerminal() && !sound
	})
	if len(awaited) == 0 {
		c.t.Fatalf("the deployment of %s has stalled: %+v %+v", job.ID, d.TaskGroups[modeltest.GroupName], d.TaskGroups["second"])
	}
}
