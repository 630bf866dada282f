package nomad

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// standingWorld has one job of two allocations, which are neither deployed nor rescheduled.
type standingWorld struct {
	*statetest.World
	t   *testing.T
	job *model.Job
}

func newStandingWorld(t *testing.T, jobType model.JobType) *standingWorld {
	job := modeltest.Job(jobType)
	group := job.TaskGroups[0]
	if group.Update = nil; !jobType.PerNode() {
		group.Count, group.ReschedulePolicy = 2, &model.ReschedulePolicy{}
	}
	return &standingWorld{statetest.New(t), t, job}
}

func (w *standingWorld) expect(state op.JobState, total op.Tally) {
	w.t.Helper()
	job, _ := w.Read().Job(w.job.Key())
	standing := overviewOf(w.Read(), job, true).Standing
	must.Eq(w.t, total, standing.Total)
	must.Eq(w.t, state, standing.State)
}

func TestAServiceStandsByWhatHoldsItsPlacesNow(t *testing.T) {
	w := newStandingWorld(t, model.JobTypeService)
	w.Run(w.job)
	w.expect(op.JobUnplaced, op.Tally{Unplaced: 2})

	w.AddNode()
	allocs := w.Run(w.job)
	w.expect(op.JobStarting, op.Tally{Pending: 2})
	w.Report(model.ClientRunning, allocs...)
	w.expect(op.JobRunning, op.Tally{Running: 2})
	w.Report(model.ClientFailed, allocs[0])
	w.expect(op.JobDegraded, op.Tally{Running: 1, Failed: 1})
	w.Report(model.ClientFailed, allocs[1])
	w.Schedule()
	w.expect(op.JobFailed, op.Tally{Failed: 2})

	statetest.Do(w.World, state.EvaluateJob{Job: w.job.Key(), ForceReschedule: true})
	w.Report(model.ClientRunning, w.Run(w.job)...)
	w.expect(op.JobRunning, op.Tally{Running: 2})

	statetest.Do(w.World, state.DeregisterJob{Job: w.job.Key()})
	w.Schedule()
	w.expect(op.JobStopped, op.Tally{})
}

func TestABatchJobStandsByHowItEnded(t *testing.T) {
	for last, want := range map[model.ClientStatus]op.JobStanding{
		model.ClientComplete: {State: op.JobComplete, Total: op.Tally{Complete: 2}},
		model.ClientFailed:   {State: op.JobFailed, Total: op.Tally{Complete: 1, Failed: 1}},
	} {
		w := newStandingWorld(t, model.JobTypeBatch)
		w.Run(w.job)
		w.expect(op.JobUnplaced, op.Tally{Unplaced: 2})
		w.AddNode()
		allocs := w.Run(w.job)
		w.Report(model.ClientComplete, allocs[0])
		w.Report(last, allocs[1])
		w.Schedule()
		w.expect(want.State, want.Total)
	}
}

func TestASystemJobHasAPlaceOnEachNode(t *testing.T) {
	w := newStandingWorld(t, model.JobTypeSystem)
	w.Run(w.job)
	w.expect(op.JobIdle, op.Tally{})
	w.AddNode()
	w.AddNode()
	allocs := w.Run(w.job)
	w.Report(model.ClientRunning, allocs[0])
	w.Report(model.ClientFailed, allocs[1])
	w.expect(op.JobDegraded, op.Tally{Running: 1, Failed: 1})
}
