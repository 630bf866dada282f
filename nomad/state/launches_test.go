package state_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

func TestRefusedDispatchCreatesNothing(t *testing.T) {
	good := model.Dispatch{Meta: map[string]string{"needed": ""}, Payload: []byte("x")}
	for want, tc := range map[string]struct {
		job      func(*model.Job)
		dispatch func(*model.Dispatch)
	}{
		"not a parameterized job":            {job: func(j *model.Job) { j.ParameterizedJob = nil }},
		"is stopped":                         {job: func(j *model.Job) { j.Stop = true }},
		"forbidden":                          {job: func(j *model.Job) { j.ParameterizedJob.Payload = model.PayloadForbidden }},
		"not provided but required":          {dispatch: func(d *model.Dispatch) { d.Payload = nil }},
		"required meta keys: [needed]":       {dispatch: func(d *model.Dispatch) { d.Meta = nil }},
		"unpermitted metadata keys: [other]": {dispatch: func(d *model.Dispatch) { d.Meta = map[string]string{"other": ""} }},
		"holds a null":                       {dispatch: func(d *model.Dispatch) { d.IDPrefix = "a\x00" }},
	} {
		t.Run(want, func(t *testing.T) {
			w, job, dispatch := statetest.New(t), modeltest.ParameterizedJob(), good
			job.ParameterizedJob = &model.ParameterizedJobConfig{Payload: model.PayloadRequired, MetaRequired: []string{"needed"}}
			if tc.job != nil {
				tc.job(job)
			} else {
				tc.dispatch(&dispatch)
			}
			statetest.Do(w, state.RegisterJob{Job: job})
			_, err := statetest.Try(w, state.DispatchJob{Job: job.Key(), Dispatch: dispatch})
			must.ErrorContains(t, err, want)
			must.Len(t, 1, slices.Collect(w.Read().Jobs()))
		})
	}
}

func TestDispatchedChild(t *testing.T) {
	w, parent := statetest.New(t), modeltest.ParameterizedJob()
	parent.Meta, parent.ParameterizedJob.MetaOptional = map[string]string{"a": "parent", "b": "parent"}, []string{"b"}
	statetest.Do(w, state.RegisterJob{Job: parent})
	cmd := state.DispatchJob{Job: parent.Key(), Dispatch: model.Dispatch{
		Meta: map[string]string{"b": "child"}, IDPrefix: "night", IdempotencyToken: "t", Priority: 70,
	}}
	launched := statetest.Do(w, cmd)
	must.StrHasPrefix(t, fmt.Sprintf("%s/dispatch-night-%d-", parent.ID, w.Now.Unix()), launched.JobID)

	child := storedJob(t, w, model.NamespacedID{Namespace: parent.Namespace, ID: launched.JobID})
	must.Eq(t, map[string]string{"a": "parent", "b": "child"}, child.Meta)
	must.Eq(t, 70, child.Priority)
	must.Eq(t, parent.Meta, storedJob(t, w, parent.Key()).Meta)

	must.Eq(t, state.Launched{JobID: child.ID, JobCreateIndex: child.CreateIndex}, statetest.Do(w, cmd))
	cmd.Dispatch.IdempotencyToken = "t2"
	must.NotEq(t, child.ID, statetest.Do(w, cmd).JobID)
}

// BenchmarkFinishChild shows that the end of a child costs little more for a parent with many.
func BenchmarkFinishChild(b *testing.B) {
	for _, children := range []int{100, 100_000} {
		w, parent := statetest.New(b), modeltest.ParameterizedJob()
		w.AddNode()
		statetest.Do(w, state.RegisterJob{Job: parent})
		dispatch := func() state.Launched { return statetest.Do(w, state.DispatchJob{Job: parent.Key()}) }
		for range children - 1 {
			dispatch()
		}
		plan := w.Plan(dispatch().EvalID)
		statetest.Do(w, state.NewApplyPlan(plan))

		b.Run(fmt.Sprint(children), func(b *testing.B) {
			for b.Loop() { // the same child ends each time, so that their number stays put
				b.StopTimer()
				w.Report(model.ClientRunning, plan.Place...)
				b.StartTimer()
				w.Report(model.ClientComplete, plan.Place...)
			}
		})
	}
}
