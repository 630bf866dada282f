package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// expectPage waits until the web service of an allocation serves path from the process pid.
func expectPage(t *testing.T, alloc *api.Allocation, path string, pid int) {
	t.Helper()
	port := alloc.AllocatedResources.Shared.Ports[0]
	var page string
	harness.Eventually(t, "the task serves "+path, func() (err error) {
		_, page, err = harness.Fetch(http.MethodGet, fmt.Sprintf("http://%s:%d%s", port.HostIP, port.Value, path), "")
		return err
	})
	must.Eq(t, strconv.Itoa(pid), page)
}

func TestATaskOutlivesItsAgent(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			a := harness.Single(t)
			alloc := a.RunJob(a.WebService("web"))
			pid := a.PID(alloc)
			expectPage(t, alloc, "/before", pid)

			a.Signal(signal)
			a.Wait()
			expectPage(t, alloc, "/during", pid)
			a.Start()
			expectPage(t, alloc, "/after", pid)
			harness.WaitForText(t, "served /before\nserved /during\nserved /after\n", func() string { return a.Stdout(alloc) })
			must.Eq(t, alloc.ID, a.WaitForAllocs("web", "running", 1)[0].ID)

			a.Run("job", "stop", "-detach", "web")
			harness.WaitForExit(t, pid)
		})
	}
}

func TestATaskOutlivesItsSupervisor(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Single(t)
	alloc := a.RunJob(a.WebService("web"))
	pid := a.PID(alloc)
	expectPage(t, alloc, "/before", pid)

	supervisors := a.Processes("internal-supervisor")
	must.Len(t, 1, supervisors)
	must.NoError(t, syscall.Kill(supervisors[0], syscall.SIGKILL))
	harness.WaitForExit(t, supervisors[0])
	expectPage(t, alloc, "/after", pid)
	harness.WaitForText(t, "served /after\n", func() string { return a.Stdout(alloc) })

	a.Run("job", "stop", "-detach", "web")
	harness.WaitForExit(t, pid)
}

func TestAnExitWhileTheAgentIsDownIsKept(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Single(t)
	job := harness.Batch("once", `until [ -e "$GO" ]; do sleep 0.1; done; echo last words; exit 7`)
	job.TaskGroups[0].Tasks[0].Env = map[string]string{"GO": a.Dir + "/go"}
	alloc := a.RunJob(job)
	pid := a.PID(alloc)

	a.Kill()
	a.WriteFile("go", "")
	harness.WaitForExit(t, pid)
	a.Start()

	events := a.WaitForAllocs("once", "failed", 1)[0].TaskStates[harness.TaskName].Events
	i := slices.IndexFunc(events, func(e *api.TaskEvent) bool { return e.Type == api.TaskTerminated })
	must.NonNegative(t, i)
	must.Eq(t, 7, events[i].ExitCode)
	must.Eq(t, "last words\n", a.Stdout(alloc))
}

func TestADevAgentTakesItsTasksWithIt(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	pid := a.PID(a.RunJob(harness.Service("idle", "exec sleep 600")))
	a.Stop()
	harness.WaitForExit(t, pid)
}

func TestSIGHUPLeavesTheAgentRunning(t *testing.T) {
	t.Parallel()
	a := harness.Single(t)
	a.Signal(syscall.SIGHUP)
	a.Register(harness.Batch("after", "true"))
	a.WaitForAllocs("after", "complete", 1)
}
