package state_test

import (
	"slices"
	"testing"
	"time"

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

func TestStoppingAnAllocationThatIsBoundToItsNode(t *testing.T) {
	for kind, afterEvaluation := range map[model.JobType]int{model.JobTypeSystem: 1, model.JobTypeSysBatch: 0} {
		w, job := statetest.New(t), modeltest.Job(kind)
		w.AddNode()
		statetest.Do(w, state.StopAlloc{ID: w.Run(job)[0].ID})
		w.Schedule()
		must.SliceEmpty(t, slices.Collect(w.Read().LiveJobAllocs(job.Key())))
		must.Len(t, afterEvaluation, w.Run(job))
	}
}

func TestFinishedSysbatchWorkOutlastsAStopAndCollection(t *testing.T) {
	w, job := statetest.New(t), modeltest.SysBatchJob()
	w.AddNode()
	w.AddNode()
	w.AddNode()
	allocs := w.Run(job)
	w.Report(model.ClientComplete, allocs[0])
	w.Report(model.ClientFailed, allocs[1])
	statetest.Do(w, state.DeregisterJob{Job: job.Key()})
	w.Schedule()
	must.Len(t, 2, w.Run(job))

	statetest.Do(w, state.CollectJobs{Jobs: w.Read().JobKeys(), Cutoffs: state.Cutoffs{BatchEval: w.Now}, MaxRows: 100})
	must.Len(t, 2, w.Run(job))
}

func TestAnUnknownAllocationNamesItsFollowUpUntilItIsBack(t *testing.T) {
	w := statetest.New(t)
	node := w.AddNode()
	alloc := w.Run(edited(modeltest.ServiceJob(), func(j *model.Job) {
		j.TaskGroups[0].Disconnect = &model.DisconnectStrategy{LostAfter: time.Hour, Replace: new(false)}
	}))[0]
	followUp := func() *model.Evaluation {
		w.Schedule()
		stored, _ := w.Read().Alloc(alloc.ID)
		eval, ok := w.Read().Eval(stored.FollowupEvalID)
		must.True(t, ok)
		return eval
	}
	w.Report(model.ClientRunning, alloc)
	statetest.Do(w, state.ExpireNodes{NodeIDs: []string{node.ID}})
	must.Eq(t, model.TriggerDisconnectTimeout, followUp().TriggeredBy)

	statetest.Do(w, state.ReviveNode{NodeID: node.ID})
	w.Report(model.ClientFailed, alloc)
	must.Eq(t, model.TriggerAllocReschedule, followUp().TriggeredBy)
}

func TestARequestForSysbatchWorkWaitsForItsNode(t *testing.T) {
	w, job := statetest.New(t), modeltest.SysBatchJob()
	node := w.AddNode()
	w.Report(model.ClientFailed, w.Run(job)...)
	statetest.Do(w, state.SetEligibility{NodeID: node.ID, Eligibility: model.Ineligible})
	statetest.Do(w, state.EvaluateJob{Job: job.Key(), ForceReschedule: true})
	w.Schedule()
	statetest.Do(w, state.SetEligibility{NodeID: node.ID, Eligibility: model.Eligible})
	w.Schedule()
	must.Len(t, 1, slices.Collect(w.Read().LiveJobAllocs(job.Key())))
}
