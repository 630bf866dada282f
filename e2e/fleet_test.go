package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// appScript takes V from its environment, or else from its file, at its start
// and on SIGHUP, and exits if that is "bad". It has no handler while the file
// "hold" exists, and exits when it finds the file "crash".
const appScript = `
cd "$CONTROL"
ln -sfn "$NOMAD_TASK_DIR" local
given=$V
load() {
  [ -n "$given" ] || . local/conf
  [ "$V" != bad ] || exit 1
  echo "$$ $V" >>loads
}
trap 'echo INT >>interrupts; ${ON_INT:-exit 0}' INT
load
while [ -e hold ]; do sleep 0.1; done
trap "${ON_HUP:-load}" HUP
echo yes >ready
until [ -e crash ]; do sleep 0.1; done
rm crash
exit 1
`

// reloadScript records a load on behalf of the task's process.
const reloadScript = `. local/conf; echo "$(cat local/pid) $V" >>"$CONTROL/loads"`

// fleet is one job for each change mode, all fed by one variable, and none rescheduled.
type fleet struct {
	t             *testing.T
	agent, client *harness.Agent
	apps          []*app
}

// app is the job that is named after a change mode.
type app struct {
	*fleet
	mode, dir string
	job       *api.Job
	group     *api.TaskGroup
	task      *api.Task
}

func setVariable(t testing.TB, a *harness.Agent, path, value string) {
	t.Helper()
	harness.Eventually(t, path+" is written", func() error { // a new cluster may have no key yet
		_, _, err := a.API.Variables().Create(&api.Variable{Path: path, Items: api.VariableItems{"v": value}}, nil)
		return err
	})
}

func itemOf(path string) string { return `{{ with nomadVar "` + path + `" }}{{ .v }}{{ end }}` }

// promptTemplate returns a template that is written and acted on without delay.
func promptTemplate(text, destination, mode string) *api.Template {
	template := &api.Template{
		EmbeddedTmpl: &text, DestPath: &destination, ChangeMode: &mode,
		Splay: new(time.Duration(0)), Wait: &api.WaitConfig{Min: new(time.Duration(0)), Max: new(time.Duration(0))},
	}
	if mode == "signal" {
		template.ChangeSignal = new("SIGHUP")
	}
	return template
}

func newFleet(t *testing.T, agent *harness.Agent, modes ...string) *fleet {
	if modes == nil {
		modes = []string{"signal", "script", "restart", "noop"}
	}
	f := &fleet{t: t, agent: agent}
	for _, mode := range modes {
		script := agent.WriteFile(mode+"/app", appScript)
		a := &app{fleet: f, mode: mode, dir: filepath.Dir(script), job: harness.Service(mode, `. "$CONTROL/app"`)}
		a.group, a.task = a.job.TaskGroups[0], a.job.TaskGroups[0].Tasks[0]
		template := promptTemplate(`V="`+itemOf("nomad/jobs")+`"`, "local/conf", mode)
		template.Envvars = new(mode == "restart" || mode == "noop")
		if mode == "script" {
			template.ChangeScript = &api.ChangeScript{
				Command: new("/bin/sh"), Args: []string{"-c", reloadScript}, Timeout: new(time.Minute), FailOnError: new(true),
			}
		}
		a.task.Env, a.task.Templates = map[string]string{"CONTROL": a.dir, "V": ""}, []*api.Template{template}
		f.apps = append(f.apps, a)
	}
	f.set("one")
	return f
}

func (f *fleet) each(do func(*app)) {
	f.t.Helper()
	for _, a := range f.apps {
		do(a)
	}
}

func (f *fleet) run(adjust func(*app)) {
	f.each(func(a *app) { adjust(a); f.agent.Register(a.job) })
}

func (f *fleet) runUntilReady(adjust func(*app)) {
	f.run(adjust)
	f.each(func(a *app) {
		harness.WaitForText(f.t, "yes", func() string { return a.read("ready") })
		a.awaitServing("one")
	})
}

func (f *fleet) set(value string) { setVariable(f.t, f.agent, "nomad/jobs", value) }

// change sets the variable, and waits until every file shows it.
func (f *fleet) change(value string) {
	f.set(value)
	f.each(func(a *app) { a.awaitFile(value) })
}

// burst changes the variable many times a second, until enough.
func (f *fleet) burst(enough func() bool) {
	n := 0
	harness.Eventually(f.t, "the burst has had its effect", func() error {
		for range 3 {
			n++
			f.set(strconv.Itoa(n))
		}
		if !enough() {
			return errors.New("it has not")
		}
		return nil
	})
}

// awaitDelivery waits until each task has what its change mode promises.
func (f *fleet) awaitDelivery(value string) {
	f.t.Helper()
	f.each(func(a *app) {
		if a.awaitFile(value); a.mode != "noop" {
			a.awaitServing(value)
		}
		f.agent.WaitForAllocs(a.mode, "running", 1)
	})
}

func (a *app) allowRestarts(attempts int, delay time.Duration) {
	a.group.RestartPolicy = &api.RestartPolicy{Attempts: &attempts, Delay: &delay, Interval: new(24 * time.Hour), Mode: new("fail")}
}

func (a *app) touch(name string)  { a.agent.WriteFile(filepath.Join(a.mode, name), "") }
func (a *app) remove(name string) { must.NoError(a.t, os.Remove(filepath.Join(a.dir, name))) }

func (a *app) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(a.dir, name)) // it may not exist yet
	return string(text)
}

type load struct {
	pid   int
	value string
}

func (a *app) loads() (loads []load) {
	for line := range strings.Lines(a.read("loads")) {
		pid, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		number, _ := strconv.Atoi(pid)
		loads = append(loads, load{number, value})
	}
	return loads
}

func (a *app) state() *api.TaskState { return taskState(a.t, a.agent, a.mode) }

func (a *app) awaitEvent(text string) {
	a.t.Helper()
	harness.WaitForText(a.t, text, func() string { return eventsOf(a.state()) })
}

func (a *app) awaitRestarts(count uint64) {
	a.t.Helper()
	harness.Eventually(a.t, a.mode+" restarts", func() error {
		if state := a.state(); state.Restarts < count {
			return errors.New(eventsOf(state))
		}
		return nil
	})
}

func (a *app) awaitFile(value string) {
	a.t.Helper()
	harness.WaitForText(a.t, strconv.Quote(value), func() string {
		_, text := a.agent.HTTP("GET", "/v1/client/fs/cat/"+onlyAlloc(a.t, a.agent, a.mode).ID+"?path=task/local/conf", "")
		return text
	})
}

// awaitServing waits until a live process has last loaded the value. The task must not fail meanwhile.
func (a *app) awaitServing(value string) {
	a.t.Helper()
	harness.Eventually(a.t, a.mode+" serves "+value, func() error {
		state, loads := a.state(), a.loads()
		must.False(a.t, state.Failed, must.Sprint(a.mode, " failed:\n", eventsOf(state)))
		if n := len(loads); n == 0 || loads[n-1].value != value || !harness.Alive(loads[n-1].pid) || state.State != "running" {
			return fmt.Errorf("it loaded %v:\n%s", loads, eventsOf(state))
		}
		return nil
	})
}

func onlyAlloc(t testing.TB, a *harness.Agent, jobID string) (alloc *api.AllocationListStub) {
	t.Helper()
	harness.Eventually(t, jobID+" has one allocation", func() error {
		allocs, _, err := a.API.Jobs().Allocations(jobID, false, nil)
		if len(allocs) != 1 {
			return fmt.Errorf("it has %d: %w", len(allocs), err)
		}
		alloc = allocs[0]
		return nil
	})
	return alloc
}

// taskState is empty until the client has reported.
func taskState(t testing.TB, a *harness.Agent, jobID string) *api.TaskState {
	t.Helper()
	if state := onlyAlloc(t, a, jobID).TaskStates[harness.TaskName]; state != nil {
		return state
	}
	return &api.TaskState{}
}

func eventsOf(state *api.TaskState) string {
	var text strings.Builder
	for _, event := range state.Events {
		fmt.Fprintf(&text, "%s: %s\n", event.Type, event.DisplayMessage)
	}
	return text.String()
}
