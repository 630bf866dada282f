package state_test

import (
	"slices"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// bigJob returns a batch job of which one allocation fits the node, and two do not.
func bigJob(id string, node *model.Node) *model.Job {
	return edited(modeltest.BatchJob(), func(j *model.Job) {
		j.ID, j.TaskGroups[0].Tasks[0].Resources.MemoryMB = id, int(node.NodeResources.Memory.MemoryMB*2/3)
	})
}

func planFor(w *statetest.World, job *model.Job) *model.Plan {
	return w.Plan(statetest.Do(w, state.RegisterJob{Job: job}).EvalID)
}

func TestPlansFromOneStateCannotOverCommitANode(t *testing.T) {
	w := statetest.New(t)
	node := w.AddNode()
	first, second := planFor(w, bigJob("a", node)), planFor(w, bigJob("b", node))
	must.Len(t, 1, second.Place)

	must.Eq(t, state.PlanApplied{Whole: true, Placed: 1}, statetest.Do(w, state.NewApplyPlan(first)))
	must.Eq(t, state.PlanApplied{}, statetest.Do(w, state.NewApplyPlan(second)))
	must.Len(t, 1, slices.Collect(w.Read().NodeAllocs(node.ID)))
	eval, _ := w.Read().Eval(second.Eval.ID)
	must.Eq(t, model.EvalPending, eval.Status)
}

func TestStalePlanIsRefused(t *testing.T) {
	job := modeltest.BatchJob()
	for name, meanwhile := range map[string]func(*statetest.World, *model.Plan){
		"the job stopped": func(w *statetest.World, _ *model.Plan) { statetest.Do(w, state.DeregisterJob{Job: job.Key()}) },
		"the job was purged": func(w *statetest.World, _ *model.Plan) {
			statetest.Do(w, state.DeregisterJob{Job: job.Key(), Purge: true})
		},
		"the node went down": func(w *statetest.World, p *model.Plan) {
			statetest.Do(w, state.ExpireNodes{NodeIDs: []string{p.Place[0].NodeID}})
		},
		"another pass applied": func(w *statetest.World, p *model.Plan) { statetest.Do(w, state.NewApplyPlan(w.Plan(p.Eval.ID))) },
	} {
		t.Run(name, func(t *testing.T) {
			w := statetest.New(t)
			w.AddNode()
			plan := planFor(w, job)
			meanwhile(w, plan)
			must.Eq(t, state.PlanApplied{}, statetest.Do(w, state.NewApplyPlan(plan)))
			_, placed := w.Read().Alloc(plan.Place[0].ID)
			must.False(t, placed)
		})
	}
}

func TestNothingIsStoppedForARefusedReplacement(t *testing.T) {
	w := statetest.New(t)
	node := w.AddNode()
	job := bigJob("a", node)
	old := w.Run(job)[0]
	plan := planFor(w, edited(job, func(j *model.Job) { j.Meta = map[string]string{"v": "2"} }))
	must.Len(t, 1, plan.Place)

	statetest.Do(w, state.ExpireNodes{NodeIDs: []string{node.ID}})
	must.False(t, statetest.Do(w, state.NewApplyPlan(plan)).Whole)
	kept, _ := w.Read().Alloc(old.ID)
	must.Eq(t, model.DesiredRun, kept.DesiredStatus)
}

func TestAJobHasOneBlockedEvaluation(t *testing.T) {
	w, job := statetest.New(t), modeltest.BatchJob()
	blocked := func() (n int) {
		for eval := range w.Read().JobEvals(job.Key()) {
			if eval.Status == model.EvalBlocked {
				n++
			}
		}
		return n
	}
	for range 3 {
		statetest.Do(w, state.NewApplyPlan(planFor(w, job)))
		must.Eq(t, 1, blocked())
	}
	statetest.Do(w, state.NewApplyPlan(w.Plan(statetest.Do(w, state.DeregisterJob{Job: job.Key()}).EvalID)))
	must.Eq(t, 0, blocked())
}

func TestAPassThatRetriesNothingLeavesASystemJobsOtherEvaluations(t *testing.T) {
	w := statetest.New(t)
	node, job := w.AddNode(), modeltest.SystemJob()
	w.Report(model.ClientFailed, w.Run(job)...)
	statetest.Do(w, state.EvaluateNode{NodeID: node.ID})

	d, ok := w.Read().LatestDeployment(job.Key())
	must.True(t, ok)
	resumed := statetest.Do(w, state.PauseDeployment{ID: d.ID})
	statetest.Do(w, state.NewApplyPlan(w.Plan(resumed.EvalID)))
	w.Schedule()
	must.Len(t, 1, slices.Collect(w.Read().LiveJobAllocs(job.Key())))
}
