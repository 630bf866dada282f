package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// patient answers checks in a task's place. While it is sick, it fails them with what they sent.
type patient struct {
	*httptest.Server
	sick atomic.Bool
}

// checked returns a job like serving's. The task's service has the HTTP check "pulse", and the group's the TCP check "door".
func checked(t *testing.T) (*api.Job, *patient) {
	p := &patient{}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); p.sick.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			fmt.Fprint(w, r.Method, " ", r.URL, " ", r.Header.Get("X-Job"), " ", string(body))
		}
	}))
	t.Cleanup(p.Close)
	job := serving(sleeper)
	group := job.TaskGroups[0]
	group.Networks[0] = &api.NetworkResource{ReservedPorts: []api.Port{{Label: "http", Value: p.Listener.Addr().(*net.TCPAddr).Port}}}
	group.Services[0].Checks = []api.ServiceCheck{{Name: "door", Type: "tcp", Interval: time.Second, Timeout: time.Minute}}
	group.Tasks[0].Services[0].Checks = []api.ServiceCheck{{
		Name: "pulse", Type: "http", Interval: time.Second, Timeout: time.Minute,
		Method: "POST", Path: "/${NOMAD_JOB_ID}?a=b", Header: map[string][]string{"X-Job": {"${NOMAD_JOB_ID}"}}, Body: "${NOMAD_JOB_ID}",
	}}
	return job, p
}

func pulseOf(job *api.Job) *api.ServiceCheck {
	return &job.TaskGroups[0].Tasks[0].Services[0].Checks[0]
}

func waitForCheck(t *testing.T, a *harness.Agent, allocID, name, status string) (found api.AllocCheckStatus) {
	t.Helper()
	harness.Eventually(t, name+" shows "+status, func() error {
		results, err := a.API.Allocations().Checks(allocID, nil)
		for _, found = range results {
			if found.Check == name && found.Status == status {
				return nil
			}
		}
		return fmt.Errorf("the results are %v: %w", results, err)
	})
	return found
}

// expectChecksToGate runs a job through one agent, and reads of it through another.
func expectChecksToGate(t *testing.T, writer, reader *harness.Agent) {
	job, p := checked(t)
	p.sick.Store(true)
	j := track(t, writer, job)
	alloc := j.firstRunning()
	waitForServices(t, reader, "inner", "outer")
	pulse := waitForCheck(t, reader, alloc.ID, "pulse", "failure")
	must.Eq(t, api.AllocCheckStatus{
		ID: pulse.ID, Check: "pulse", Group: alloc.Name, Task: harness.TaskName, Service: "inner", Mode: "healthiness",
		Status: "failure", StatusCode: 503, Output: "POST /app?a=b app ${NOMAD_JOB_ID}", Timestamp: pulse.Timestamp,
	}, pulse)
	must.Eq(t, "nomad: tcp ok", waitForCheck(t, writer, alloc.ID, "door", "success").Output)
	must.StrContains(t, reader.Run("alloc", "checks", alloc.ID[:8]), "StatusCode  =  503\n")
	must.StrContains(t, reader.Run("alloc", "status", alloc.ID), "outer    (group)  door   healthiness  success\n")
	j.healthy(0, 0)

	p.sick.Store(false)
	j.deployment(0, "successful")
	p.Close()
	must.StrHasPrefix(t, "dial tcp", waitForCheck(t, reader, alloc.ID, "door", "failure").Output)

	j.Run("job", "stop", "-detach", "app")
	waitForServices(t, reader)
	status, _ := reader.HTTP(http.MethodGet, "/v1/job/other/services", "")
	must.Eq(t, http.StatusNotFound, status)
}

func TestChecksGateADeployment(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 1, "")
	expectChecksToGate(t, c.Servers[0], c.Clients[0])
}

func TestChecksOnANomadClient(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 0, "")
	expectChecksToGate(t, c.Servers[0], c.AddClient(harness.Options{Binary: harness.Stock(t)}))
}

func TestChecksUnderANomadServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Options{Binary: harness.Stock(t)})
	expectChecksToGate(t, r.server, r.client)
}

func TestAFailingCheckFailsADeploymentUnlessIgnored(t *testing.T) {
	t.Parallel()
	job, p := checked(t)
	p.sick.Store(true)
	job.TaskGroups[0].Update.HealthyDeadline = new(time.Second)
	j := track(t, harness.Dev(t), job)
	j.deployment(0, "failed")

	job.TaskGroups[0].Update.HealthyDeadline, pulseOf(job).OnUpdate = nil, "ignore"
	j.change(otherSleeper)
	j.deployment(1, "successful")
	must.Eq(t, "readiness", waitForCheck(t, j.Agent, j.firstRunning().ID, "pulse", "failure").Mode)
}

func TestCheckRestartUsesUpAttempts(t *testing.T) {
	t.Parallel()
	job, p := checked(t)
	job.TaskGroups[0].RestartPolicy = &api.RestartPolicy{Attempts: new(1), Delay: new(time.Millisecond), Mode: new("fail")}
	pulseOf(job).CheckRestart = &api.CheckRestart{Limit: 2, Grace: new(time.Millisecond)}
	j := track(t, harness.Dev(t), job)
	j.deployment(0, "successful")

	p.sick.Store(true)
	task := j.WaitForAllocs("app", "failed", 1)[0].TaskStates[harness.TaskName]
	must.Eq(t, 1, task.Restarts)
	must.True(t, slices.ContainsFunc(task.Events, func(e *api.TaskEvent) bool { return e.DisplayMessage == `healthcheck: check "pulse" unhealthy` }))
	waitForServices(t, j.Agent)
}
