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

// rollout is a service of two allocations whose first version is stable, and whose second has just been registered.
type rollout struct {
	*statetest.World
	t   *testing.T
	job model.NamespacedID
}

func startRollout(t *testing.T, configure func(*model.TaskGroup)) rollout {
	job := edited(modeltest.ServiceJob(), func(j *model.Job) {
		j.TaskGroups[0].Count = 2
		configure(j.TaskGroups[0])
	})
	r := rollout{World: statetest.New(t), t: t, job: job.Key()}
	r.AddNode()
	r.Run(job)
	r.judge(true, 2)
	r.expect(model.DeploymentSuccessful, "completed")
	r.Run(edited(job, func(j *model.Job) { j.Meta = map[string]string{"v": "2"} }))
	return r
}

func (r rollout) deployment() *model.Deployment {
	d, _ := r.Read().LatestDeployment(r.job)
	return d
}

// judge has the client give its verdict on all allocations that await one, which must be that many.
func (r rollout) judge(healthy bool, count int) {
	r.t.Helper()
	r.Now = r.Now.Add(time.Second)
	waiting := slices.DeleteFunc(slices.Collect(r.Read().LiveJobAllocs(r.job)), func(a *model.Allocation) bool { return a.DeploymentStatus.HasVerdict() })
	must.Len(r.t, count, waiting)
	for _, alloc := range waiting {
		statetest.Do(r.World, state.ReportAllocs{NodeID: alloc.NodeID, Reports: []*model.Allocation{{
			ID: alloc.ID, ClientStatus: model.ClientRunning, DeploymentStatus: &model.AllocDeploymentStatus{Healthy: &healthy, Timestamp: r.Now},
		}}})
	}
	r.Schedule()
}

func (r rollout) expect(status model.DeploymentStatus, description string) {
	r.t.Helper()
	must.Eq(r.t, status, r.deployment().Status)
	must.StrContains(r.t, r.deployment().StatusDescription, description)
}

func TestRollingUpdateEndsStable(t *testing.T) {
	r := startRollout(t, func(*model.TaskGroup) {})
	r.judge(true, 1)
	must.False(t, storedJob(t, r.World, r.job).Stable)
	r.judge(true, 1)
	r.expect(model.DeploymentSuccessful, "completed")
	must.True(t, storedJob(t, r.World, r.job).Stable)
}

func TestCanariesWaitForPromotion(t *testing.T) {
	r := startRollout(t, func(g *model.TaskGroup) { g.Update.Canary = 2 })
	promote := state.PromoteDeployment{ID: r.deployment().ID}
	_, err := statetest.Try(r.World, promote)
	must.ErrorContains(t, err, "0/2 healthy")
	must.Len(t, 2, r.deployment().TaskGroups[storedJob(t, r.World, r.job).TaskGroups[0].Name].PlacedCanaries)

	r.judge(true, 2)
	r.Now = r.Now.Add(24 * time.Hour)
	statetest.Do(r.World, state.ExpireDeployment{ID: promote.ID})
	r.expect(model.DeploymentRunning, "manual promotion")

	statetest.Do(r.World, promote)
	r.Schedule()
	r.expect(model.DeploymentSuccessful, "completed")
	must.Len(t, 2, slices.Collect(r.Read().LiveJobAllocs(r.job)))
}

func TestAutoPromote(t *testing.T) {
	r := startRollout(t, func(g *model.TaskGroup) { g.Update.Canary, g.Update.AutoPromote = 1, true })
	r.judge(true, 1)
	r.judge(true, 1)
	r.expect(model.DeploymentSuccessful, "completed")
}

func TestMissedDeadlineReverts(t *testing.T) {
	r := startRollout(t, func(g *model.TaskGroup) { g.Update.AutoRevert = true })
	r.judge(false, 1)
	expire := state.ExpireDeployment{ID: r.deployment().ID}
	statetest.Do(r.World, expire)
	r.expect(model.DeploymentRunning, "running")

	r.Now = r.Now.Add(time.Hour)
	statetest.Do(r.World, expire)
	r.expect(model.DeploymentFailed, "progress deadline - rolling back to job version 0")
	job := storedJob(t, r.World, r.job)
	must.Eq(t, 2, job.Version)
	must.MapEmpty(t, job.Meta)
}

func TestUnhealthyWithNoAttemptsFailsAtOnce(t *testing.T) {
	r := startRollout(t, func(g *model.TaskGroup) { g.ReschedulePolicy = &model.ReschedulePolicy{} })
	r.judge(false, 1)
	r.expect(model.DeploymentFailed, "unhealthy allocations")
}

func TestPauseHoldsUpdatesAndTheDeadline(t *testing.T) {
	r := startRollout(t, func(*model.TaskGroup) {})
	id := r.deployment().ID
	statetest.Do(r.World, state.PauseDeployment{ID: id, Pause: true})
	r.judge(true, 1)
	r.judge(true, 0)

	r.Now = r.Now.Add(time.Hour)
	statetest.Do(r.World, state.PauseDeployment{ID: id})
	statetest.Do(r.World, state.ExpireDeployment{ID: id})
	r.Schedule()
	r.judge(true, 1)
	r.expect(model.DeploymentSuccessful, "completed")
}

func TestARolloutGoesOnWhenAllThatIsLeftHasFailed(t *testing.T) {
	r := startRollout(t, func(g *model.TaskGroup) { g.ReschedulePolicy = &model.ReschedulePolicy{} })
	for alloc := range r.Read().LiveJobAllocs(r.job) {
		if alloc.Job.Version == 0 {
			r.Report(model.ClientFailed, alloc)
		}
	}
	r.judge(true, 1)
	r.judge(true, 1)
	r.expect(model.DeploymentSuccessful, "completed")
}

func TestACrashAfterAGoodVerdictDoesNotHoldUpARollout(t *testing.T) {
	r := startRollout(t, func(g *model.TaskGroup) { g.ReschedulePolicy = &model.ReschedulePolicy{} })
	first := slices.Collect(r.Read().DeploymentAllocs(r.deployment()))[0]
	statetest.Do(r.World, state.JudgeAllocs{DeploymentID: first.DeploymentID, Healthy: []string{first.ID}})
	r.Report(model.ClientFailed, first)
	r.Schedule()
	r.judge(true, 1)
	r.expect(model.DeploymentSuccessful, "completed")
}

func TestAnOldAllocationIsRescheduledWhileCanariesWait(t *testing.T) {
	r := startRollout(t, func(g *model.TaskGroup) { g.Update.Canary = 1 })
	r.judge(true, 1)
	old := slices.DeleteFunc(slices.Collect(r.Read().LiveJobAllocs(r.job)), func(a *model.Allocation) bool { return a.Job.Version != 0 })
	r.Report(model.ClientFailed, old[0])
	r.Schedule()
	r.Now = r.Now.Add(time.Minute)
	r.Schedule()
	must.Len(t, 3, slices.Collect(r.Read().LiveJobAllocs(r.job)))
}

func TestCollectionDoesNotResumeAFailedRollout(t *testing.T) {
	r := startRollout(t, func(g *model.TaskGroup) { g.Update.Canary = 1 })
	statetest.Do(r.World, state.FailDeployment{ID: r.deployment().ID})
	r.Schedule()
	statetest.Do(r.World, state.CollectJobs{Jobs: r.Read().JobKeys(), Cutoffs: state.Cutoffs{Eval: r.Now, Deployment: r.Now}, MaxRows: 100})
	statetest.Do(r.World, state.EvaluateJob{Job: r.job})
	r.Schedule()
	r.expect(model.DeploymentFailed, "marked as failed")
}

func TestASystemRolloutDoesNotCountANodeThatHasLeft(t *testing.T) {
	job := edited(modeltest.SystemJob(), func(j *model.Job) { j.TaskGroups[0].Update.MaxParallel = 1 })
	r := rollout{World: statetest.New(t), t: t, job: job.Key()}
	for range 3 {
		r.AddNode()
	}
	r.Run(job)
	r.judge(true, 3)
	r.Run(edited(job, func(j *model.Job) { j.Meta = map[string]string{"v": "2"} }))
	first := slices.Collect(r.Read().DeploymentAllocs(r.deployment()))[0]
	r.judge(true, 1)
	statetest.Do(r.World, state.ExpireNodes{NodeIDs: []string{first.NodeID}})
	r.Schedule()
	r.judge(true, 1)
	r.judge(true, 1)
	r.expect(model.DeploymentSuccessful, "completed")
}
