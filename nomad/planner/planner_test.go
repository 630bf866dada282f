package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// slowLog takes a millisecond over each entry, so that passes overlap, and fails as many as it is told to.
type slowLog struct {
	state.Log
	failures atomic.Int32
}

func (l *slowLog) Append(ctx context.Context, entry []byte) (state.Outcome, error) {
	time.Sleep(time.Millisecond)
	if l.failures.Add(-1) >= 0 {
		return state.Outcome{}, errors.New("no space left on device")
	}
	return l.Log.Append(ctx, entry)
}

// plan runs a planner for that long, on synctest's clock.
func plan(t *testing.T, w *statetest.World, log state.Log, d time.Duration) {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	defer cancel()
	(&Planner{Store: w.Store, Log: log, Logger: hclog.NewNullLogger()}).Run(ctx, NewCrew(4))
}

func TestCompetingJobsTakeTurnsOnAFullNode(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := statetest.New(t)
		node := w.AddNode()
		for i := range 20 {
			job := modeltest.BatchJob()
			job.ID, job.TaskGroups[0].Tasks[0].Resources.MemoryMB = fmt.Sprint("job", i), int(node.NodeResources.Memory.MemoryMB/4)
			statetest.Do(w, state.RegisterJob{Job: job})
		}
		for round := 1; round <= 5; round++ {
			plan(t, w, &slowLog{Log: w}, time.Minute)
			all := slices.Collect(w.Read().NodeAllocs(node.ID))
			must.Len(t, 4*round, all)
			w.Report(model.ClientComplete, all...)
		}
		for job := range w.Read().Jobs() {
			must.Eq(t, model.JobDead, job.Status)
		}
	})
}

func TestAnEvaluationOutlivesFailedWrites(t *testing.T) {
	for failures := range int32(4) {
		synctest.Test(t, func(t *testing.T) {
			w, log := statetest.New(t), &slowLog{}
			log.Log = w
			log.failures.Store(failures)
			node := w.AddNode()
			statetest.Do(w, state.RegisterJob{Job: modeltest.BatchJob()})
			plan(t, w, log, 10*time.Second)
			must.Len(t, 1, slices.Collect(w.Read().NodeAllocs(node.ID)))
		})
	}
}

func TestABlockedEvaluationThatStaysBlockedWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := statetest.New(t)
		job := modeltest.ServiceJob()
		job.Datacenters = []string{"elsewhere"}
		statetest.Do(w, state.RegisterJob{Job: job})
		plan(t, w, w, time.Minute)
		w.AddNode()
		index := w.Read().Index()
		plan(t, w, w, time.Minute)
		must.Eq(t, index, w.Read().Index())
	})
}

// meddlingLog acts after each entry.
type meddlingLog struct {
	state.Log
	after func()
}

func (l meddlingLog) Append(ctx context.Context, entry []byte) (state.Outcome, error) {
	defer l.after()
	return l.Log.Append(ctx, entry)
}

func TestALargePlanIsStoredInPiecesAndEndsItsEvaluationLast(t *testing.T) {
	for _, refuseSome := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			w, job := statetest.New(t), modeltest.BatchJob()
			group := job.TaskGroups[0]
			group.Count, group.EphemeralDisk.SizeMB = 2*pieceSize+1, 1
			group.Tasks[0].Resources.CPU, group.Tasks[0].Resources.MemoryMB = 1, 1
			w.AddNode()
			w.AddNode()
			evalID := statetest.Do(w, state.RegisterJob{Job: job}).EvalID

			var stored []int
			plan(t, w, meddlingLog{w, func() {
				allocs := slices.Collect(w.Read().JobAllocs(job.Key()))
				eval, _ := w.Read().Eval(evalID)
				test.Eq(t, len(allocs) == group.Count, eval.Terminal())
				if stored = append(stored, len(allocs)); refuseSome && len(stored) == 1 {
					statetest.Do(w, state.SetEligibility{NodeID: allocs[0].NodeID, Eligibility: model.Ineligible})
					w.AddNode()
				}
			}}, time.Minute)

			if refuseSome {
				must.Less(t, 2*pieceSize, stored[1])
				must.Eq(t, group.Count, stored[len(stored)-1])
			} else {
				must.Eq(t, []int{pieceSize, 2 * pieceSize, group.Count}, stored)
			}
			names := map[string]bool{}
			for alloc := range w.Read().JobAllocs(job.Key()) {
				names[alloc.Name] = true
			}
			must.MapLen(t, group.Count, names)
		})
	}
}
