package ui

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// served returns a job with a port, a native service and a check that passes.
func served(a *harness.Agent, id string, tags ...string) *api.Job {
	job := a.WebService(id)
	job.TaskGroups[0].Services = []*api.Service{{
		Name: id, Provider: "nomad", PortLabel: "http", Tags: tags,
		Checks: []api.ServiceCheck{{Name: "answers", Type: "tcp", Interval: 1e9, Timeout: 5e9}},
	}}
	return job
}

func TestAnAllocationShowsItsUsagePortsAndChecks(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		alloc := a.RunJob(served(a, "web", "blue"))
		address := fmt.Sprint(":", alloc.AllocatedResources.Shared.Ports[0].Value)
		b.Visit("/ui/services")
		b.See("tr", "web "+b.Namespace+" blue")
		b.Fill("Search by name or tag", "green")
		b.See(".empty", "No service matches.")
		b.Fill("Search by name or tag", "BLUE")
		b.Click("web")
		b.See("tr", address)

		b.Click(alloc.ID[:8])
		b.See(".title", "web.group[0]")
		b.See("[aria-label=Ports]", address)
		b.See("[aria-label=Checks]", "answers web success")
		b.See(".timeline", "Started task")
		b.See("[aria-label=CPU]", "MHz of")
		b.See("[aria-label=Memory]", "MiB of")
		b.Until("document.querySelector('[aria-label=Memory] polyline').points.length > 1")
	})
}

func TestLogsFilesSignalRestartAndStop(t *testing.T) {
	bothWays(t, func(t *testing.T, a *harness.Agent, b *browser) {
		alloc := a.RunJob(harness.Service("web", `trap 'echo reloaded' HUP; echo "run $$"; echo oops >&2
			printf 'kept' >local/note; printf '\0' >local/data; while :; do sleep 1 & wait; done`))
		b.Visit("/ui/allocations/" + alloc.ID + "/task/logs")
		b.See(".log", "run")
		first := b.Text("document.querySelector('.log').innerText")

		b.Click("Signal")
		b.Fill("Signal", "nonsense")
		b.Click("Send")
		b.See("dialog .notice", "NONSENSE")
		b.Fill("Signal", "sighup")
		b.Confirm("Send")
		b.See(".log", "reloaded")

		b.Click("Restart")
		b.Choose("Task", "task")
		b.Confirm("Restart")
		b.See(".log", "reloaded run")
		must.StrHasPrefix(t, first, b.Text("document.querySelector('.log').innerText"))
		b.Choose("Stream", "stderr")
		b.See(".log", "oops oops")

		b.ClickIn(".tabs", "Files")
		b.Click("task/")
		b.Click("local/")
		b.Click("note")
		b.See("pre.file", "kept")
		b.Visit("/ui/allocations/" + alloc.ID + "/task/fs/local/data")
		b.See(".empty", "not a text file")

		b.ClickIn(".tabs", "Overview")
		b.Click("Stop")
		b.Confirm("Stop")
		b.See(".title", "complete")
		b.See(".facts", "Replaced by")
		b.Gone("button", "Restart")
	})
}

func TestATaskMayBeNamedLikeASection(t *testing.T) {
	a, b := open(t)
	run := func(id string, tasks ...string) (page string) {
		job := harness.Service(id, "")
		job.TaskGroups[0].Tasks = nil
		for _, name := range tasks {
			task := harness.Service("", `echo "I am $NOMAD_TASK_NAME" | tee local/name; `+idle).TaskGroups[0].Tasks[0]
			task.Name = name
			job.TaskGroups[0].AddTask(task)
		}
		return "/ui/allocations/" + a.RunJob(job).ID
	}
	page := run("both", "first", "logs", "fs")
	for _, task := range []string{"logs", "fs"} {
		b.Visit(page)
		b.Click("Logs of " + task)
		b.See(".log", "I am "+task)
		b.ClickIn(".tabs", "Files")
		for _, link := range []string{task + "/", "local/", "name"} {
			b.Click(link)
		}
		b.See("pre.file", "I am "+task)
		for _, nomads := range []string{"/" + task + "/fs/local/name", "/fs/" + task + "/local/name"} {
			b.Visit(page + nomads)
			b.See("pre.file", "I am "+task)
		}
	}
	b.Visit(run("one", "logs") + "/fs/logs")
	b.See("td", "local/")
}

func TestMarkupFromATaskStaysText(t *testing.T) {
	const markup = `<marquee><img src=x onerror=alert(1)>?#%41`
	a, b := open(t)
	job := served(a, "web", markup)
	job.TaskGroups[0].Tasks = append(job.TaskGroups[0].Tasks, harness.Service("", "echo '"+markup+"' | tee 'local/"+markup+"'; "+idle).TaskGroups[0].Tasks[0])
	job.TaskGroups[0].Tasks[1].Name = "writer"
	alloc := a.RunJob(job)
	_, err := a.API.Nodes().Meta().Apply(&api.NodeMetaApplyRequest{NodeID: alloc.NodeID, Meta: map[string]*string{"note": new(markup)}}, nil)
	must.NoError(t, err)
	broken := harness.Batch("broken", "")
	broken.TaskGroups[0].Tasks[0].Config = map[string]any{"command": markup}
	a.Register(broken)
	failed := a.WaitForAllocs("broken", api.AllocClientStatusFailed, 1)[0]

	page := "/ui/allocations/" + alloc.ID
	for _, c := range []struct{ path, selector string }{
		{page + "/writer/logs", ".log"},
		{page + "/writer/fs/local", "tr"},
		{page + "/writer/fs/local/" + url.PathEscape(markup), "pre.file"},
		{"/ui/allocations/" + failed.ID, ".timeline"},
		{"/ui/clients/" + alloc.NodeID, "[aria-label=Metadata]"},
		{"/ui/services", ".tag"},
	} {
		b.Visit(c.path)
		b.See(c.selector, markup)
		b.Until("!document.querySelector('marquee, main img')")
	}
}
