package evalqueue

import (
	"fmt"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func follow(t *testing.T, w *statetest.World) *Queue {
	q := New(w.Store)
	t.Cleanup(q.Close)
	return q
}

func register(w *statetest.World, id string, priority int) string {
	job := modeltest.BatchJob()
	job.ID, job.Priority = id, priority
	return statetest.Do(w, state.RegisterJob{Job: job}).EvalID
}

// expect takes the next turn, which must be for that evaluation, or none if id is empty.
func expect(t *testing.T, q *Queue, id string) Turn {
	t.Helper()
	turn, _ := q.take()
	must.Eq(t, id, turn.EvalID)
	return turn
}

func TestPriorityThenAgeAndOneTurnPerJob(t *testing.T) {
	w := statetest.New(t)
	stored := register(w, "a", 50)
	q := follow(t, w)
	sameJob, later, urgent := register(w, "a", 50), register(w, "b", 50), register(w, "c", 90)

	expect(t, q, urgent)
	first := expect(t, q, stored)
	expect(t, q, later)
	expect(t, q, "")
	q.End(first, nil)
	third := register(w, "a", 99)
	second := expect(t, q, sameJob)
	expect(t, q, "")
	q.End(second, nil)
	expect(t, q, third)
}

func TestBlockedEvaluationWaitsForRoom(t *testing.T) {
	w := statetest.New(t)
	q := follow(t, w)
	turn := expect(t, q, register(w, "a", 50))
	plan := w.Plan(turn.EvalID)
	plan.Blocked.SnapshotIndex = w.Read().Index()
	statetest.Do(w, state.NewApplyPlan(plan))
	q.End(turn, nil)
	expect(t, q, "")

	w.AddNode()
	turn = expect(t, q, plan.Blocked.ID)

	// Room that appears during the pass must not be missed.
	plan.Blocked.SnapshotIndex = w.Read().Index()
	w.AddNode()
	q.End(turn, plan.Blocked)
	expect(t, q, plan.Blocked.ID)
}

func TestBlockedEvaluationsGetRoomOldestFirst(t *testing.T) {
	w := statetest.New(t)
	var blocked []string
	for i := range 20 {
		job := modeltest.BatchJob()
		job.ID, job.TaskGroups[0].Count = fmt.Sprint("job", i), 1+i
		plan := w.Plan(statetest.Do(w, state.RegisterJob{Job: job}).EvalID)
		statetest.Do(w, state.NewApplyPlan(plan))
		blocked = append(blocked, plan.Blocked.ID)
	}
	q := follow(t, w)
	for _, id := range blocked {
		q.End(expect(t, q, id), w.Plan(id).Eval)
	}
	w.AddNode()
	for _, id := range blocked {
		expect(t, q, id)
	}
}

// drain gives every turn its pass, and counts them.
func drain(w *statetest.World, q *Queue) (passes int) {
	for turn, ok := q.take(); ok; turn, ok = q.take() {
		var unfinished *model.Evaluation
		if eval, _ := w.Read().Eval(turn.EvalID); !eval.Terminal() {
			plan := w.Plan(eval.ID)
			statetest.Do(w, state.NewApplyPlan(plan))
			if passes++; !plan.Eval.Terminal() {
				unfinished = plan.Eval
			}
		}
		q.End(turn, unfinished)
	}
	return passes
}

// registerFilling adds a job with allocations of which each needs a node to itself.
func registerFilling(w *statetest.World, id string, count int) model.NamespacedID {
	job := modeltest.BatchJob()
	job.ID, job.TaskGroups[0].Count = id, count
	job.TaskGroups[0].Tasks[0].Resources.MemoryMB = int(modeltest.Node().NodeResources.Memory.MemoryMB * 2 / 3)
	statetest.Do(w, state.RegisterJob{Job: job})
	return job.Key()
}

func TestRoomForOneCostsFewPassesHoweverManyWait(t *testing.T) {
	w := statetest.New(t)
	q := follow(t, w)
	var jobs []model.NamespacedID
	for i := range 50 {
		jobs = append(jobs, registerFilling(w, fmt.Sprint("job", i), 1))
	}
	must.Eq(t, 50, q.Backlog())
	drain(w, q)
	must.Eq(t, 0, q.Backlog())

	w.AddNode()
	for _, job := range jobs {
		must.LessEq(t, 2, drain(w, q))
		allocs := slices.Collect(w.Read().JobAllocs(job))
		must.Len(t, 1, allocs, must.Sprint(job))
		w.Report(model.ClientComplete, allocs...)
	}
	must.SliceEmpty(t, q.Census().Blocked)
}

func TestNothingStaysBlockedThatHasRoom(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := statetest.New(t)
		q := New(w.Store)
		defer q.Close()
		q.Staff(rapid.IntRange(1, 3).Draw(t, "planners"), nil)
		var jobs []model.NamespacedID
		t.Repeat(map[string]func(*rapid.T){
			"job": func(t *rapid.T) {
				jobs = append(jobs, registerFilling(w, fmt.Sprint("job", len(jobs)), rapid.IntRange(1, 2).Draw(t, "count")))
			},
			"node": func(*rapid.T) { w.AddNode() },
			"stop": func(t *rapid.T) {
				if len(jobs) > 0 {
					statetest.Do(w, state.DeregisterJob{Job: rapid.SampledFrom(jobs).Draw(t, "job")})
				}
			},
			"finish": func(t *rapid.T) {
				if len(jobs) > 0 {
					w.Report(model.ClientComplete, slices.Collect(w.Read().JobAllocs(rapid.SampledFrom(jobs).Draw(t, "job")))...)
				}
			},
			"drain": func(t *rapid.T) {
				drain(w, q)
				for eval := range w.Read().Evals() {
					if !eval.Terminal() {
						must.SliceEmpty(t, w.Plan(eval.ID).Place)
						must.SliceContains(t, q.Census().Blocked, eval.ID)
					}
				}
			},
		})
	})
}

func TestDelayedEvaluationComesAtItsTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := statetest.New(t)
		id := register(w, "a", 50)
		retry := modeltest.Eval(modeltest.BatchJob())
		retry.WaitUntil, retry.Status = time.Now().Add(time.Hour), model.EvalPending
		statetest.Do(w, state.GiveUpEval{EvalID: id, Retry: retry})

		turn, err := follow(t, w).Next(t.Context())
		must.NoError(t, err)
		must.Eq(t, retry.ID, turn.EvalID)
		must.Eq(t, 0, time.Until(retry.WaitUntil))
	})
}
