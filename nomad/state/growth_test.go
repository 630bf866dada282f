package state_test

import (
	"fmt"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// roomyWorld has nodes enough for that many allocations, at a hundred each.
func roomyWorld(b *testing.B, allocs int) *statetest.World {
	w := statetest.New(b)
	for range allocs / 100 {
		node := modeltest.Node()
		node.ID, node.SecretID = w.NewID(), model.Credential(w.NewID())
		statetest.Do(w, state.RegisterNode{Node: node})
	}
	return w
}

func tinyService(id string, count int) *model.Job {
	return edited(modeltest.ServiceJob(), func(j *model.Job) {
		group := j.TaskGroups[0]
		j.ID, group.Count, group.Networks, group.EphemeralDisk.SizeMB = id, count, nil, 1
		group.Tasks[0].Resources.CPU, group.Tasks[0].Resources.MemoryMB = 1, 1
	})
}

// BenchmarkVerdict measures one report of health, which must not cost more in a larger deployment.
func BenchmarkVerdict(b *testing.B) {
	for _, size := range []int{1000, 10000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			w := roomyWorld(b, size)
			allocs := w.Run(tinyService("web", size))
			must.Len(b, size, allocs)
			for i := 0; b.Loop(); i++ {
				alloc := allocs[i%size]
				w.Now = w.Now.Add(1)
				statetest.Do(w, state.ReportAllocs{NodeID: alloc.NodeID, Reports: []*model.Allocation{{
					ID: alloc.ID, ClientStatus: model.ClientRunning, DeploymentStatus: &model.AllocDeploymentStatus{Healthy: new(true), Timestamp: w.Now},
				}}})
			}
		})
	}
}

// BenchmarkApplyPlan measures storing 2,000 placements, which must cost little more in a fuller cluster.
func BenchmarkApplyPlan(b *testing.B) {
	for _, stored := range []int{2000, 40000} {
		b.Run(fmt.Sprint(stored), func(b *testing.B) {
			w := roomyWorld(b, 20000)
			for i := range stored / 2000 {
				w.Run(tinyService(fmt.Sprint("stored", i), 2000))
			}
			for b.Loop() {
				b.StopTimer()
				plan := w.Plan(statetest.Do(w, state.RegisterJob{Job: tinyService(w.NewID(), 2000)}).EvalID)
				b.StartTimer()
				must.Eq(b, 2000, statetest.Do(w, state.NewApplyPlan(plan)).Placed)
			}
		})
	}
}

// BenchmarkCanaries measures a blue-green update, whose memory must grow no faster than its size.
func BenchmarkCanaries(b *testing.B) {
	for _, size := range []int{500, 5000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				b.StopTimer()
				w, job := roomyWorld(b, 2*size), tinyService("web", size)
				w.Run(job)
				b.StartTimer()
				must.Len(b, 2*size, w.Run(edited(job, func(j *model.Job) {
					j.Meta, j.TaskGroups[0].Update.Canary = map[string]string{"v": "2"}, size
				})))
			}
		})
	}
}
