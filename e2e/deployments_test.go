package e2e

import (
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const otherSleeper = "exec sleep 601"

// deployed runs a service of that count to the end of its first deployment, and returns it with its update block.
func deployed(t *testing.T, count int) (tracked, *api.UpdateStrategy) {
	t.Helper()
	job := harness.Service("app", sleeper)
	job.TaskGroups[0].Count = &count
	j := track(t, harness.Dev(t), job)
	j.deployment(0, "successful")
	return j, job.TaskGroups[0].Update
}

// approve declares healthy the allocations of a deployment that have no verdict, and says how many there were.
func approve(j tracked, d *api.Deployment) int {
	j.t.Helper()
	j.settle()
	allocs, _, err := j.API.Deployments().Allocations(d.ID, nil)
	must.NoError(j.t, err)
	var ids []string
	for _, alloc := range allocs {
		if alloc.DeploymentStatus == nil || alloc.DeploymentStatus.Healthy == nil {
			ids = append(ids, alloc.ID)
		}
	}
	if len(ids) > 0 {
		_, _, err = j.API.Deployments().SetAllocHealth(d.ID, ids, nil, nil)
		must.NoError(j.t, err)
	}
	return len(ids)
}

func TestARollingUpdateKeepsItsPaceAndCanBePaused(t *testing.T) {
	t.Parallel()
	j, update := deployed(t, 3)
	update.MaxParallel, update.HealthCheck = new(2), new("manual")
	j.change(otherSleeper)
	d := j.deployment(1, "running")
	must.StrContains(t, j.Command("job", "scale", "app", "4").Expect(1).Stderr(), "blocked due to active deployment")

	j.Run("deployment", "pause", d.ID[:8])
	must.Eq(t, 2, approve(j, d))
	must.Eq(t, 0, approve(j, d))
	must.Eq(t, []uint64{0, 1, 1}, j.wantedVersions())
	must.StrContains(t, j.Run("status", d.ID[:8]), "Deployment is paused")

	j.Run("deployment", "resume", "-detach", d.ID)
	must.Eq(t, 1, approve(j, d))
	must.StrContains(t, j.Run("deployment", "status", "-monitor", d.ID), "Deployment completed successfully")
	must.Eq(t, []uint64{1, 1, 1}, j.wantedVersions())
	must.StrContains(t, j.Run("deployment", "list"), d.ID[:8])
	must.StrContains(t, j.Run("job", "deployments", "-latest", "app"), d.ID[:8])
}

func TestCanariesWaitForHealthAndPromotion(t *testing.T) {
	t.Parallel()
	j, update := deployed(t, 2)
	update.Canary, update.HealthCheck = new(1), new("manual")
	j.change(otherSleeper)
	d := j.deployment(1, "running")
	must.StrContains(t, j.Command("job", "promote", "app").Expect(1).Stderr(), `Task group "group" has 0/1 healthy allocations`)

	must.Eq(t, 1, approve(j, d))
	j.settle()
	must.Eq(t, []uint64{0, 0, 1}, j.wantedVersions())

	j.Run("deployment", "promote", "-detach", "-group", "group", d.ID)
	must.Eq(t, 1, approve(j, d))
	j.deployment(1, "successful")
	must.Eq(t, []uint64{1, 1}, j.wantedVersions())
}

func TestCanariesCanPromoteThemselves(t *testing.T) {
	t.Parallel()
	j, update := deployed(t, 2)
	update.Canary, update.AutoPromote = new(1), new(true)
	j.change(otherSleeper)
	must.True(t, j.deployment(1, "successful").TaskGroups["group"].Promoted)
	must.Eq(t, []uint64{1, 1}, j.wantedVersions())
}

func TestFailingADeploymentStopsItsCanaries(t *testing.T) {
	t.Parallel()
	j, update := deployed(t, 1)
	update.Canary = new(1)
	j.change(otherSleeper)
	d := j.healthy(1, 1)
	j.Command("deployment", "fail", d.ID).Expect(1)
	must.Eq(t, []uint64{0}, j.wantedVersions())
	must.StrContains(t, j.Run("deployment", "status", "-monitor", d.ID), "Deployment marked as failed")
	must.StrContains(t, j.Command("job", "promote", "app").Expect(1).Stderr(), "can't promote terminal deployment")
}

func TestAutoRevertReplacesWhatTheBadVersionBroke(t *testing.T) {
	t.Parallel()
	j, update := deployed(t, 1)
	update.AutoRevert, update.MinHealthyTime = new(true), new(time.Minute)
	j.change("exit 1")
	must.StrContains(t, j.deployment(1, "failed").StatusDescription, "rolling back to job version 0")
	j.deployment(2, "successful")
	must.Eq(t, 2, *j.firstRunning().Job.Version)
}

func TestADeploymentWithoutProgressFailsAtItsDeadline(t *testing.T) {
	t.Parallel()
	job := harness.Service("app", sleeper)
	update := job.TaskGroups[0].Update
	update.HealthCheck, update.HealthyDeadline, update.ProgressDeadline = new("manual"), new(500*time.Millisecond), new(time.Second)
	job.TaskGroups[0].Tasks[0].KillTimeout = new(100 * time.Millisecond)
	j := track(t, harness.Dev(t), job)
	must.Eq(t, "Failed due to progress deadline", j.deployment(0, "failed").StatusDescription)

	// Running it again must not turn a pipeline green.
	j.Command("job", "run", "-json", j.WriteFile("app.json", j.Run("job", "inspect", "app"))).Expect(1)
}

func TestASystemJobRollsOutNodeByNode(t *testing.T) {
	t.Parallel()
	job := onEveryNode("app", api.JobTypeSystem)
	update := &api.UpdateStrategy{MaxParallel: new(1), MinHealthyTime: new(10 * time.Millisecond)}
	job.TaskGroups[0].Update = update
	j := track(t, harness.StartCluster(t, 1, 2, "").Servers[0], job)
	must.Eq(t, 2, j.deployment(0, "successful").TaskGroups["group"].HealthyAllocs)

	update.Canary = new(50)
	j.change(otherSleeper)
	j.healthy(1, 1)
	j.settle()
	must.Eq(t, []uint64{0, 1}, j.wantedVersions())
	j.Run("job", "promote", "app")
	must.Eq(t, []uint64{1, 1}, j.wantedVersions())
}

func TestAFailureIsRescheduledAfterItsDelay(t *testing.T) {
	t.Parallel()
	const delay = 5 * time.Second // the shortest that is valid
	job := harness.Service("app", sleeper)
	job.TaskGroups[0].Update.MaxParallel, job.TaskGroups[0].ReschedulePolicy = new(0), retryAfter(delay)
	j := track(t, harness.Dev(t), job)
	failed := j.crash()

	successor := j.firstRunning()
	must.Eq(t, failed.ID, successor.PreviousAllocation)
	must.Len(t, 1, successor.RescheduleTracker.Events)
	// The scheduler takes what is due within a second as due now.
	must.GreaterEq(t, delay-time.Second, time.Unix(0, successor.CreateTime).Sub(failed.TaskStates[harness.TaskName].FinishedAt))

	j.crash()
	j.settle()
	must.Len(t, 2, j.allocs())
}

func TestAFailureNeedsNoOperatorToBeUnhealthy(t *testing.T) {
	t.Parallel()
	job := harness.Service("app", sleeper)
	job.TaskGroups[0].Update.HealthCheck = new("manual")
	j := track(t, harness.Dev(t), job)
	j.crash()
	must.StrContains(t, j.deployment(0, "failed").StatusDescription, "unhealthy allocations")
}
