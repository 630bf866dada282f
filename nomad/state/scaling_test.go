package state_test

import (
	"slices"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// scalableJob returns a service with no deployment and no rescheduling, whose count may be 0 to 3.
func scalableJob() *model.Job {
	return edited(modeltest.ServiceJob(), func(j *model.Job) {
		group := j.TaskGroups[0]
		group.Count, group.Update, group.ReschedulePolicy = 1, nil, nil
		group.Scaling = &model.ScalingPolicy{
			Type: model.ScalingHorizontal, Max: 3, Enabled: true,
			Target: map[string]string{model.TargetNamespace: j.Namespace, model.TargetJob: j.ID, model.TargetGroup: group.Name},
		}
	})
}

func scaleTo(job *model.Job, count int64) state.ScaleJob {
	return state.ScaleJob{Job: job.Key(), Group: job.TaskGroups[0].Name, Count: &count}
}

func TestRefusedScalingChangesNothing(t *testing.T) {
	for want, edit := range map[string]func(*model.Job, *state.ScaleJob){
		`job "other" not found`:    func(_ *model.Job, c *state.ScaleJob) { c.Job.ID = "other" },
		`task group "other"`:       func(_ *model.Job, c *state.ScaleJob) { c.Group = "other" },
		"policy maximum: 4 > 3":    func(_ *model.Job, c *state.ScaleJob) { *c.Count = 4 },
		"policy minimum: 2 < 3":    func(j *model.Job, _ *state.ScaleJob) { j.TaskGroups[0].Scaling.Min = 3 },
		"job_max_count: 2 > 1":     func(_ *model.Job, c *state.ScaleJob) { c.MaxCount = 1 },
		"job modify index 1":       func(_ *model.Job, c *state.ScaleJob) { c.IfIndex = new(uint64(1)) },
		"between 0 and 1":          func(j *model.Job, _ *state.ScaleJob) { j.Type = model.JobTypeSystem },
		"due to active deployment": func(j *model.Job, _ *state.ScaleJob) { j.TaskGroups[0].Update = &model.UpdateStrategy{MaxParallel: 1} },
	} {
		t.Run(want, func(t *testing.T) {
			w, job := statetest.New(t), scalableJob()
			scale := scaleTo(job, 2)
			edit(job, &scale)
			w.AddNode()
			w.Run(job)
			before := statetest.Dump(t, w.Read())
			_, err := statetest.Try(w, scale)
			must.ErrorContains(t, err, want)
			must.Eq(t, before, statetest.Dump(t, w.Read()))
		})
	}
}

func TestScalingEventsAreBoundedAndGoWithTheJob(t *testing.T) {
	w, job := statetest.New(t), scalableJob()
	group := job.TaskGroups[0].Name
	w.Run(job)
	for range 25 {
		must.Eq(t, "", statetest.Do(w, state.ScaleJob{Job: job.Key(), Group: group, Message: "no change"}).EvalID)
	}
	written := statetest.Do(w, scaleTo(job, 3))

	events := w.Read().ScalingEvents(job.Key(), group)
	must.Len(t, 20, events)
	must.Eq(t, written.EvalID, *events[0].EvalID)
	must.Eq(t, [2]int64{1, 3}, [2]int64{events[0].PreviousCount, *events[0].Count})
	must.Nil(t, events[1].Count)
	must.Len(t, 2, slices.Collect(w.Read().JobVersions(job.Key())))

	statetest.Do(w, state.DeregisterJob{Job: job.Key(), Purge: true})
	must.SliceEmpty(t, w.Read().ScalingEvents(job.Key(), group))
}

func TestScalingPolicyFollowsItsGroup(t *testing.T) {
	w, job := statetest.New(t), scalableJob()
	policies := func() []*model.ScalingPolicy {
		return slices.Collect(w.Read().ListScalingPolicies(&op.QueryOptions{Envelope: op.Envelope{Namespace: job.Namespace}}).Rows)
	}
	w.Run(job)
	first := *policies()[0]

	statetest.Do(w, scaleTo(job, 2))
	must.Eq(t, []*model.ScalingPolicy{&first}, policies())

	statetest.Do(w, state.DeregisterJob{Job: job.Key()})
	must.False(t, policies()[0].Enabled)
	must.Greater(t, first.ModifyIndex, policies()[0].ModifyIndex)

	statetest.Do(w, state.RevertJob{Job: job.Key(), Version: 0})
	must.True(t, policies()[0].Enabled)
	must.Eq(t, first.ID, policies()[0].ID)

	w.Run(edited(job, func(j *model.Job) { j.TaskGroups[0].Scaling = nil }))
	must.SliceEmpty(t, policies())

	w.Run(job)
	must.NotEq(t, first.ID, policies()[0].ID)
	statetest.Do(w, state.DeregisterJob{Job: job.Key(), Purge: true})
	must.SliceEmpty(t, policies())
}

func TestOnlyRemovingItsSlotEndsAHold(t *testing.T) {
	w, job := statetest.New(t), scalableJob()
	w.AddNode()
	w.Report(model.ClientFailed, w.Run(job)[0])
	liveAfter := func(counts ...int64) int {
		for _, count := range counts {
			statetest.Do(w, scaleTo(job, count))
		}
		w.Schedule()
		return len(slices.Collect(w.Read().LiveJobAllocs(job.Key())))
	}
	must.Eq(t, 0, liveAfter(1))
	must.Eq(t, 2, liveAfter(3))
	must.Eq(t, 3, liveAfter(0, 3))
}
