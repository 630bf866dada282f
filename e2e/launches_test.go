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

const everySecond = `
job "echo" {
  type = "batch"
  periodic {
    cron    = "*/1 * * * * * *"
    enabled = %t
  }
  task "say" {
    driver = "raw_exec"
    config {
      command = "/bin/echo"
      args    = ["word"]
    }
  }
}`

// childrenOf returns the stored children of a job.
func childrenOf(a *harness.Agent, parent string) ([]*api.JobListStub, error) {
	children, _, err := a.API.Jobs().List(&api.QueryOptions{Filter: fmt.Sprintf("ParentID == %q", parent)})
	return children, err
}

func waitForChildren(t *testing.T, a *harness.Agent, parent string, count int) (children []*api.JobListStub) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint(count, " children have finished"), func() (err error) {
		children, err = childrenOf(a, parent)
		dead := 0
		for _, child := range children {
			if child.Status == "dead" {
				dead++
			}
		}
		if err == nil && dead < count {
			err = fmt.Errorf("%d have", dead)
		}
		return err
	})
	return children
}

// The shape in which the drift of summaries was reported.
func TestFinishedLaunchesCountOnceAsDead(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, 3, 1, "")
	a := cluster.Clients[0]
	must.StrContains(t, a.Run("job", "run", a.WriteFile("echo.hcl", fmt.Sprintf(everySecond, true))), "next launch time")
	launched := len(waitForChildren(t, a, "echo", 3))
	must.StrContains(t, a.Run("status", "echo"), "Next Periodic Launch")

	first := cluster.Leader()
	first.Kill()
	waitForChildren(t, a, "echo", launched+3)
	a.Run("job", "run", a.WriteFile("echo.hcl", fmt.Sprintf(everySecond, false)))
	children, err := childrenOf(a, "echo")
	must.NoError(t, err)
	expect := func() {
		t.Helper()
		harness.WaitForText(t, fmt.Sprint("Pending Running Dead 0 0 ", len(children), " "), func() string {
			status := a.Command("status", "echo")
			status.Wait()
			return strings.Join(strings.Fields(status.Stdout()), " ") + " "
		})
	}
	expect()
	for _, child := range children {
		alloc := a.WaitForAllocs(child.ID, "complete", 1)[0]
		must.Eq(t, "word\n", a.Run("alloc", "logs", alloc.ID))
	}

	first.Start()
	for _, server := range cluster.Servers {
		server.Kill()
	}
	for _, server := range cluster.Servers {
		server.Launch()
	}
	expect()
	collectUntil(t, a, "the children are collected", func() bool {
		left, err := childrenOf(a, "echo")
		return err == nil && len(left) == 0
	})
	expect()
}

func TestDispatchCarriesPayloadAndMeta(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := harness.Batch("convert", `cat "$NOMAD_TASK_DIR/in/put"; echo " $NOMAD_META_format [$NOMAD_META_quality]"`)
	job.ParameterizedJob = &api.ParameterizedJobConfig{MetaRequired: []string{"format"}, MetaOptional: []string{"quality"}}
	job.TaskGroups[0].Tasks[0].DispatchPayload = &api.DispatchPayloadConfig{File: "in/put"}
	a.Register(job)
	payload := a.WriteFile("payload", "\ufeff bytes\r\n")

	for want, args := range map[string][]string{
		"required meta keys: [format]":       {"convert"},
		"unpermitted metadata keys: [other]": {"-meta", "format=a", "-meta", "other=b", "convert"},
		"Payload exceeds maximum size":       {"-meta", "format=a", "convert", a.WriteFile("big", strings.Repeat("x", 16<<10+1))},
	} {
		must.StrContains(t, a.Command(append([]string{"job", "dispatch"}, args...)...).Expect(1).Stderr(), want)
	}
	status, _ := a.HTTP(http.MethodPut, "/v1/job/convert/dispatch/payload", strings.Repeat("x", 16<<10+1))
	must.Eq(t, http.StatusInternalServerError, status)

	for range 2 {
		a.Run("job", "dispatch", "-meta", "format=a=b", "-idempotency-token", "once", "-id-prefix-template", "night", "conv", payload)
	}
	children := waitForChildren(t, a, "convert", 1)
	must.Len(t, 1, children)
	must.StrHasPrefix(t, "convert/dispatch-night-", children[0].ID)
	must.Eq(t, "\ufeff bytes\r\n a=b []\n", a.Stdout(a.WaitForAllocs(children[0].ID, "complete", 1)[0]))
	child, _, err := a.API.Jobs().Info(children[0].ID, nil)
	must.NoError(t, err)
	must.Eq(t, "\ufeff bytes\r\n", string(child.Payload))
}

func TestBadScheduleIsRefused(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	for want, periodic := range map[string]*api.PeriodicConfig{
		"Invalid cron spec": {Specs: []string{"61 * * * *"}},
		"Invalid time zone": {Specs: []string{"@daily"}, TimeZone: new("Mars/Olympus")},
	} {
		job := harness.Batch("bad", "true")
		job.Periodic = periodic
		_, _, err := a.API.Jobs().Register(job, nil)
		must.ErrorContains(t, err, want)
	}
	must.StrContains(t, a.Run("job", "status"), "No running jobs")
}
