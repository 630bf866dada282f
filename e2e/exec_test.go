package e2e

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// outOfReach has a client advertise an address that hangs up on all, so the CLI has to go through its own agent.
func outOfReach(t *testing.T) (config string) {
	deaf := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	t.Cleanup(deaf.Close)
	return fmt.Sprintf("advertise { http = %q }", deaf.Listener.Addr())
}

func idleWithAction() *api.Job {
	job := harness.Service("idle", "exec sleep 600")
	job.TaskGroups[0].Tasks[0].Actions = []*api.Action{
		{Name: "greet", Command: "/bin/sh", Args: []string{"-c", `echo "hello from $NOMAD_TASK_NAME"; exit 4`}},
	}
	return job
}

func TestATaskIsReachedThroughEveryAgent(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, "")
	c.AddClient(harness.Options{Config: outOfReach(t)})
	alloc := c.Leader().RunJob(idleWithAction())
	c.Leader().PID(alloc)
	c.AddClient(harness.Options{})

	input := []byte(strings.Repeat(rand.Text()+"\x00\xff\n", 20000))
	for _, a := range append(c.Servers, c.Clients...) {
		var stdout, stderr bytes.Buffer
		command := []string{"/bin/sh", "-c", "cat; echo $NOMAD_ALLOC_ID >&2; exit 7"}
		code, err := a.API.Allocations().Exec(t.Context(), alloc, harness.TaskName, false, command, bytes.NewReader(input), &stdout, &stderr, nil, nil)
		must.NoError(t, err)
		must.Eq(t, 7, code)
		must.True(t, bytes.Equal(input, stdout.Bytes()))
		must.Eq(t, alloc.ID+"\n", stderr.String())

		must.Eq(t, "hello from task\n", a.Command("action", "-job", "idle", "-alloc", alloc.ID, "greet").Expect(4).Stdout())
		must.StrContains(t, a.Run("alloc", "fs", alloc.ID, "task/local"), "pid")
		_, err = a.API.Allocations().Stats(alloc, nil)
		must.NoError(t, err)
		must.StrContains(t, a.Run("node", "status", "-stats", alloc.NodeID), "CPU Stats")
	}
}

func TestExecAndActions(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	alloc := a.RunJob(idleWithAction())
	pid := a.PID(alloc)

	must.Eq(t, fmt.Sprintln(pid), a.Run("exec", "-job", "idle", "cat", "local/pid"))
	a.Command("alloc", "exec", alloc.ID, "sh", "-c", "kill -9 $$").Expect(137)
	must.StrContains(t, a.Command("alloc", "exec", alloc.ID, "nowhere").Expect(1).Stderr(), `"nowhere"`)
	must.StrContains(t, a.Command("alloc", "exec", "-task", "other", alloc.ID, "true").Expect(1).Stderr(), "Could not find task named: other")
	a.Command("job", "action", "-job", "idle", "-group", "group", "-task", "task", "greet").Expect(4)
	_, actions := a.HTTP(http.MethodGet, "/v1/job/idle/actions", "")
	must.StrContains(t, actions, `"Name":"greet"`)
}

func TestAnExecEndsWithItsSessionAndWithItsTask(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Dev(t)
	alloc := a.RunJob(idleWithAction())
	sleeper := func() (*harness.Command, int) {
		session := a.Command("alloc", "exec", alloc.ID, "sh", "-c", "echo $$; exec sleep 600")
		harness.WaitForText(t, "\n", session.Stdout)
		pid, err := strconv.Atoi(strings.TrimSpace(session.Stdout()))
		must.NoError(t, err)
		return session, pid
	}
	session, pid := sleeper()
	session.Signal(syscall.SIGINT)
	session.Expect(1)
	harness.WaitForExit(t, pid)

	session, pid = sleeper()
	a.Run("job", "stop", "-detach", "idle")
	session.Expect(137)
	harness.WaitForExit(t, pid)
	a.WaitForAllocs("idle", "complete", 1)
	must.StrContains(t, a.Command("alloc", "exec", alloc.ID, "true").Expect(1).Stderr(), `task "task" is not running`)
}

func TestExecPassesItsArgumentsAndNamesFaults(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Single(t)
	alloc := a.RunJob(idleWithAction())
	a.Kill()
	a.Start()
	must.Eq(t, "-h\n", a.Run("alloc", "exec", alloc.ID, "--", "printf", `%s\n`, "-h"))
	must.StrContains(t, a.Run("alloc", "exec", "-h"), "Usage: nomad alloc exec")
	long := strings.Repeat("é", 100) // more than a closing message holds
	must.StrContains(t, a.Command("action", "-job", "idle", "-alloc", alloc.ID, long).Expect(1).Stderr(), "action éé")
}

func TestExecOnATerminal(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 0, "")
	c.AddClient(harness.Options{Config: outOfReach(t)})
	a := c.Servers[0]
	alloc := a.RunJob(idleWithAction())

	shell := a.Terminal("alloc", "exec", alloc.ID, "sh", "-c", `trap 'exit 9' INT; while :; do stty size; sleep 0.1; done`)
	harness.WaitForText(t, "24 80\r\n", shell.Stdout)
	shell.Resize(50, 132)
	harness.WaitForText(t, "50 132\r\n", shell.Stdout)
	shell.Type("\x03")
	shell.Expect(9)

	echo := a.Terminal("alloc", "exec", alloc.ID, "sh", "-c", `echo ready; while read -r line; do echo "[$line]"; done`)
	harness.WaitForText(t, "ready", echo.Stdout)
	echo.Type("one ~.\r~~two\r")
	harness.WaitForText(t, "[one ~.]", echo.Stdout)
	harness.WaitForText(t, "[~two]", echo.Stdout)
	echo.Type("~.")
	echo.Expect(1)
}

func TestExecFromABrowser(t *testing.T) {
	t.Parallel()
	a := harness.Single(t)
	alloc := a.RunJob(idleWithAction())
	query := url.Values{"task": {harness.TaskName}, "command": {`["/bin/sh","-c","exit 3"]`}, "ws_handshake": {"true"}}
	address := "ws://" + a.HTTPAddr + "/v1/client/allocation/" + alloc.ID + "/exec?" + query.Encode()

	_, response, err := websocket.DefaultDialer.Dial(address, http.Header{"Origin": {"http://elsewhere.test"}})
	must.Error(t, err)
	defer response.Body.Close()
	must.Eq(t, http.StatusForbidden, response.StatusCode)

	ws, response, err := websocket.DefaultDialer.Dial(address, http.Header{"Origin": {a.URL("")}})
	must.NoError(t, err)
	defer response.Body.Close()
	defer ws.Close()
	must.NoError(t, ws.WriteJSON(map[string]any{"version": 1, "auth_token": ""}))
	must.NoError(t, ws.WriteJSON(api.ExecStreamingInput{Stdin: &api.ExecStreamingIOOperation{Close: true}}))
	var output api.ExecStreamingOutput
	for !output.Exited {
		must.NoError(t, ws.ReadJSON(&output))
	}
	must.Eq(t, 3, output.Result.ExitCode)
}

func TestRemoteExecCanBeDisabled(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Config: "client { disable_remote_exec = true }"})
	alloc := a.RunJob(idleWithAction())
	must.StrContains(t, a.Command("alloc", "exec", alloc.ID, "true").Expect(1).Stderr(), "Permission denied")
	must.StrContains(t, a.Command("action", "-job", "idle", "-alloc", alloc.ID, "greet").Expect(1).Stderr(), "Permission denied")
}

func TestStatistics(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	alloc := a.RunJob(harness.Service("busy", "while :; do :; done"))
	pid := strconv.Itoa(a.PID(alloc))
	harness.Eventually(t, "the task and its host are seen to be busy", func() error {
		usage, usageErr := a.API.Allocations().Stats(alloc, nil)
		host, hostErr := a.API.Nodes().Stats(alloc.NodeID, nil)
		if err := errors.Join(usageErr, hostErr); err != nil {
			return err
		}
		if usage.ResourceUsage.CpuStats.TotalTicks == 0 || host.CPUTicksConsumed == 0 {
			return errors.New("no CPU is in use")
		}
		must.Positive(t, usage.Tasks[harness.TaskName].Pids[pid].MemoryStats.RSS)
		must.Positive(t, host.AllocDirStats.Size)
		return nil
	})
	must.StrContains(t, a.Run("alloc", "status", "-stats", alloc.ID), "RSS")
	must.StrContains(t, a.Run("node", "status", "-self", "-stats"), "Host Resource Utilization")
}
