package gc

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// left is what stays of a job.
type left struct {
	Job    bool
	Allocs int
}

func TestWhatASweepLeaves(t *testing.T) {
	const day = 24 * time.Hour
	stop := func(w *statetest.World, job *model.Job) {
		statetest.Do(w, state.DeregisterJob{Job: job.Key()})
		w.Schedule()
	}
	tagAndStop := func(w *statetest.World, job *model.Job) {
		statetest.Do(w, state.TagJobVersion{Job: job.Key(), Name: "keep"})
		stop(w, job)
	}
	scaleToZero := func(w *statetest.World, job *model.Job) {
		job.TaskGroups[0].Count = 0
		w.Run(job)
	}
	for name, tc := range map[string]struct {
		job    model.JobType
		act    func(*statetest.World, *model.Job)
		status model.ClientStatus
		after  time.Duration
		want   left
	}{
		"running service":                 {model.JobTypeService, nil, model.ClientRunning, 9 * day, left{true, 1}},
		"held allocation":                 {model.JobTypeService, nil, model.ClientFailed, 9 * day, left{true, 1}},
		"dead service, never stopped":     {model.JobTypeService, scaleToZero, model.ClientComplete, 9 * day, left{true, 0}},
		"stopped, but still running":      {model.JobTypeService, stop, model.ClientRunning, 9 * day, left{true, 1}},
		"stopped, within the hour":        {model.JobTypeService, stop, model.ClientComplete, time.Minute, left{true, 1}},
		"stopped, within four hours":      {model.JobTypeService, stop, model.ClientComplete, 2 * time.Hour, left{true, 0}},
		"stopped long ago":                {model.JobTypeService, stop, model.ClientComplete, 5 * time.Hour, left{}},
		"stopped, with a tagged version":  {model.JobTypeService, tagAndStop, model.ClientComplete, 9 * day, left{true, 0}},
		"finished batch, in four hours":   {model.JobTypeBatch, nil, model.ClientComplete, 2 * time.Hour, left{true, 1}},
		"finished batch, long ago":        {model.JobTypeBatch, nil, model.ClientComplete, 5 * time.Hour, left{}},
		"held batch goes with its job":    {model.JobTypeBatch, nil, model.ClientFailed, 5 * time.Hour, left{}},
		"failed allocation of system job": {model.JobTypeSystem, nil, model.ClientFailed, 2 * time.Hour, left{true, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			w, job := statetest.New(t), modeltest.Job(tc.job)
			job.TaskGroups[0].ReschedulePolicy = nil
			w.AddNode()
			allocs := w.Run(job)
			if tc.act != nil {
				tc.act(w, job)
			}
			w.Report(tc.status, allocs...)
			w.Schedule()

			must.NoError(t, Sweep(t.Context(), w.Store, w, DefaultConfig().Ages, w.Now.Add(tc.after)))
			_, exists := w.Read().Job(job.Key())
			must.Eq(t, tc.want, left{exists, len(slices.Collect(w.Read().JobAllocs(job.Key())))})
			must.Eq(t, !exists, len(w.Read().JobKeys()) == 0)
		})
	}
}

func TestALargeSweepGoesInSmallEntries(t *testing.T) {
	w, job := statetest.New(t), modeltest.BatchJob()
	job.TaskGroups[0].Count = 0
	for i := range 2 * maxRows {
		job.ID = fmt.Sprint("job", i%3)
		evalID := statetest.Do(w, state.RegisterJob{Job: job}).EvalID
		statetest.Do(w, state.NewApplyPlan(w.Plan(evalID)))
	}
	var entries []int
	defer w.Subscribe(func(*state.Reader) {}, func(c *state.Changes) { entries = append(entries, len(c.Evals)+len(c.Jobs)) })()

	must.NoError(t, Sweep(t.Context(), w.Store, w, Ages{}, w.Now))
	must.SliceEmpty(t, w.Read().JobKeys())
	must.Eq(t, maxRows, slices.Max(entries))

	entries = nil
	must.NoError(t, Sweep(t.Context(), w.Store, w, Ages{}, w.Now))
	must.SliceEmpty(t, entries)
}

func TestADownNodeGoesOnceNothingLivesOnIt(t *testing.T) {
	w := statetest.New(t)
	down := w.AddNode()
	w.Run(modeltest.ServiceJob())
	up := w.AddNode()
	statetest.Do(w, state.ExpireNodes{NodeIDs: []string{down.ID}})
	nodesAfter := func(d time.Duration) []*model.Node {
		must.NoError(t, Sweep(t.Context(), w.Store, w, DefaultConfig().Ages, w.Now.Add(d)))
		return slices.Collect(w.Read().Nodes())
	}

	must.Len(t, 2, nodesAfter(25*time.Hour))
	w.Schedule()
	must.Len(t, 2, nodesAfter(23*time.Hour))
	must.Eq(t, []*model.Node{up}, nodesAfter(25*time.Hour))
}
