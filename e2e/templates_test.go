package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	capi "github.com/hashicorp/consul/api"
	"github.com/hashicorp/nomad/api"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

const haproxyConfig = `
defaults
  mode http
  timeout client 5s
  timeout server 5s
  timeout connect 5s
frontend web
  bind {{ env "NOMAD_ADDR_http" }}
  http-request return status 200 content-type text/plain string "%s"
`

// SIGUSR1 kills a haproxy that is starting, and makes one that runs exit, to be restarted.
func TestHAProxyEndsOnTheLastConfiguration(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	haproxy, err := exec.LookPath("haproxy")
	testhost.Require(t, err == nil, "haproxy on PATH")
	a := harness.Single(t)
	set := func(value string) { setVariable(t, a, "nomad/jobs/proxy", value) }
	set("first")
	job := harness.Service("proxy", "")
	group, task := job.TaskGroups[0], job.TaskGroups[0].Tasks[0]
	group.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http"}}}}
	group.RestartPolicy = &api.RestartPolicy{Mode: new("delay"), Attempts: new(3), Delay: new(2 * time.Second), Interval: new(10 * time.Second)}
	task.Config = map[string]any{"command": haproxy, "args": []string{"-n", "100", "-f", "local/haproxy.cfg"}}
	task.Templates = []*api.Template{promptTemplate(fmt.Sprintf(haproxyConfig, itemOf("nomad/jobs/proxy")), "local/haproxy.cfg", "signal")}
	task.Templates[0].ChangeSignal = new("SIGUSR1")

	alloc := a.RunJob(job)
	events := func() string {
		state := taskState(t, a, "proxy")
		must.False(t, state.Failed, must.Sprint(eventsOf(state)))
		return eventsOf(state)
	}
	page := func() string {
		_, text, _ := harness.Fetch("GET", fmt.Sprintf("http://127.0.0.1:%d", alloc.AllocatedResources.Shared.Ports[0].Value), "")
		return text + "\n" + events()
	}
	set("while it starts")
	harness.WaitForText(t, "while it starts", page)
	restarts := taskState(t, a, "proxy").Restarts
	set("while it runs")
	harness.Eventually(t, "haproxy exits", func() error {
		if taskState(t, a, "proxy").Restarts == restarts {
			return errors.New(events())
		}
		return nil
	})
	set("during the delay")
	harness.WaitForText(t, "during the delay", page)
	must.Eq(t, alloc.ID, a.WaitForAllocs("proxy", "running", 1)[0].ID)
}

func TestAChangeWaitsForRoomOnTheDisk(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) {
		a := harness.New(t, harness.Options{Server: true, Client: true})
		disk := filepath.Join(a.DataDir(), "alloc")
		must.NoError(t, os.MkdirAll(disk, 0o755))
		must.NoError(t, exec.Command("mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk).Run())
		a.Config = "client {\n disk_total_mb = 1000\n disk_free_mb = 1000\n}"
		a.Start()
		setVariable(t, a, "nomad/jobs/app", "first")
		job := harness.Service("app", "cat local/config; exec sleep 600")
		job.TaskGroups[0].Tasks[0].Templates = []*api.Template{promptTemplate(itemOf("nomad/jobs/app"), "local/config", "restart")}
		alloc := a.RunJob(job)
		harness.WaitForText(t, "first", func() string { return a.Stdout(alloc) })
		pid, ballast := a.PID(alloc), filepath.Join(disk, "ballast")

		must.ErrorIs(t, os.WriteFile(ballast, make([]byte, 1<<20), 0o644), syscall.ENOSPC)
		setVariable(t, a, "nomad/jobs/app", "second")
		harness.WaitForText(t, "local/config: the node's disk is full", func() string { return eventsOf(taskState(t, a, "app")) })
		must.True(t, harness.Alive(pid))
		must.NoError(t, os.Remove(ballast))
		harness.WaitForText(t, "second", func() string { return a.Stdout(alloc) })
		must.Eq(t, 1, taskState(t, a, "app").Restarts)

		// No wait would make room for this one.
		job = harness.Service("large", "exec sleep 600")
		job.TaskGroups[0].Tasks[0].Templates = []*api.Template{promptTemplate(`{{ range loop 2000 }}{{ printf "%1000s" "" }}{{ end }}`, "secrets/large", "noop")}
		a.Register(job)
		a.WaitForAllocs("large", "failed", 1)
		must.StrContains(t, eventsOf(taskState(t, a, "large")), "no space left")
	})
}

func TestTemplatesFollowConsul(t *testing.T) {
	t.Parallel()
	consul := harness.StartConsul(t)
	a := harness.Start(t, harness.Options{Config: `log_level = "trace"` + consul.Config()})
	f := newFleet(t, a, "signal")
	f.run(func(a *app) {
		a.task.Templates[0].EmbeddedTmpl = new(`V="{{ key "colour" }}{{ range service "db" }} {{ .Port }}{{ end }}"`)
	})
	app := f.apps[0]
	app.awaitEvent("Template: Missing: kv.block(colour)")
	consul.Put("colour", "crimson")
	app.awaitServing("crimson")
	must.NoError(t, consul.API.Agent().ServiceRegister(&capi.AgentServiceRegistration{Name: "db", Port: 5432}))
	app.awaitServing("crimson 5432")
	consul.Put("colour", "blue")
	app.awaitServing("blue 5432")
	harness.DroverOnly(t)
	must.StrNotContains(t, a.Log(), "crimson")
}

func TestTemplatesFollowServices(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	f := newFleet(t, a, "signal")
	f.run(func(a *app) {
		a.task.Templates[0].EmbeddedTmpl = new(`V="all{{ range nomadServices }} {{ .Name }}{{ end }}, one{{ range nomadService 1 "key" "db" }} {{ .Port }}{{ end }}"`)
	})
	f.awaitDelivery("all, one")
	db := harness.Service("db", "exec sleep 600")
	db.TaskGroups[0].Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "db"}}}}
	db.TaskGroups[0].Services = []*api.Service{{Name: "db", PortLabel: "db", Provider: "nomad"}}
	f.awaitDelivery(fmt.Sprint("all db, one ", a.RunJob(db).AllocatedResources.Shared.Ports[0].Value))
	a.Run("job", "stop", "-detach", "db")
	f.awaitDelivery("all, one")
}

func TestAScriptThatFailsCanFailItsTask(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	scripts := map[string]*api.ChangeScript{
		"but it exited with code: 3": {Command: new("/bin/sh"), Args: []string{"-c", "exit 3"}, Timeout: new(time.Minute)},
		"/no/such/script":            {Command: new("/no/such/script")},
		"/bin/sleep with arguments":  {Command: new("/bin/sleep"), Args: []string{"600"}, Timeout: new(100 * time.Millisecond)},
	}
	setVariable(t, a, "nomad/jobs", "one")
	causes := map[string]string{}
	for cause, script := range scripts {
		job, template := harness.Service(fmt.Sprint("job", len(causes)), "exec sleep 600"), promptTemplate(itemOf("nomad/jobs"), "local/f", "script")
		script.FailOnError, template.ChangeScript, causes[*job.ID] = new(true), script, cause
		job.TaskGroups[0].Tasks[0].Templates = []*api.Template{template}
		a.RunJob(job)
	}
	setVariable(t, a, "nomad/jobs", "two")
	for id, cause := range causes {
		events := eventsOf(a.WaitForAllocs(id, "failed", 1)[0].TaskStates[harness.TaskName])
		must.StrContains(t, events, cause)
		must.StrContains(t, events, "Killing: Template script failed")
	}
}

func TestTheClientsTemplateBlock(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Config: `client {
		template {
			function_denylist    = []
			disable_file_sandbox = true
			wait {
				min = "0s"
				max = "0s"
			}
		}
	}`})
	text := `{{ define "x" }}` + itemOf("nomad/jobs") + `{{ end }}V="{{ executeTemplate "x" }}{{ file "` + a.WriteFile("outside", "!") + `" }}"`
	f := newFleet(t, a, "script")
	f.run(func(a *app) { a.task.Templates[0].EmbeddedTmpl, a.task.Templates[0].Wait = &text, nil })
	f.awaitDelivery("one!")
	f.set("top secret")
	f.awaitDelivery("top secret!")
	must.StrNotContains(t, a.Log(), "top secret")
	must.StrNotContains(t, a.Log(), "has no effect")
}

// BenchmarkVariableToFile times a change from before the write of its variable until the file shows it.
func BenchmarkVariableToFile(b *testing.B) {
	cluster := harness.StartCluster(b, 1, 1, "")
	server, client := cluster.Servers[0], cluster.Clients[0]
	setVariable(b, server, "nomad/jobs", "first")
	job := harness.Service("job", `trap "" HUP; exec sleep 3600`)
	job.TaskGroups[0].Tasks[0].Templates = []*api.Template{promptTemplate(itemOf("nomad/jobs"), "local/f", "signal")}
	path := filepath.Join(client.DataDir(), "alloc", server.RunJob(job).ID, "task/local/f")
	var times []time.Duration
	for b.Loop() {
		began, value := time.Now(), fmt.Sprint(len(times))
		setVariable(b, server, "nomad/jobs", value)
		for content := []byte(nil); string(content) != value; content, _ = os.ReadFile(path) {
			must.Less(b, time.Minute, time.Since(began))
			time.Sleep(200 * time.Microsecond)
		}
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "median-ms")
	b.ReportMetric(times[len(times)*99/100].Seconds()*1e3, "p99-ms")
}

// BenchmarkIdleTemplates measures a whole client whose 50 tasks watch 500 variables.
func BenchmarkIdleTemplates(b *testing.B) {
	cluster := harness.StartCluster(b, 1, 1, "")
	server := cluster.Servers[0]
	job := harness.Service("job", "exec sleep 3600")
	group, task := job.TaskGroups[0], job.TaskGroups[0].Tasks[0]
	group.Count, task.Resources.MemoryMB = new(50), new(10)
	for n := range 500 {
		setVariable(b, server, fmt.Sprintf("idle/%d/%d", n/10, n%10), "value")
	}
	for n := range 10 {
		text := fmt.Sprintf(`{{ with nomadVar (printf "idle/%%s/%d" (env "NOMAD_ALLOC_INDEX")) }}{{ .v }}{{ end }}`, n)
		task.Templates = append(task.Templates, promptTemplate(text, fmt.Sprint("local/", n), "restart"))
	}
	server.Register(job)
	server.WaitForAllocs("job", "running", 50)
	client := &process.Process{Pid: int32(cluster.Clients[0].Processes(" agent ")[0])}
	_, err := client.Percent(0) // the start of the measurement
	must.NoError(b, err)
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	percent, cpuErr := client.Percent(0)
	memory, memoryErr := client.MemoryInfo()
	must.NoError(b, errors.Join(cpuErr, memoryErr))
	b.ReportMetric(percent, "%-of-a-core")
	b.ReportMetric(float64(memory.RSS)/(1<<20), "MiB")
}
