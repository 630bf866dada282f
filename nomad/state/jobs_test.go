package state_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/deep"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// edited returns a copy of job with a change.
func edited(job *model.Job, edit func(*model.Job)) *model.Job {
	job = deep.Copy(job)
	edit(job)
	return job
}

func storedJob(t *testing.T, w *statetest.World, id model.NamespacedID) *model.Job {
	t.Helper()
	job, ok := w.Read().Job(id)
	must.True(t, ok)
	return job
}

func TestOnlyAChangedSpecMakesAVersion(t *testing.T) {
	w, job := statetest.New(t), modeltest.ServiceJob()
	first := statetest.Do(w, state.RegisterJob{Job: job})
	again := statetest.Do(w, state.RegisterJob{Job: storedJob(t, w, job.Key())})
	must.Eq(t, first.JobModifyIndex, again.JobModifyIndex)
	must.NotEq(t, first.EvalID, again.EvalID)

	statetest.Do(w, state.DeregisterJob{Job: job.Key()})
	must.Eq(t, 1, storedJob(t, w, job.Key()).Version)
	statetest.Do(w, state.RegisterJob{Job: job})
	must.Eq(t, 2, storedJob(t, w, job.Key()).Version)
}

func TestOldVersionsGoWithTheirSources(t *testing.T) {
	w, job := statetest.New(t), modeltest.ServiceJob()
	for i := range 8 {
		version := edited(job, func(j *model.Job) { j.Priority = i + 1 })
		statetest.Do(w, state.RegisterJob{Job: version, Submission: &model.JobSubmission{Source: strconv.Itoa(i)}})
	}
	var kept []uint64
	for version := range w.Read().JobVersions(job.Key()) {
		kept = append(kept, version.Version)
		source, ok := w.Read().JobSubmission(job.Key(), version.Version)
		must.True(t, ok)
		must.Eq(t, strconv.FormatUint(version.Version, 10), source.Source)
	}
	must.Eq(t, []uint64{7, 6, 5, 4, 3, 2}, kept)
	_, ok := w.Read().JobSubmission(job.Key(), 1)
	must.False(t, ok)

	statetest.Do(w, state.DeregisterJob{Job: job.Key(), Purge: true})
	must.SliceEmpty(t, slices.Collect(w.Read().JobVersions(job.Key())))
	_, ok = w.Read().JobSubmission(job.Key(), 7)
	must.False(t, ok)
}

func TestRefusedRegistrationChangesNothing(t *testing.T) {
	job := modeltest.BatchJob()
	for want, cmd := range map[string]state.RegisterJob{
		"job already exists":            {Job: job, IfIndex: new(uint64(0))},
		"conflicting job modify index":  {Job: job, IfIndex: new(uint64(99))},
		"job does not exist":            {Job: edited(job, func(j *model.Job) { j.ID = "other" }), IfIndex: new(uint64(2))},
		"nonexistent namespace":         {Job: edited(job, func(j *model.Job) { j.Namespace = "nowhere" })},
		"nonexistent node pool":         {Job: edited(job, func(j *model.Job) { j.NodePool = "nowhere" })},
		`from type "batch" to "system"`: {Job: edited(job, func(j *model.Job) { j.Type = model.JobTypeSystem })},
		"to being periodic":             {Job: edited(job, func(j *model.Job) { j.Periodic = &model.PeriodicConfig{} })},
	} {
		t.Run(want, func(t *testing.T) {
			w := statetest.New(t)
			statetest.Do(w, state.RegisterJob{Job: job})
			before := statetest.Dump(t, w.Read())
			_, err := statetest.Try(w, cmd)
			must.ErrorContains(t, err, want)
			must.Eq(t, before, statetest.Dump(t, w.Read()))
		})
	}
}

func TestStatusAndSummaryFollowABatchJob(t *testing.T) {
	w, job := statetest.New(t), modeltest.BatchJob()
	expect := func(status model.JobStatus, counts model.TaskGroupSummary) {
		t.Helper()
		summary, _ := w.Read().JobSummary(job.Key())
		must.Eq(t, counts, summary.Summary[job.TaskGroups[0].Name])
		must.Eq(t, status, storedJob(t, w, job.Key()).Status)
	}

	w.Run(job)
	expect(model.JobPending, model.TaskGroupSummary{Queued: 1})
	w.AddNode()
	w.Schedule()
	expect(model.JobRunning, model.TaskGroupSummary{Starting: 1})
	allocs := slices.Collect(w.Read().JobAllocs(job.Key()))
	w.Report(model.ClientRunning, allocs...)
	expect(model.JobRunning, model.TaskGroupSummary{Running: 1})
	w.Report(model.ClientComplete, allocs...)
	expect(model.JobDead, model.TaskGroupSummary{Complete: 1})
}

func TestAPurgeDeletesOnlyTheAllocationsThatHaveEnded(t *testing.T) {
	w := statetest.New(t)
	w.AddNode()
	job := edited(modeltest.BatchJob(), func(j *model.Job) { j.TaskGroups[0].Count = 2 })
	allocs := w.Run(job)
	w.Report(model.ClientComplete, allocs[0])

	statetest.Do(w, state.DeregisterJob{Job: job.Key(), Purge: true})
	left := slices.Collect(w.Read().JobAllocs(job.Key()))
	must.Len(t, 1, left)
	must.Eq(t, allocs[1].ID, left[0].ID)
}

func TestARevertedVersionNamesTheTokenThatAsked(t *testing.T) {
	w := statetest.New(t)
	job := edited(modeltest.BatchJob(), func(j *model.Job) { j.NomadTokenID = "author" })
	statetest.Do(w, state.RegisterJob{Job: job})
	statetest.Do(w, state.RegisterJob{Job: edited(job, func(j *model.Job) { j.Priority++ })})
	statetest.Do(w, state.RevertJob{Job: job.Key(), TokenID: "operator"})
	must.Eq(t, "operator", storedJob(t, w, job.Key()).NomadTokenID)
	first, _ := w.Read().JobVersion(job.Key(), 0)
	must.Eq(t, "author", first.NomadTokenID)
}
