package upstream

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// templated returns a service whose task has a template, with change_mode = "signal", of a variable.
func templated(script string) *api.Job {
	job := harness.Service("app", script)
	job.TaskGroups[0].Tasks[0].Templates = []*api.Template{{
		EmbeddedTmpl: new(`{{ with nomadVar "nomad/jobs/app" }}{{ .value }}{{ end }}`), DestPath: new("local/file"),
		ChangeMode: new("signal"), ChangeSignal: new("SIGHUP"), Splay: new(time.Duration(0)),
		Wait: &api.WaitConfig{Min: new(100 * time.Millisecond), Max: new(time.Second)},
	}}
	return job
}

func (l lab) set(a *harness.Agent, value string) {
	_, _, err := a.API.Variables().Create(&api.Variable{Path: "nomad/jobs/app", Items: api.VariableItems{"value": value}}, nil)
	must.NoError(l.t, err)
}

func events(a *harness.Agent) (text string) {
	for _, alloc := range allocsOf(a, "app") {
		for _, state := range alloc.TaskStates {
			for _, event := range state.Events {
				text += event.Type + ": " + event.DisplayMessage + "\n"
			}
		}
	}
	return text
}

// changeAfter changes the variable once the job has had an event.
func (l lab) changeAfter(event string, job *api.Job) func() string {
	a := l.single()
	l.set(a, "old")
	a.Register(job)
	harness.WaitForText(l.t, event, func() string { return events(a) })
	l.set(a, "new")
	return func() string {
		allocs := allocsOf(a, "app")
		if len(allocs) == 0 {
			return "no allocation"
		}
		if allocs[0].ClientStatus == api.AllocClientStatusFailed && strings.Contains(events(a), "Task not running") {
			return "failed: Task not running"
		}
		file, _ := os.ReadFile(filepath.Join(a.DataDir(), "alloc", allocs[0].ID, harness.TaskName, "local", "file"))
		return allocs[0].ClientStatus + " with the " + string(file) + " file"
	}
}

func duringRestartDelay(l lab) func() string {
	job := templated(`grep -q new local/file && exec sleep 600`)
	job.TaskGroups[0].RestartPolicy = &api.RestartPolicy{Attempts: new(1), Delay: new(20 * time.Second), Mode: new("fail")}
	return l.changeAfter("Restarting", job)
}

func afterPrestart(l lab) func() string {
	job, first := templated(`trap "" HUP; exec sleep 600`), templated("true").TaskGroups[0].Tasks[0]
	first.Name, first.Lifecycle = "first", &api.TaskLifecycle{Hook: "prestart"}
	job.TaskGroups[0].AddTask(first)
	return l.changeAfter("Terminated", job)
}
