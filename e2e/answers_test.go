package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// These are small things that programs written for Nomad rely on.

func TestAnAllocationHasWhatCallersReadUnchecked(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := harness.Service("app", sleeper).Constrain(api.NewConstraint("${attr.driver.raw_exec}", "=", "1"))
	alloc := a.RunJob(job)
	must.NotNil(t, alloc.NetworkStatus)
	must.NotNil(t, alloc.TaskStates[harness.TaskName].Events[0].Details)
	must.Positive(t, alloc.Metrics.AllocationTime)

	status := a.Run("eval", "status", "-verbose", alloc.EvalID)
	must.StrContains(t, strings.Join(strings.Fields(status), " "), "Allocations ID Node ID Task Group")
	must.StrContains(t, status, alloc.ID)
}

func TestAParentsPlanIsThatOfALaunch(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	spec := a.WriteFile("echo.hcl", fmt.Sprintf(everySecond, true))
	must.StrContains(t, a.Command("job", "plan", spec).Expect(1).Stdout(), "(1 create)")

	job := harness.Batch("nowhere", "true").Constrain(api.NewConstraint("${meta.absent}", "=", "yes"))
	job.ParameterizedJob = &api.ParameterizedJobConfig{}
	plan, _, err := a.API.Jobs().Plan(job, false, nil)
	must.NoError(t, err)
	must.MapContainsKey(t, plan.FailedTGAllocs, "group")
	_, jobs := a.HTTP(http.MethodGet, "/v1/jobs", "")
	must.Eq(t, "[]", jobs)
}

func TestADispatchWithoutAPayloadGivesAnEmptyFile(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := harness.Batch("app", "test -x local/input && test ! -s local/input")
	job.ParameterizedJob = &api.ParameterizedJobConfig{}
	job.TaskGroups[0].Tasks[0].DispatchPayload = &api.DispatchPayloadConfig{File: "input"}
	a.Register(job)
	child, _, err := a.API.Jobs().Dispatch("app", nil, nil, "", nil)
	must.NoError(t, err)
	a.WaitForAllocs(child.DispatchedJobID, api.AllocClientStatusComplete, 1)
}

func TestATaskSeesThePortsInItsSiblingsResources(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := harness.Batch("app", `echo "$NOMAD_ADDR_db_sql $NOMAD_IP_db_sql:$NOMAD_PORT_db_sql"`)
	db := harness.Batch("app", "true").TaskGroups[0].Tasks[0]
	db.Name, db.Resources.Networks = "db", []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "sql"}}}}
	job.TaskGroups[0].AddTask(db)
	a.Register(job)
	alloc := a.WaitForAllocs("app", api.AllocClientStatusComplete, 1)[0]
	network := alloc.AllocatedResources.Tasks["db"].Networks[0]
	must.Eq(t, fmt.Sprintf("%s:%d %[1]s:%[2]d\n", network.IP, network.DynamicPorts[0].Value), a.Stdout(alloc))
}

func TestAMissingCommandWithNoAttemptsBlamesThePolicy(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := harness.Batch("app", "")
	job.TaskGroups[0].Tasks[0].Config["command"] = "no-such-program"
	a.Register(job)
	events := a.WaitForAllocs("app", api.AllocClientStatusFailed, 1)[0].TaskStates[harness.TaskName].Events
	must.Eq(t, "Policy allows no restarts", events[3].DisplayMessage)
}

func TestAnswersAboutWhatIsNotThere(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Server: true})
	evalID, _, err := a.API.Jobs().Deregister("none", false, nil)
	must.NoError(t, err)
	must.Eq(t, "", evalID)

	_, _, err = a.API.Jobs().Scale("", "group", new(1), "", false, nil, nil)
	must.ErrorContains(t, err, "400")

	token, _, err := a.API.ACLTokens().Self(nil)
	must.NoError(t, err)
	must.Eq(t, "acls-disabled", token.AccessorID)

	key, _, err := a.API.Keyring().Rotate(nil, nil)
	must.NoError(t, err)
	must.Zero(t, key.CreateIndex)
}

func TestTrackedVersionsAreConfigurable(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // with room for one, Nomad lists the stable version and not the current one
	for kept, want := range map[int][]uint64{1: {3, 0}, 3: {3, 2, 0}} {
		a := harness.Start(t, harness.Options{Server: true, Config: fmt.Sprintf("server { job_tracked_versions = %d }", kept)})
		for version := range 4 {
			a.Register(harness.Service("app", fmt.Sprint("sleep ", version)))
			if version == 0 {
				_, _, err := a.API.Jobs().Stable("app", 0, true, nil)
				must.NoError(t, err)
			}
		}
		jobs, _, _, err := a.API.Jobs().Versions("app", false, nil)
		must.NoError(t, err)
		var versions []uint64
		for _, job := range jobs {
			versions = append(versions, *job.Version)
		}
		must.Eq(t, want, versions)
	}
}
