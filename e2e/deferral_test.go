package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

// Each test here changes a template's data at an awkward moment, for every change mode at once.

func TestAChangeBeforeTheFirstStart(t *testing.T) {
	t.Parallel()
	f := newFleet(t, harness.Single(t))
	download := make(chan struct{})
	files := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		select {
		case <-download:
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(files.Close)
	f.run(func(a *app) {
		first := harness.Service("", fmt.Sprintf(`until [ -e %s/go ]; do sleep 0.1; done`, a.dir)).TaskGroups[0].Tasks[0]
		first.Name, first.Lifecycle = "first", &api.TaskLifecycle{Hook: "prestart"}
		a.group.Tasks = append(a.group.Tasks, first)
		a.task.Artifacts = []*api.TaskArtifact{{GetterSource: new(files.URL + "/file")}}
		a.task.Templates = append(a.task.Templates, &api.Template{EmbeddedTmpl: new(itemOf("nomad/jobs/" + a.mode)), DestPath: new("local/late")})
	})
	f.each(func(a *app) { f.agent.WaitForAllocs(a.mode, "running", 1) })
	f.set("during a prestart task")
	f.each(func(a *app) { a.touch("go"); a.awaitEvent("Downloading Artifacts") })
	f.set("during a download")
	close(download)
	f.each(func(a *app) { a.awaitEvent("Template: Missing: nomad.var.block(nomad/jobs/" + a.mode) })
	f.change("two")
	f.each(func(a *app) {
		setVariable(t, f.agent, "nomad/jobs/"+a.mode, "here")
		a.awaitServing("two")
		must.SliceLen(t, 1, a.loads())
	})
}

func TestAChangeDuringTheRestartDelay(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := newFleet(t, harness.Single(t))
	f.runUntilReady(func(a *app) { a.allowRestarts(1, 10*time.Second) })
	f.each(func(a *app) { a.touch("crash") })
	f.each(func(a *app) { a.awaitEvent("Restarting") })
	f.change("two")
	f.each(func(a *app) {
		a.awaitServing("two")
		must.SliceLen(t, 2, a.loads())
		if a.mode != "noop" {
			a.awaitEvent("Task hook message: Change deferred")
			a.awaitEvent("Task hook message: Deferred change settled")
		}
	})
}

func TestAChangeWhileTheDriverStartsTheProcess(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := newFleet(t, harness.Single(t))
	f.agent.RunJob(harness.Service("warm", "exec sleep 600"))
	supervisor := f.agent.Processes("internal-supervisor")
	must.SliceLen(t, 1, supervisor)
	must.NoError(t, syscall.Kill(supervisor[0], syscall.SIGSTOP))
	f.run(func(*app) {})
	f.each(func(a *app) { a.awaitFile("one") })
	f.change("two")
	must.NoError(t, syscall.Kill(supervisor[0], syscall.SIGCONT))
	f.awaitDelivery("two")
}

func TestAChangeBeforeTheHandlerExists(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	testhost.Require(t, runtime.GOOS == "linux", "/proc")
	f := newFleet(t, harness.Single(t))
	f.run(func(a *app) { a.touch("hold") })
	f.each(func(a *app) { a.awaitServing("one") })
	f.change("two")
	signalled := f.apps[0]
	signalled.awaitEvent("Change deferred (signal SIGHUP)")
	f.each(func(a *app) { a.remove("hold") })
	f.awaitDelivery("two")
	must.Zero(t, signalled.state().Restarts)
}

func TestASignalThatKillsAYoungProcessCostsNoAttempt(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := newFleet(t, harness.Single(t), "signal")
	f.runUntilReady(func(a *app) { a.task.Env["ON_HUP"] = "exit 129" })
	f.set("two")
	f.awaitDelivery("two")
	f.apps[0].awaitEvent("Terminated: Exit Code: 129")
}

func TestAGoodRenderRescuesATaskThatABadOneCrashed(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := newFleet(t, harness.Single(t), "signal", "restart")
	f.runUntilReady(func(a *app) { a.allowRestarts(1000, time.Second) })
	f.set("bad")
	f.each(func(a *app) { a.awaitRestarts(3) })
	f.set("two")
	f.awaitDelivery("two")
}

func TestABurstOfChangesFromSubmissionOn(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := newFleet(t, harness.Single(t))
	f.run(func(*app) {})
	f.burst(func() bool { return len(f.apps[0].loads()) > 3 })
	f.set("last")
	f.awaitDelivery("last")
	must.Zero(t, f.apps[0].state().Restarts)
}

func TestABurstOfChangesAsTheTaskKeepsExiting(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := newFleet(t, harness.Single(t))
	f.runUntilReady(func(a *app) { a.allowRestarts(1000, 50*time.Millisecond) })
	f.burst(func() bool {
		f.each(func(a *app) { a.touch("crash") })
		return f.apps[0].state().Restarts >= 8
	})
	f.set("last")
	f.awaitDelivery("last")
}

func TestAChangeAfterAPrestartTaskHasFinished(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := newFleet(t, harness.Single(t))
	f.runUntilReady(func(a *app) {
		first := harness.Service("", "true").TaskGroups[0].Tasks[0]
		first.Name, first.Lifecycle, first.Templates = "first", &api.TaskLifecycle{Hook: "prestart"}, a.task.Templates
		a.group.Tasks = append(a.group.Tasks, first)
	})
	f.change("two")
	f.awaitDelivery("two")
	f.each(func(a *app) {
		first := f.agent.WaitForAllocs(a.mode, "running", 1)[0].TaskStates["first"]
		must.Eq(t, "Terminated", first.Events[len(first.Events)-1].Type)
		must.Zero(t, first.Restarts)
	})
}

func TestAChangeWhileTheTaskStops(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	for name, c := range map[string]struct {
		adjust     func(*app)
		interrupts string
	}{
		"its shutdown delay":         {func(a *app) { a.task.ShutdownDelay = time.Hour }, ""},
		"its group's shutdown delay": {func(a *app) { a.group.ShutdownDelay = new(time.Hour) }, ""},
		"its kill timeout":           {func(a *app) { a.task.KillTimeout, a.task.Env["ON_INT"] = new(5*time.Minute), ":" }, "INT\n"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFleet(t, harness.Start(t, harness.Options{Server: true, Client: true, Config: `client { max_kill_timeout = "1h" }`}))
			f.runUntilReady(c.adjust)
			f.each(func(a *app) { f.agent.Run("job", "stop", "-detach", a.mode) })
			// The client learns of the stops no later than of a job that follows them.
			f.agent.RunJob(harness.Service("later", "exec sleep 600"))
			f.change("two")
			f.each(func(a *app) {
				if a.mode == "signal" || a.mode == "script" {
					a.awaitServing("two")
				}
			})
			f.each(func(a *app) {
				a.touch("crash")
				f.agent.WaitForAllocs(a.mode, "complete", 1)
				must.Zero(t, a.state().Restarts)
				must.Eq(t, c.interrupts, a.read("interrupts"))
			})
		})
	}
}

// fleetOnAClient runs the fleet on a client whose absence the server overlooks.
func fleetOnAClient(t *testing.T, modes ...string) *fleet {
	cluster := harness.StartCluster(t, 1, 1, `server { heartbeat_grace = "10m" }`)
	f := newFleet(t, cluster.Servers[0], modes...)
	f.client = cluster.Clients[0]
	return f
}

func TestAChangeWhileTheClientIsDown(t *testing.T) {
	t.Parallel()
	f := fleetOnAClient(t)
	f.runUntilReady(func(*app) {})
	f.client.Kill()
	f.set("two")
	f.client.Start()
	f.awaitDelivery("two")
}

func TestAChangeAndAnExitWhileTheClientIsDown(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := fleetOnAClient(t)
	f.runUntilReady(func(a *app) { a.allowRestarts(1, 50*time.Millisecond) })
	f.client.Kill()
	f.set("two")
	f.each(func(a *app) { a.touch("crash"); harness.WaitForExit(t, a.loads()[0].pid) })
	f.client.Start()
	f.each(func(a *app) { a.awaitServing("two") })
}

func TestAClientRestartDuringTheSplay(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	f := fleetOnAClient(t)
	f.runUntilReady(func(a *app) { a.task.Templates[0].Splay = new(8 * time.Second) })
	f.change("two")
	f.client.Kill()
	f.client.Start()
	f.awaitDelivery("two")
}
