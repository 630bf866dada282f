package scheduler

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/scheduler/fit"
)

// TestProperties plays random histories of two jobs on a few small nodes, and checks every plan.
// They are the same on every run; -rapid.seed and -rapid.checks explore others.
func TestProperties(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		must.NoError(t, seed.Set("1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		s := newStage(rapid.Uint64().Draw(t, "seed"))
		s.act("preempt")
		for i := range 4 {
			s.act(fmt.Sprintf("node n%d rack=r%d memory=1500 ports=4", i, i%2))
		}
		for _, id := range []string{"app", "other"} {
			s.jobID = id
			s.act(pick(t, "service", "service", "batch", "system", "sysbatch") + " " + drawSetting(t) + " " + drawSetting(t))
		}
		for range 60 {
			s.jobID = pick(t, "app", "other")
			action := drawAction(t, s)
			t.Log(s.jobID, action)
			checkStep(t, s, action)
		}
	})
}

func pick[T any](t *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(t, "") }

func drawSetting(t *rapid.T) string {
	return pick(t, "count=1", "count=3", "count=5", "command=a", "command=b", "memory=200", "memory=700", "cores=1",
		"static=20001", "dynamic", "task_port", "priority=20", "priority=80", "distinct_hosts", "rack=r0", "spread", "sticky",
		"attempts=0", "attempts=1 delay=30s", "max_parallel=1", "max_parallel=2", "max_parallel=2 canary=1",
		"lost_after=1m", "lost_after=1m replace=false", "stop_on_client_after=1m")
}

func drawAction(t *rapid.T, s *stage) string {
	running := s.mine(func(a *model.Allocation) bool {
		return a.ClientStatus == model.ClientRunning && s.nodes[a.NodeID].Status == model.NodeReady
	})
	d := s.deployments[s.jobID]
	switch kind := pick(t, "job", "node", "alloc", "alloc", "deployment", "other"); {
	case kind == "job":
		return pick(t, "run ", "set ") + drawSetting(t)
	case kind == "node":
		return pick(t, "down", "disconnected", "drain", "ready", "ready", "eligible") + " " + pick(t, s.nodeOrder...).ID
	case kind == "alloc" && len(running) > 0:
		return pick(t, "fail ", "healthy ", "healthy ", "complete ", "migrate ") + pick(t, running...).ID
	case kind == "deployment" && d != nil && d.Active():
		return pick(t, "promote", "deployment paused", "deployment running", "deployment failed")
	default:
		return pick(t, "eval", "wait 40s", "wait 2h", "force", "run", "set stop=true")
	}
}

func checkStep(t *rapid.T, s *stage, action string) {
	trigger := s.act(action)
	job := s.jobs[s.jobID]
	held := s.mine(func(a *model.Allocation) bool {
		sameWork := a.Job.Version == job.Version || job.Type != model.JobTypeBatch && !model.NeedsReplacement(a.Job, job, a.TaskGroup)
		return a.Held(job) && sameWork && !a.DesiredTransition.ShouldForceReschedule()
	})
	plan := s.schedule(s.jobID, trigger, s.fleet())
	checkPace(t, s, plan)
	s.apply(plan)
	t.Log(strings.Join(s.describeChanges(plan), "; "))

	checkRoom(t, s)
	checkHeld(t, s, plan, held)
	again := s.schedule(s.jobID, trigger, s.fleet())
	// What found no room may find it once the plan's other moves are done.
	if len(plan.Eval.FailedTGAllocs) == 0 || len(again.Place) == 0 {
		must.Eq(t, "", strings.Join(s.describeChanges(again), "; "), must.Sprint("a second pass changed something"))
	}
	s.obey()
}

// checkRoom adds up each node apart from package fit: no node is over-committed, and nothing is given twice.
func checkRoom(t *rapid.T, s *stage) {
	for _, node := range s.nodeOrder {
		var cpu, memory int64
		given := map[string]bool{}
		give := func(kind string, n int) {
			name := fmt.Sprint(kind, n)
			must.False(t, given[name], must.Sprintf("%s is given twice on %s", name, node.ID))
			given[name] = true
		}
		for _, a := range s.where(func(a *model.Allocation) bool { return a.NodeID == node.ID && !a.Terminal() }) {
			task := a.AllocatedResources.Tasks[modeltest.TaskName]
			cpu, memory = cpu+task.Cpu.CpuShares, memory+task.Memory.MemoryMB
			for _, core := range task.Cpu.ReservedCores {
				give("core", int(core))
			}
			for _, port := range a.AllocatedResources.Shared.Ports {
				give("port", port.Value)
			}
			for _, network := range task.Networks {
				give("port", network.DynamicPorts[0].Value)
			}
		}
		must.LessEq(t, fit.CapacityOf(node).CPU, cpu)
		must.LessEq(t, node.NodeResources.Memory.MemoryMB, memory)
	}
}

// checkPace: an update starts only while that leaves at most max_parallel of its allocations unproven.
func checkPace(t *rapid.T, s *stage, plan *model.Plan) {
	job := s.jobs[s.jobID]
	update := job.TaskGroups[0].Update
	if !update.Rolling() || job.Type.RunsToCompletion() {
		return
	}
	var takenDown, unproven int
	stopped := map[string]bool{}
	for _, change := range plan.Change {
		stopped[change.ID] = stopped[change.ID] || change.DesiredStatus != ""
		if change.ReplacedBy != "" && !s.alloc(change.ID).Terminal() {
			takenDown++
		}
	}
	for _, a := range s.mine(func(a *model.Allocation) bool { return a.DeploymentID == plan.Eval.DeploymentID }) {
		if !a.Terminal() && !stopped[a.ID] && !a.DeploymentStatus.IsHealthy() && s.nodes[a.NodeID].Status == model.NodeReady {
			unproven++
		}
	}
	if takenDown > 0 {
		must.LessEq(t, update.MaxParallel, takenDown+unproven)
	}
}

// checkHeld: held work stays down, and what a user asked for starts once, or is queued.
func checkHeld(t *rapid.T, s *stage, plan *model.Plan, held []*model.Allocation) {
	perNode := s.jobs[s.jobID].Type.PerNode()
	followed := map[string]bool{}
	for _, a := range plan.Place {
		must.False(t, followed[a.PreviousAllocation], must.Sprintf("%s is replaced twice", a.PreviousAllocation))
		followed[a.PreviousAllocation] = a.PreviousAllocation != ""
		must.False(t, slices.ContainsFunc(held, func(h *model.Allocation) bool {
			sameSlot := h.Name == a.Name && (!perNode || h.NodeID == a.NodeID) && h.DeploymentStatus.IsCanary() == a.DeploymentStatus.IsCanary()
			return h.ID == a.PreviousAllocation || sameSlot && !h.DeploymentStatus.IsCanary() && a.PreviousAllocation == ""
		}), must.Sprintf("%s starts held work", a.ID))
	}
	waiting := s.mine(func(a *model.Allocation) bool {
		return a.AwaitsReplacement() && a.DesiredTransition.ShouldForceReschedule()
	})
	if !perNode { // whose node may take no allocations
		must.LessEq(t, plan.Eval.QueuedAllocations[modeltest.GroupName], len(waiting))
	}
}
