package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// heldJob is a job with an allocation that was killed, and that no policy brings back.
type heldJob struct {
	tracked
	held *api.Allocation
}

// hold runs a job, and crashes the first allocation of its first group.
func hold(t *testing.T, a *harness.Agent, job *api.Job) heldJob {
	t.Helper()
	j := track(t, a, job)
	return heldJob{j, j.crash()}
}

// expectStarts checks, once the scheduler has nothing left to do, how often the held slot has had an allocation.
func (j heldJob) expectStarts(want int) {
	j.t.Helper()
	j.settle()
	must.Len(j.t, want, slices.DeleteFunc(j.allocs(), func(a *api.AllocationListStub) bool { return a.Name != j.held.Name }))
}

// expectRevived checks that the held slot runs again, once, and returns its new allocation.
func (j heldJob) expectRevived() *api.Allocation {
	j.t.Helper()
	successor := j.firstRunning()
	j.expectStarts(2)
	must.Eq(j.t, api.AllocDesiredStatusStop, j.alloc(j.held.ID).DesiredStatus)
	return successor
}

func (j heldJob) force() { j.Run("job", "eval", "-force-reschedule", "-detach", *j.spec.ID) }

func TestTheReportedServiceStaysDownUntilItsOwnerAsks(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Config: `region = "east"`})
	job := harness.Service("app", sleeper)
	job.Region = new("east")
	group, task := job.TaskGroups[0], job.TaskGroups[0].Tasks[0]
	// Waiting for either delay would outlast the test's patience.
	task.KillSignal, task.KillTimeout = "SIGCONT", new(5*time.Minute)
	task.ShutdownDelay, group.ShutdownDelay = 10*time.Minute, new(10*time.Minute)
	j := hold(t, a, job)
	j.expectStarts(1)

	a.Register(job)
	j.expectRevived()
	j.crash()
	j.expectStarts(2)

	body := `{"JobID": "app", "EvalOptions": {"ForceReschedule": true}}`
	must.StrContains(t, a.Pipe(body, "operator", "api", "-region", "east", "/v1/job/app/evaluate").Expect(0).Stdout(), "EvalID")
	j.firstRunning()
	j.expectStarts(3)
	must.Eq(t, 0, *j.stored().Version)
}

// holdDuring holds an allocation of version 1 of a service, whose deployment has that status, or does not exist.
func holdDuring(t *testing.T, a *harness.Agent, id, status string) heldJob {
	job := harness.Service(id, sleeper)
	switch update := job.TaskGroups[0].Update; status {
	case "none":
		update.MaxParallel = new(0)
	case "failed":
		update.HealthCheck = new("manual")
	case "running":
		unjudged := harness.Service(id, sleeper).TaskGroups[0]
		unjudged.Name, unjudged.Update.HealthCheck = new("unjudged"), new("manual")
		job.TaskGroups = append(job.TaskGroups, unjudged)
	}
	j := track(t, a, job)
	first := j.firstRunning()
	if status == "running" || status == "successful" {
		j.healthy(0, 1) // else this verdict could pass for that of version 1, which the crash would then overturn
	}
	job.Priority = new(60)
	a.Register(job)
	j.settle()
	switch status {
	case "failed":
		a.Run("deployment", "fail", "-detach", j.deployment(1, "running").ID)
	case "running", "successful":
		j.healthy(1, 1)
	}
	must.Eq(t, first.ID, j.crash().ID)
	if status != "none" {
		j.deployment(1, status)
	}
	return heldJob{j, first}
}

func TestEachRequestReplacesAHeldAllocationOnceInAnyDeployment(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	requests := map[string]func(heldJob){
		"force":      func(j heldJob) { j.force(); j.force() },
		"resubmit":   func(j heldJob) { j.Register(j.spec); j.Register(j.spec) },
		"alloc-stop": func(j heldJob) { j.Run("alloc", "stop", "-detach", j.held.ID) },
		"restart":    func(j heldJob) { j.Run("job", "restart", "-yes", "-reschedule", "-group=group", *j.spec.ID) },
		"revert":     func(j heldJob) { j.Run("job", "revert", "-detach", *j.spec.ID, "0") },
	}
	for _, status := range []string{"none", "running", "successful", "failed"} {
		t.Run(status, func(t *testing.T) {
			t.Parallel()
			a := harness.Dev(t)
			for name, request := range requests {
				t.Log(name)
				j := holdDuring(t, a, name, status)
				j.expectStarts(1)
				request(j)
				successor := j.expectRevived()
				must.Eq(t, j.held.ID, successor.PreviousAllocation)
				must.Eq(t, successor.ID, j.alloc(j.held.ID).NextAllocation)
				if name == "revert" {
					continue
				}
				must.Eq(t, 1, *j.stored().Version)
				if status != "none" {
					must.Eq(t, status == "running", successor.DeploymentID == j.deployment(1, status).ID)
				}
			}

			j := holdDuring(t, a, "stop-start", status)
			a.Run("job", "stop", "-detach", "stop-start")
			a.Run("job", "start", "-detach", "stop-start")
			j.expectRevived()
		})
	}
}

func TestACountTooLowForItsSlotEndsAHold(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	j := holdDuring(t, harness.Dev(t), "app", "successful")
	j.Run("job", "scale", "app", "2")
	j.expectStarts(1)
	j.Run("job", "scale", "app", "0")
	j.Run("job", "scale", "app", "1")
	j.expectRevived()
}

func TestAHeldAllocationIsShownWithTheWayBack(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	const wayBack = "nomad job eval -force-reschedule app"
	j := holdDuring(t, harness.Dev(t), "app", "failed")
	must.StrContains(t, j.Run("job", "status", "app"), wayBack)
	must.StrContains(t, j.Run("alloc", "status", j.held.ID), wayBack)
	must.StrContains(t, j.Command("job", "restart", "-yes", "app").Expect(1).Stderr(), wayBack)
	must.StrContains(t, j.Command("alloc", "restart", j.held.ID).Expect(1).Stderr(), wayBack)
	must.StrContains(t, j.Run("job", "plan", "-json", j.WriteFile("app.json", j.Run("job", "inspect", "app"))), "1 create")

	j.HTTP(http.MethodPut, "/v1/client/gc", "")
	must.StrContains(t, j.Command("alloc", "restart", j.held.ID).Expect(1).Stderr(), wayBack)

	// Following an evaluation that starts nothing reports the failed deployment.
	j.Command("job", "eval", "app").Expect(1)
	j.expectStarts(1)
	j.Run("job", "eval", "-force-reschedule", "app")
	j.expectRevived()
	must.StrNotContains(t, j.Run("job", "status", "app"), wayBack)
	must.StrNotContains(t, j.Run("alloc", "status", j.held.ID), wayBack)
}

func TestNothingAutomaticStartsHeldWork(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	job := harness.Service("app", sleeper)
	other := harness.Service("app", sleeper).TaskGroups[0]
	other.Name = new("other")
	job.TaskGroups = append(job.TaskGroups, other)
	j := hold(t, harness.Single(t), job)
	for name, event := range map[string]func(){
		"evaluation":      func() { j.Run("job", "eval", "-detach", "app") },
		"node evaluation": func() { j.HTTP(http.MethodPut, "/v1/node/"+j.held.NodeID+"/evaluate", "") },
		"agent restart":   func() { j.Stop(); j.Start() },
		"drain": func() {
			for _, drain := range []*api.DrainSpec{{Deadline: -1}, nil} {
				_, err := j.API.Nodes().UpdateDrain(j.held.NodeID, drain, drain == nil, nil)
				must.NoError(t, err)
				j.settle()
			}
		},
		"collection": func() { j.Run("system", "gc") },
		"another group's allocation moves": func() {
			j.Run("alloc", "stop", "-detach", j.WaitForAllocs("app", api.AllocClientStatusRunning, 1)[0].ID)
		},
	} {
		t.Log(name)
		event()
		j.expectStarts(1)
		must.Eq(t, api.AllocClientStatusFailed, j.alloc(j.held.ID).ClientStatus)
	}
}

func TestCollectionKeepsOneHeldAllocationForEachSlot(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Dev(t)
	j := hold(t, a, harness.Service("app", sleeper))
	hold(t, a, harness.Batch("once", sleeper))
	j.force()
	latest := j.crash()
	collectUntil(t, a, "only the held allocation is left", func() bool {
		status, _ := a.HTTP(http.MethodGet, "/v1/job/once", "")
		return status == http.StatusNotFound && len(j.allocs()) == 1
	})
	j.expectStarts(1)
	j.force()
	must.Eq(t, latest.ID, j.firstRunning().PreviousAllocation)
}

func TestAHostCrashHoldsOnlyWorkThatMayNotRetry(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Single(t)
	retrying := harness.Service("retrying", sleeper)
	retrying.TaskGroups[0].RestartPolicy = &api.RestartPolicy{Attempts: new(1), Delay: new(10 * time.Minute)}
	j, other := track(t, a, harness.Service("app", sleeper)), track(t, a, retrying)
	crashed, survivor := j.firstRunning(), other.firstRunning()
	tasks := []int{a.PID(crashed), a.PID(survivor)}

	// The tasks go last, so that nothing is left to record how they ended.
	a.Kill()
	for _, pid := range append(slices.DeleteFunc(a.Processes(""), func(pid int) bool { return slices.Contains(tasks, pid) }), tasks...) {
		must.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		harness.WaitForExit(t, pid)
	}
	a.Start()

	a.WaitForAllocs("app", api.AllocClientStatusFailed, 1)
	harness.Eventually(t, "the other task runs again", func() error {
		if pid := a.PID(survivor); !harness.Alive(pid) {
			return fmt.Errorf("%d has ended", pid)
		}
		return nil
	})
	must.Zero(t, other.alloc(survivor.ID).TaskStates[retrying.TaskGroups[0].Tasks[0].Name].Restarts)
	held := heldJob{j, crashed}
	held.expectStarts(1)
	must.Eq(t, tasks[0], a.PID(crashed))
	held.force()
	held.expectRevived()
}

func TestARequestSurvivesARestartAndWaitsForRoom(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	large := func(id string) *api.Job {
		job := harness.Service(id, sleeper)
		job.TaskGroups[0].Tasks[0].Resources.CPU = new(5000)
		return job
	}
	j := hold(t, harness.Single(t), large("app"))
	j.RunJob(large("rival"))
	must.StrContains(t, j.Command("job", "restart", "-yes", "-reschedule", "app").Expect(1).Stderr(), "Failed to place allocation")
	j.Stop()
	j.Start()
	j.expectStarts(1)
	j.Run("job", "stop", "-detach", "rival")
	j.expectRevived()
}

func TestResubmittingABatchJobRerunsOnlyWhatFailed(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	job := harness.Batch("app", `[ "$NOMAD_ALLOC_INDEX" = 1 ] || `+sleeper)
	job.TaskGroups[0].Count = new(2)
	j := hold(t, harness.Dev(t), job)
	j.WaitForAllocs("app", api.AllocClientStatusComplete, 1)
	j.Register(job)
	j.expectRevived()
	must.Len(t, 3, j.allocs())

	j.crash()
	j.Run("job", "scale", "-detach", "app", "2") // a new version
	j.expectStarts(3)
	j.WaitForAllocs("app", api.AllocClientStatusComplete, 2)
}

func TestASysbatchJobIsHeldAndASystemJobIsNot(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Dev(t)
	sysbatch := hold(t, a, onEveryNode("sysbatch", api.JobTypeSysbatch))
	a.Run("job", "eval", "-detach", "sysbatch")
	sysbatch.expectStarts(1)
	sysbatch.force()
	sysbatch.expectRevived()

	system := hold(t, a, onEveryNode("system", api.JobTypeSystem))
	a.Run("job", "eval", "-detach", "system")
	system.expectRevived()
}

func TestTheJobOrTheServerCanOptOutOfResubmitting(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Config: "server { revive_on_resubmit = false }"})
	for meta, starts := range map[string]int{"": 1, "false": 1, "true": 2} {
		job := harness.Service("meta-"+meta, sleeper)
		if meta != "" {
			job.SetMeta("revive_on_resubmit", meta)
		}
		j := hold(t, a, job)
		a.Register(job)
		j.expectStarts(starts)
		j.force()
		j.expectRevived()
	}
}

func TestOnlyForceCutsADelayShortAndItGrantsNoAttempts(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	job := harness.Service("app", sleeper)
	job.TaskGroups[0].Update.MaxParallel, job.TaskGroups[0].ReschedulePolicy = new(0), retryAfter(time.Hour)
	j := hold(t, harness.Dev(t), job)
	j.Register(job)
	j.expectStarts(1)
	must.StrContains(t, j.Run("job", "status", "app"), "Future Rescheduling Attempts")
	must.StrNotContains(t, j.Run("job", "status", "app"), "Held")

	j.force()
	must.Len(t, 1, j.expectRevived().RescheduleTracker.Events)
	j.crash()
	j.expectStarts(2)
	must.StrContains(t, j.Run("job", "status", "app"), "Held")
}
