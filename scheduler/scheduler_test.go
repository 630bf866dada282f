package scheduler

import (
	"fmt"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

// racked returns a stage with nodes in ten racks, after the actions.
func racked(nodes int, actions ...string) *stage {
	s := newStage(1)
	for i := range nodes {
		s.act(fmt.Sprintf("node n%d rack=r%d", i, i%10))
	}
	for _, action := range actions {
		s.act(action)
	}
	return s
}

func (s *stage) plan() *model.Plan { return s.schedule(s.jobID, model.TriggerJobRegister, s.fleet()) }

func (s *stage) byRack(plan *model.Plan) map[string]int {
	counts := map[string]int{}
	for _, a := range plan.Place {
		counts[s.nodes[a.NodeID].Meta["rack"]]++
	}
	return counts
}

func TestSpread(t *testing.T) {
	s := racked(50, "service count=40 spread")
	for _, count := range s.byRack(s.plan()) {
		must.Eq(t, 4, count)
	}
	s.jobs["app"].TaskGroups[0].Spreads[0].SpreadTarget = []*model.SpreadTarget{{Value: "r1", Percent: 50}, {Value: "r2", Percent: 25}}
	counts := s.byRack(s.plan())
	must.Between(t, 19, counts["r1"], 21)
	must.Between(t, 9, counts["r2"], 11)
}

func TestOnePlacementLooksAtFewNodes(t *testing.T) {
	s := racked(1024, "service")
	metric := s.plan().Place[0].Metrics
	must.Eq(t, 10, metric.NodesEvaluated)
	must.Less(t, 20, s.usageReads)
	must.Eq(t, map[string]int{"dc1": 1024}, metric.NodesAvailable)
	must.Positive(t, *metric.ScoreMetaData[0].Scores.Binpack)
	must.Zero(t, *metric.ScoreMetaData[0].Scores.AntiAffinity)
}

func TestResourcesGiven(t *testing.T) {
	s := racked(1, "service cores=2 dynamic")
	node, group := s.nodes["n0"], s.jobs["app"].TaskGroups[0]
	node.ReservedResources.Cpu.ReservedCpuCores = []uint16{0}
	network := node.NodeResources.NodeNetworks[0]
	network.Addresses = append(network.Addresses, model.NodeNetworkAddress{Alias: "public", Address: "192.0.2.1", ReservedPorts: "20000-31999"})
	group.Networks[0].DynamicPorts[0] = model.Port{Label: "http", HostNetwork: "public", To: -1}
	group.Tasks[0].Resources.MemoryMaxMB = 900

	given := s.plan().Place[0].AllocatedResources
	must.Eq(t, []model.AllocatedPortMapping{{Label: "http", Value: 32000, To: 32000, HostIP: "192.0.2.1"}}, given.Shared.Ports)
	must.Eq(t, model.AllocatedCpuResources{CpuShares: 2000, ReservedCores: []uint16{1, 2}}, given.Tasks[modeltest.TaskName].Cpu)
	must.Zero(t, given.Tasks[modeltest.TaskName].Memory.MemoryMaxMB)

	s.pools["default"] = &model.NodePool{SchedulerConfiguration: &model.NodePoolSchedulerConfiguration{MemoryOversubscriptionEnabled: new(true)}}
	must.Eq(t, 900, s.plan().Place[0].AllocatedResources.Tasks[modeltest.TaskName].Memory.MemoryMaxMB)
}

func TestBlockedEvaluation(t *testing.T) {
	s := racked(1, "service count=3 memory=5000")
	plan := s.plan()
	must.Eq(t, model.EvalComplete, plan.Eval.Status)
	must.Eq(t, plan.Blocked.ID, plan.Eval.BlockedEval)
	must.Eq(t, 1, plan.Eval.FailedTGAllocs[modeltest.GroupName].CoalescedFailures)
	must.Eq(t, 3, plan.Eval.PlanAnnotations.DesiredTGUpdates[modeltest.GroupName].Place)
	s.apply(plan)

	retry := func(node string, want model.EvalStatus, queued int) {
		s.act("node " + node)
		again := Schedule(Pass{State: s, Fleet: s.fleet(), Eval: plan.Blocked, Now: s.now, Rand: s.rand, NewID: s.newID})
		must.Nil(t, again.Blocked)
		must.Eq(t, want, again.Eval.Status)
		must.Eq(t, map[string]int{modeltest.GroupName: queued}, again.Eval.QueuedAllocations)
		s.apply(again)
	}
	retry("second", model.EvalBlocked, 1)
	retry("third", model.EvalComplete, 0)
}

// BenchmarkSchedule places jobs on 5,000 nodes.
func BenchmarkSchedule(b *testing.B) {
	for _, job := range []string{"service count=1", "service count=1000 dynamic", "service count=1000 dynamic spread", "system"} {
		b.Run(job, func(b *testing.B) {
			s := racked(5000, job)
			fleet := s.fleet()
			b.ReportAllocs()
			for b.Loop() {
				plan := s.schedule(s.jobID, model.TriggerJobRegister, fleet)
				must.MapEmpty(b, plan.Eval.FailedTGAllocs)
			}
		})
	}
}
