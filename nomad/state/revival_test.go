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

func TestWhatStartsHeldWork(t *testing.T) {
	type action func(w *statetest.World, job *model.Job, held *model.Allocation)
	resubmit := func(revive bool) action {
		return func(w *statetest.World, job *model.Job, _ *model.Allocation) {
			statetest.Do(w, state.RegisterJob{Job: job, Revive: revive})
		}
	}
	evaluate := func(force bool) action {
		return func(w *statetest.World, job *model.Job, _ *model.Allocation) {
			statetest.Do(w, state.EvaluateJob{Job: job.Key(), ForceReschedule: force})
		}
	}
	for name, tc := range map[string]struct {
		meta   string
		act    action
		starts int
	}{
		"force":                      {act: evaluate(true), starts: 1},
		"evaluate":                   {act: evaluate(false)},
		"resubmit":                   {act: resubmit(true), starts: 1},
		"resubmit, server opts out":  {act: resubmit(false)},
		"resubmit, job opts out":     {meta: "false", act: resubmit(true)},
		"resubmit, job opts back in": {meta: "true", act: resubmit(false), starts: 1},
		"alloc stop": {starts: 1, act: func(w *statetest.World, _ *model.Job, held *model.Allocation) {
			statetest.Do(w, state.StopAlloc{ID: held.ID})
		}},
		"node evaluation": {act: func(w *statetest.World, _ *model.Job, held *model.Allocation) {
			statetest.Do(w, state.EvaluateNode{NodeID: held.NodeID})
		}},
	} {
		for _, jobType := range []model.JobType{model.JobTypeService, model.JobTypeBatch, model.JobTypeSysBatch} {
			t.Run(name+"/"+string(jobType), func(t *testing.T) {
				w := statetest.New(t)
				w.AddNode()
				job := edited(modeltest.Job(jobType), func(j *model.Job) {
					j.TaskGroups[0].ReschedulePolicy = nil
					if tc.meta != "" {
						j.Meta = map[string]string{"revive_on_resubmit": tc.meta}
					}
				})
				held := w.Run(job)[0]
				w.Report(model.ClientFailed, held)
				for range 2 {
					tc.act(w, job, held)
					tc.act(w, job, held)
					w.Schedule()
				}
				must.Len(t, 1+tc.starts, slices.Collect(w.Read().JobAllocs(job.Key())))
				must.Len(t, tc.starts, slices.Collect(w.Read().LiveJobAllocs(job.Key())))
			})
		}
	}
}
