package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestScalingKeepsToThePolicyAndIsRecorded(t *testing.T) {
	t.Parallel()
	job := harness.Service("app", sleeper)
	job.TaskGroups[0].Scaling = &api.ScalingPolicy{Max: new(int64(3)), Policy: map[string]any{"cooldown": "1m"}}
	j := track(t, harness.Dev(t), job)
	j.deployment(0, "successful")
	first, policyID := j.firstRunning(), j.stored().TaskGroups[0].Scaling.ID

	for args, cause := range map[string]string{
		"app 4":                "greater than scaling policy maximum: 4 > 3",
		"app 0":                "less than scaling policy minimum: 0 < 1",
		"app -1":               "can't be negative",
		"app other 2":          "Group other not found",
		"-check-index 1 app 2": "Enforcing job modify index 1",
	} {
		must.StrContains(t, j.Command(strings.Fields("job scale "+args)...).Expect(1).Stderr(), cause)
	}
	must.StrContains(t, j.Run("job", "scaling-events", "app"), "No events found")

	j.Run("job", "scale", "app", "3")
	must.Eq(t, first.ID, j.firstRunning().ID)
	_, _, err := j.API.Jobs().Scale("app", "group", nil, "no metrics", true, map[string]any{"source": "test"}, nil)
	must.NoError(t, err)
	must.Eq(t, 1, *j.stored().Version)

	status, _, err := j.API.Jobs().ScaleStatus("app", nil)
	must.NoError(t, err)
	group := status.TaskGroups["group"]
	must.Eq(t, []int{3, 3, 3, 3}, []int{group.Desired, group.Placed, group.Running, group.Healthy})
	must.Eq(t, map[string]any{"source": "test"}, group.Events[0].Meta)
	must.Eq(t, 3, *group.Events[1].Count)
	must.StrContains(t, j.Run("job", "scaling-events", "-verbose", "app"), "no metrics")
	must.StrContains(t, j.Run("scaling", "policy", "list", "-job", "app"), policyID[:8])
	must.StrContains(t, j.Run("scaling", "policy", "info", policyID[:8]), `"cooldown": "1m"`)
}

func TestStoppingAJobSuspendsItsScalingPolicy(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // Nomad needs the job's source to turn the policy on again
	job := harness.Service("app", sleeper)
	job.TaskGroups[0].Scaling = &api.ScalingPolicy{Max: new(int64(3))}
	j := track(t, harness.Dev(t), job)
	policyID := j.stored().TaskGroups[0].Scaling.ID
	must.StrContains(t, j.Command("job", "start", "app").Expect(1).Stderr(), "has not been stopped")

	j.Run("job", "stop", "app")
	must.StrContains(t, j.Run("scaling", "policy", "info", policyID), "Enabled = false")
	j.Run("job", "start", "app")
	must.StrContains(t, j.Run("scaling", "policy", "info", policyID), "Enabled = true")
	must.Eq(t, 2, *j.firstRunning().Job.Version)

	j.Run("job", "stop", "-purge", "app")
	must.StrContains(t, j.Run("scaling", "policy", "list"), "No policies found")
}

func TestServersBoundScaling(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // Nomad rejects registrations only with ACLs
	a := harness.Start(t, harness.Options{Server: true, Config: "server { job_max_count = 5 }"})
	a.Register(harness.Batch("app", sleeper))
	a.Run("job", "scale", "-detach", "app", "5")
	must.StrContains(t, a.Command("job", "scale", "app", "6").Expect(1).Stderr(), "job_max_count: 6 > 5")

	_, _, err := a.API.Operator().SchedulerSetConfiguration(&api.SchedulerConfiguration{RejectJobRegistration: true}, nil)
	must.NoError(t, err)
	must.StrContains(t, a.Command("job", "scale", "app", "4").Expect(1).Stderr(), "403")
}

func TestATaggedVersionIsKeptAndCanBeRevertedTo(t *testing.T) {
	t.Parallel()
	j, _ := deployed(t, 1)
	j.Run("job", "tag", "apply", "-name", "known good", "-description", "the first", "app")
	for priority := range 8 {
		j.spec.Priority = new(60 + priority)
		j.Register(j.spec)
	}
	must.StrContains(t, j.Run("job", "history", "-version", "0", "app"), "the first")
	must.StrContains(t, j.Command("job", "tag", "apply", "-name", "known good", "app").Expect(1).Stderr(), "already exists")
	must.StrContains(t, j.Command("job", "revert", "app", "1").Expect(1).Stderr(), "version 1 not found")

	j.Run("job", "revert", "app", "known good")
	reverted := j.stored()
	must.Eq(t, 9, *reverted.Version)
	must.Eq(t, 50, *reverted.Priority)
	must.Nil(t, reverted.VersionTag)

	j.Run("job", "tag", "unset", "-name", "known good", "app")
	must.StrContains(t, j.Command("job", "revert", "app", "known good").Expect(1).Stderr(), "not found")
}

func TestRestartingAJobInPlaceAndByReplacing(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // Nomad returns before the tasks run again
	j, _ := deployed(t, 3)
	j.Command("job", "restart", "app").Expect(1) // it would have to ask
	must.StrContains(t, j.Run("job", "restart", "-yes", "-task", "other", "app"), "No allocations to restart")

	out := j.Run("job", "restart", "-on-error=fail", "-batch-size=50%", "-batch-wait=1ms", "app")
	must.Eq(t, 1, strings.Count(out, "Waiting 1ms"))
	j.Run("job", "restart", "-yes", "-batch-size=3", "-task", harness.TaskName, "app")
	j.Run("job", "restart", "-yes", "-batch-size=3", "-all-tasks", "app")
	for _, alloc := range j.allocs() {
		must.Eq(t, "running", alloc.TaskStates[harness.TaskName].State)
		must.Eq(t, 3, alloc.TaskStates[harness.TaskName].Restarts)
	}

	j.Run("job", "restart", "-yes", "-reschedule", "-no-shutdown-delay", "-batch-size=2", "app")
	for _, alloc := range j.WaitForAllocs("app", api.AllocClientStatusComplete, 3) {
		must.Eq(t, api.AllocClientStatusRunning, j.alloc(alloc.NextAllocation).ClientStatus)
	}

	system := track(t, j.Agent, onEveryNode("system", api.JobTypeSystem))
	old := system.firstRunning()
	j.Run("job", "restart", "-yes", "-reschedule", "system")
	must.NotEq(t, old.ID, system.firstRunning().ID)

	j.Register(harness.Batch("done", "true"))
	j.WaitForAllocs("done", api.AllocClientStatusComplete, 1)
	must.StrContains(t, j.Run("job", "restart", "-yes", "-reschedule", "done"), "No allocations to restart")
}

func TestOnErrorDecidesWhetherARestartGoesOn(t *testing.T) {
	t.Parallel()
	job := harness.Batch("app", "exit 1")
	job.TaskGroups[0].Count = new(2)
	j := track(t, harness.Dev(t), job)
	j.WaitForAllocs("app", api.AllocClientStatusFailed, 2)
	must.StrContains(t, j.Command("job", "restart", "-on-error=fail", "app").Expect(1).Stderr(), "1 error occurred")
	must.StrContains(t, j.Command("job", "restart", "-yes", "app").Expect(1).Stderr(), "2 errors occurred")
}

func TestSignallingRestartingAndStoppingAnAllocation(t *testing.T) {
	t.Parallel()
	j := track(t, harness.Dev(t), harness.Service("app", `trap 'echo signalled' USR1; echo started; while :; do sleep 0.1; done`))
	alloc := j.firstRunning()
	output := func() string { return j.Stdout(alloc) }
	harness.WaitForText(t, "started", output)
	must.StrContains(t, j.Command("alloc", "signal", alloc.ID, "other").Expect(1).Stderr(), "Could not find task named: other")

	j.Run("alloc", "signal", "-s", "SIGUSR1", alloc.ID[:8])
	harness.WaitForText(t, "signalled", output)
	j.Run("alloc", "restart", alloc.ID, harness.TaskName)
	harness.WaitForText(t, "signalled\nstarted", output)

	j.deployment(0, "successful")
	j.Run("alloc", "stop", alloc.ID)
	must.Eq(t, alloc.ID, j.firstRunning().PreviousAllocation)
	status, _ := j.HTTP(http.MethodPut, "/v1/allocation/00000000-0000-0000-0000-000000000000/stop", "")
	must.Eq(t, http.StatusNotFound, status)
}

func TestARetiredKeyIsWarnedOfOnce(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Server: true})
	spec := a.WriteFile("app.hcl", `job "app" {
  group "group" {
    network { mbits = 1 }
    task "task" {
      driver = "raw_exec"
      config { command = "true" }
    }
  }
}`)
	run := a.Command("job", "run", "-detach", spec).Expect(0)
	must.Eq(t, 1, strings.Count(run.Stdout()+run.Stderr(), "mbits has been deprecated"))
	must.StrNotContains(t, run.Stderr(), "mbits")
}
