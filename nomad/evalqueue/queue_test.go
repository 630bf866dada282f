package evalqueue

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shoenig/test/must"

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
		plan := w.Plan(register(w, fmt.Sprint("job", i), 50))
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
