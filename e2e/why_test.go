package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

// explanation is what `job why -json` prints, as far as the tests look.
type explanation struct {
	State    string
	Findings []whyFinding
	Groups   []struct{ Findings []whyFinding }
}

type whyFinding struct {
	Cause  string
	Advice []struct{ Command string }
}

// inquirer asks an agent about jobs. The options go with every command.
type inquirer struct {
	t *testing.T
	*harness.Agent
	options []string
}

func (q inquirer) why(args ...string) string {
	q.t.Helper()
	return q.Run(slices.Concat([]string{"job", "why"}, q.options, args)...)
}

// expect waits until a job's explanation has a finding of that cause, and its text has each of the pieces.
func (q inquirer) expect(jobID, cause string, pieces ...string) (found whyFinding) {
	q.t.Helper()
	harness.Eventually(q.t, fmt.Sprintf("%s is explained by %s", jobID, cause), func() error {
		var e explanation
		must.NoError(q.t, json.Unmarshal([]byte(q.why("-json", jobID)), &e))
		for _, g := range e.Groups {
			e.Findings = append(e.Findings, g.Findings...)
		}
		text := q.why(jobID)
		i := slices.IndexFunc(e.Findings, func(f whyFinding) bool { return f.Cause == cause })
		if i < 0 || slices.ContainsFunc(pieces, func(piece string) bool { return !strings.Contains(text, piece) }) {
			return fmt.Errorf("it should say %q, and says:\n%s", pieces, text)
		}
		q.t.Log(text)
		found = e.Findings[i]
		return nil
	})
	return found
}

// paste starts a command in a shell, with that standard input.
func (q inquirer) paste(command, input string) *harness.Command {
	q.t.Helper()
	return q.Shell(fmt.Sprintf("nomad() { %q \"$@\"; }\n%s <<'END'\n%s\nEND", harness.Binary(q.t), command, input))
}

// follow takes a finding's last advice.
func (q inquirer) follow(f whyFinding) {
	q.t.Helper()
	q.paste(f.Advice[len(f.Advice)-1].Command, "").Expect(0)
}

func (q inquirer) expectHealthy(jobID string) {
	q.t.Helper()
	want := fmt.Sprintf("Job %q is healthy: 1 of 1 allocation running.\n", jobID)
	harness.Eventually(q.t, jobID+" gets one line", func() error {
		if got := q.why(jobID); got != want {
			return fmt.Errorf("it gets:\n%s", got)
		}
		return nil
	})
}

// submit registers a service that sleeps, once edit has changed it.
func (q inquirer) submit(id string, edit func(*api.Job, *api.TaskGroup, *api.Task)) *api.Job {
	q.t.Helper()
	job := harness.Service(id, sleeper)
	if edit != nil {
		edit(job, job.TaskGroups[0], job.TaskGroups[0].Tasks[0])
	}
	q.Register(job)
	return job
}

func runs(task *api.Task, script string) { task.Config["args"] = []string{"-c", script} }

// addresses is more than loopback has. A static port can be had once on each.
const addresses = 8

func staticPort(number, count int) func(*api.Job, *api.TaskGroup, *api.Task) {
	return func(_ *api.Job, g *api.TaskGroup, _ *api.Task) {
		g.Count = &count
		g.Networks = []*api.NetworkResource{{ReservedPorts: []api.Port{{Label: "http", Value: number}}}}
	}
}

func crashes(_ *api.Job, g *api.TaskGroup, task *api.Task) {
	runs(task, `printf 'no database\n\033[2Jgone\n' >&2; exit 3`)
	g.Update.MinHealthyTime = new(time.Minute)
	g.RestartPolicy = &api.RestartPolicy{Attempts: new(1), Delay: new(time.Hour), Interval: new(24 * time.Hour)}
}

func newInquirer(t *testing.T) inquirer {
	t.Parallel()
	harness.DroverOnly(t)
	return inquirer{t: t, Agent: harness.Dev(t)}
}

func TestWhyNoNodeFits(t *testing.T) {
	q := newInquirer(t)
	node, port := nodeOf(t, q.Agent), harness.FreePort(t)
	q.Pipe(`node_pool "empty" {}`, "node", "pool", "apply", "-").Expect(0)
	q.submit("holder", staticPort(port, 1))
	q.expectHealthy("holder")

	for _, c := range []struct {
		id, cause, says string
		edit            func(*api.Job, *api.TaskGroup, *api.Task)
	}{
		{"kernel", "constraint", fmt.Sprintf("${attr.kernel.name} is %q on 1 node", node.Attributes["kernel.name"]),
			func(job *api.Job, _ *api.TaskGroup, _ *api.Task) {
				job.Constrain(api.NewConstraint("${attr.kernel.name}", "=", "plan9"))
			}},
		{"memory", "resources", fmt.Sprintf("asks for 99999999 MiB.\n    - The most that is free is %d MiB", node.NodeResources.Memory.MemoryMB-64),
			func(_ *api.Job, _ *api.TaskGroup, task *api.Task) { task.Resources.MemoryMB = new(99999999) }},
		{"cores", "resources", "asks for 4096 cores",
			func(_ *api.Job, _ *api.TaskGroup, task *api.Task) { task.Resources = &api.Resources{Cores: new(4096)} }},
		{"port", "port", `of the job "holder"`, staticPort(port, addresses)},
		{"driver", "driver", `"docker" is missing`, func(job *api.Job, _ *api.TaskGroup, _ *api.Task) { inContainer(job, "app") }},
		{"volume", "volume", `there is no volume "db"`, func(job *api.Job, _ *api.TaskGroup, _ *api.Task) { withVolume(job, api.VolumeRequest{Source: "db"}) }},
		{"pool", "node-pool", `"empty" has no nodes`, func(job *api.Job, _ *api.TaskGroup, _ *api.Task) { job.NodePool = new("empty") }},
		{"datacenter", "datacenter", `The datacenter is "dc1"`, func(job *api.Job, _ *api.TaskGroup, _ *api.Task) { job.Datacenters = []string{"mars"} }},
		{"distinct", "distinct", "distinct_hosts allows one", func(_ *api.Job, g *api.TaskGroup, _ *api.Task) {
			g.Count, g.Constraints = new(2), []*api.Constraint{{Operand: "distinct_hosts"}}
		}},
	} {
		q.submit(c.id, c.edit)
		q.expect(c.id, c.cause, "is stuck", c.says)
	}

	for _, jobType := range []string{api.JobTypeSystem, api.JobTypeSysbatch, api.JobTypeBatch} {
		job := onEveryNode("picky-"+jobType, jobType)
		job.Constraints = nowhere()
		q.Register(job)
		q.expect(*job.ID, "constraint", "${meta.absent} is not set on 1 node")
	}
	q.follow(q.expect("picky-batch", "constraint"))
	q.expectHealthy("picky-batch")

	q.Run("node", "eligibility", "-disable", "-self")
	q.submit("unwelcome", nil)
	q.follow(q.expect("unwelcome", "ineligible", q.Name))
	q.expectHealthy("unwelcome")

	q.Run("operator", "scheduler", "set-config", "-pause-eval-broker=true")
	q.submit("queued", nil)
	q.follow(q.expect("queued", "scheduler-paused"))
	q.expectHealthy("queued")

	q.Run("node", "drain", "-enable", "-self", "-detach") // which waits for the batch job
	q.submit("late", nil)
	q.expect("late", "draining", "nomad node drain -disable "+node.ID[:8])
}

func TestWhyATaskHasNotStarted(t *testing.T) {
	q := newInquirer(t)
	ended := make(chan struct{})
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-ended
		}
		w.WriteHeader(http.StatusNotFound)
	}))
	defer site.Close()
	defer close(ended)
	for _, name := range []string{"slow", "absent"} {
		q.submit(name, func(_ *api.Job, _ *api.TaskGroup, task *api.Task) {
			task.Artifacts = []*api.TaskArtifact{{GetterSource: new(site.URL + "/" + name + "?key=hunter2")}}
		})
	}
	setVariable(t, q.Agent, "first", "1")
	q.submit("template", func(_ *api.Job, _ *api.TaskGroup, task *api.Task) {
		task.Templates = []*api.Template{promptTemplate(itemOf("nomad/jobs/template"), "local/f", "noop")}
	})
	q.submit("templates", func(_ *api.Job, _ *api.TaskGroup, task *api.Task) {
		task.Templates = []*api.Template{promptTemplate(itemOf("a")+itemOf("b")+itemOf("c")+itemOf("d"), "local/f", "noop")}
	})
	q.submit("prestart", func(_ *api.Job, g *api.TaskGroup, task *api.Task) {
		early := *task
		early.Name, early.Lifecycle = "migrate", &api.TaskLifecycle{Hook: "prestart"}
		g.AddTask(&early)
	})
	lingering := q.submit("successor", func(_ *api.Job, _ *api.TaskGroup, task *api.Task) { task.ShutdownDelay = time.Hour })
	q.expectHealthy("successor")
	lingering.TaskGroups[0].Tasks[0].Env = map[string]string{"VERSION": "2"}
	q.Register(lingering)

	q.expect("successor", "predecessor", "which it replaces", "shutdown_delay of 1h")
	q.expect("prestart", "prestart", `Task "task" waits for the prestart task "migrate" to end`)
	q.expect("absent", "held", "could not download an artifact", "404")
	q.expect("slow", "artifact", fmt.Sprintf(`is downloading the artifact "%s/slow?redacted"`, site.URL))
	q.expect("templates", "template", `the variable "c" and the variable "d"`)
	q.follow(q.expect("template", "template", `the variable "nomad/jobs/template"`))
	q.expectHealthy("template")
}

func TestWhyATaskFails(t *testing.T) {
	q := newInquirer(t)
	q.submit("crashing", crashes)
	q.follow(q.expect("crashing", "crashing", "exited with code 3", "It restarts in ", "| no database\n", `| \x1b[2Jgone`))
	must.StrNotContains(t, q.why("-t", "{{range .Groups}}{{range .Findings}}{{.Log.Lines}}{{end}}{{end}}", "crash"), "\x1b")

	q.submit("rescheduled", func(_ *api.Job, g *api.TaskGroup, task *api.Task) {
		runs(task, "exit 4")
		g.ReschedulePolicy = &api.ReschedulePolicy{Unlimited: new(true), Delay: new(time.Hour), DelayFunction: new("constant")}
	})
	q.expect("rescheduled", "crashing", "exited with code 4", "The allocation is replaced in ")
	q.submit("misspelt", func(_ *api.Job, _ *api.TaskGroup, task *api.Task) { task.Config["command"] = "/no/such/program" })
	q.expect("misspelt", "held", "could not be started", "/no/such/program")

	q.Run("namespace", "apply", "team")
	const awkward = "it's;$(false)/why"
	job := harness.Batch(awkward, fmt.Sprintf("test -e %s/mended && %s", q.Dir, sleeper))
	job.Namespace = new("team")
	q.Register(job)
	q.options = []string{"-namespace=*"}
	held := q.expect("it", "held", "It is held")
	q.WriteFile("mended", "")
	q.follow(held)
	q.expectHealthy(awkward)
	must.StrContains(t, q.Command("job", "why", awkward).Expect(1).Stderr(), "No job(s) with prefix")
}

func TestWhyAdvisesInTheRightNamespace(t *testing.T) {
	q := newInquirer(t)
	port := harness.FreePort(t)
	q.Run("namespace", "apply", "prod")
	q.submit("web", staticPort(port, 1))
	q.expectHealthy("web")
	q.submit("rival", staticPort(port, addresses))
	q.submit("rival", func(job *api.Job, g *api.TaskGroup, task *api.Task) {
		job.Namespace = new("prod")
		staticPort(port, addresses)(job, g, task)
	})
	const pinned = "nomad job stop -namespace=default "
	q.expect("rival", "port", "nomad job stop web\n")
	inquirer{t, q.Agent, []string{"-namespace=prod"}}.expect("rival", "port", pinned)

	inProd := func(args ...string) *harness.Command {
		return q.CommandWith([]string{"NOMAD_NAMESPACE=prod"}, args...).Expect(0)
	}
	must.StrContains(t, inProd("job", "why", "rival").Stdout(), pinned)
	must.StrContains(t, inProd("job", "why", "-namespace=default", "rival").Stdout(), pinned+"web\n")
	must.StrContains(t, inProd("job", "status", "-namespace=default", "rival").Stderr(), "nomad job why -namespace=default rival\n")
}

func TestWhyATaskRanOutOfMemory(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) {
		q := inquirer{t: t, Agent: isolating(t, "")}
		q.submit("greedy", func(job *api.Job, g *api.TaskGroup, task *api.Task) {
			crashes(job, g, task)
			runs(underExec(job), "exec tail /dev/zero")
		})
		q.expect("greedy", "out-of-memory", "Its limit is 64 MiB.")
	})
}

func (r dockerRig) explainsPulls(t *testing.T) {
	q := inquirer{t: t, Agent: r.Agent}
	stalled := testhost.StartRegistry(t, testhost.RegistryOptions{Stalled: true}).Address + "/app:1"
	private := testhost.StartRegistry(t, testhost.RegistryOptions{Private: true}).Address + "/app:1"
	for id, image := range map[string]string{"stalled": stalled, "private": private} {
		r.Register(inContainer(harness.Batch(id, "true"), image))
	}
	q.expect("stalled", "image", fmt.Sprintf("is downloading the image %q", stalled))
	q.expect("private", "held", "could not download its image", private)
	r.Run("job", "stop", "-detach", "stalled")
	r.WaitForAllocs("stalled", api.AllocClientStatusComplete, 1)
}

func TestWhyADeploymentWaits(t *testing.T) {
	q := newInquirer(t)
	q.submit("checked", func(_ *api.Job, g *api.TaskGroup, _ *api.Task) {
		g.Networks = []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http"}}}}
		g.Services = []*api.Service{{Name: "shop", Provider: "nomad", PortLabel: "http", Checks: []api.ServiceCheck{
			{Name: "listening", Type: "tcp", Interval: time.Second, Timeout: time.Second},
		}}}
	})
	job := q.submit("canary", nil)
	q.expectHealthy("canary")
	job.TaskGroups[0].Update.Canary, job.TaskGroups[0].Tasks[0].Env = new(1), map[string]string{"VERSION": "2"}
	q.Register(job)
	q.expect("canary", "promotion", "waits for promotion")

	d, _, err := q.API.Jobs().LatestDeployment("canary", nil)
	must.NoError(t, err)
	q.Run("deployment", "pause", d.ID)
	resuming := q.paste(q.expect("canary", "deployment-paused").Advice[0].Command, "")
	q.paste(q.expect("canary", "promotion").Advice[0].Command, "").Expect(0)
	resuming.Expect(0)
	q.expectHealthy("canary")

	job.TaskGroups[0].Update.HealthCheck, job.TaskGroups[0].Tasks[0].Env = new("manual"), nil
	q.Register(job)
	byHand := q.expect("canary", "health", `health_check = "manual"`)
	_, body, _ := strings.Cut(q.why("canary"), "Send ")
	body, _, _ = strings.Cut(body, " on standard input")
	q.paste(byHand.Advice[0].Command, body).Expect(0)
	q.expect("canary", "promotion")
	d, _, err = q.API.Jobs().LatestDeployment("canary", nil)
	must.NoError(t, err)
	q.Run("deployment", "fail", "-detach", d.ID)
	q.expect("canary", "deployment-failed", "nomad job revert canary 1")

	q.expect("checked", "check", `the check "listening" of the service "shop" does not pass`, "connection refused")
}

func TestWhyNothingIsMeantToRun(t *testing.T) {
	q := newInquirer(t)
	periodic := harness.Batch("periodic", sleeper)
	periodic.Periodic = &api.PeriodicConfig{Specs: []string{"* * * * * * *"}, ProhibitOverlap: new(true)}
	q.Register(periodic)
	rare := harness.Batch("rare", "exit 7")
	rare.Periodic = yearly()
	q.Register(rare)
	q.follow(q.expect("rare", "next-launch", "at 2099-01-01 00:00:00 UTC"))
	q.expect("rare", "child", "exited with code 7", "nomad job why rare/periodic-")

	parameterized := harness.Batch("parameterized", "true")
	parameterized.ParameterizedJob = &api.ParameterizedJobConfig{MetaRequired: []string{"day"}}
	q.Register(parameterized)
	q.follow(q.expect("parameterized", "dispatch"))
	q.expect(waitForChildren(t, q.Agent, "parameterized", 1)[0].ID, "finished", "has finished: 1 of 1 allocation complete")

	q.submit("web", nil)
	q.expectHealthy("web")
	q.Run("job", "scale", "-detach", "web", "0")
	q.follow(q.expect("web", "scaled-to-zero", "from 1 to 0"))
	q.expectHealthy("web")
	q.Run("job", "stop", "-detach", "web")
	q.follow(q.expect("web", "stopped"))
	q.expectHealthy("web")

	q.expect("periodic", "overlap", "was skipped", "nomad job stop periodic/periodic-")
}

func TestWhyWhenANodeCannotBeReached(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 1, 0, "server {\n heartbeat_grace = \"1h\"\n}")
	q := inquirer{t: t, Agent: c.Servers[0]}
	q.submit("crashing", crashes)
	q.expect("crashing", "no-nodes", "The cluster has no nodes.")

	client := c.AddClient(harness.Options{})
	inquirer{t: t, Agent: client}.expect("crashing", "crashing", "| no database")

	_, forwarded := client.HTTP(http.MethodGet, "/v1/job/crashing/why", "")
	must.StrContains(t, forwarded, `"Withheld":[]`)

	client.Pause()
	q.submit("unfetched", nil)
	q.expect("unfetched", "not-fetched", "has not fetched it", "is ready, and was last heard from ", "cannot be reached")
	_, brief := q.HTTP(http.MethodGet, "/v1/job/crashing/why?brief=true", "")
	must.StrContains(t, brief, "exited with code 3")
	must.StrNotContains(t, brief, "cannot be reached")
	q.expect("crashing", "crashing", "exited with code 3", "cannot be reached")
	client.Kill()
	q.expect("crashing", "crashing", "exited with code 3", "cannot be reached")
}

func TestWhyWhenANodeHasMissedItsHeartbeats(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 1, 1, shortGrace)
	q := inquirer{t: t, Agent: c.Servers[0]}
	q.submit("edge", func(_ *api.Job, g *api.TaskGroup, _ *api.Task) {
		g.Disconnect = &api.DisconnectStrategy{LostAfter: new(time.Hour), Replace: new(false)}
	})
	q.submit("plain", nil)
	q.expectHealthy("edge")
	c.Clients[0].Kill()
	q.expect("edge", "disconnected", "has been disconnected for", "replace = false")
	q.expect("plain", "nodes-down", c.Clients[0].Name)
}

func TestWhyShowsOnlyWhatTheTokenMayRead(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	server := securedServer(t, "")
	client, port := securedClient(t, server, ""), harness.FreePort(t)
	admin := inquirer{t: t, Agent: client}
	admin.Run("namespace", "apply", "private")
	admin.Run("node", "meta", "apply", "absent=classified")
	admin.submit("classified", func(job *api.Job, g *api.TaskGroup, task *api.Task) {
		job.Namespace = new("private")
		staticPort(port, 1)(job, g, task)
	})
	inquirer{t, client, []string{"-namespace=private"}}.expectHealthy("classified")
	admin.submit("port", staticPort(port, addresses))
	admin.submit("picky", func(job *api.Job, _ *api.TaskGroup, _ *api.Task) { job.Constraints = nowhere() })
	admin.submit("crashing", crashes)
	admin.expect("port", "port", `"classified" in the namespace "private"`, client.Name)
	admin.expect("picky", "constraint", `is "classified" on 1 node`)
	admin.expect("crashing", "crashing", "no database", client.Name)

	with := func(name, capabilities, more string) inquirer {
		rules := fmt.Sprintf("namespace \"default\" { capabilities = [%s] }\n%s", capabilities, more)
		return inquirer{t, client, []string{"-token=" + tokenThroughRole(t, server, name, rules)}}
	}
	reader := with("reader", `"read-job"`, "")
	reader.expect("port", "port", "Left out", `node { policy = "read" }`)
	reader.expect("picky", "constraint", "Left out")
	reader.expect("crashing", "crashing", "exited with code 3", "read-logs")
	for _, id := range []string{"port", "picky", "crashing"} {
		for _, secret := range []string{"classified", "private", client.Name, "no database"} {
			must.StrNotContains(t, reader.why("-json", id), secret)
		}
	}
	with("logs", `"read-job", "read-logs"`, "").expect("crashing", "crashing", "no database")
	nodes := with("nodes", `"read-job"`, `node { policy = "read" }`)
	nodes.expect("port", "port", client.Name, "an allocation in another namespace", "read-job there")
	must.StrNotContains(t, nodes.why("-json", "port"), "classified")

	client.UseToken(strings.TrimPrefix(with("lister", `"list-jobs"`, "").options[0], "-token="))
	status, _ := client.HTTP(http.MethodGet, "/v1/job/port/why", "")
	must.Eq(t, http.StatusForbidden, status)
}

func TestWhyBlocksAndIsPointedTo(t *testing.T) {
	q := newInquirer(t)
	path := q.WriteFile("picky.nomad.hcl", `job "picky" {
  type = "batch"
  constraint {
    attribute = "${meta.absent}"
    value     = "yes"
  }
  group "g" {
    task "t" {
      driver = "raw_exec"
      config {
        command = "sleep"
        args    = ["600"]
      }
    }
  }
}`)
	const pointer = "To see why:\n  nomad job why picky\n"
	for _, c := range []*harness.Command{q.Command("job", "run", path).Expect(2), q.Command("job", "status", "picky").Expect(0)} {
		must.StrContains(t, c.Stderr(), pointer)
		must.StrNotContains(t, c.Stdout(), "job why")
	}
	must.Eq(t, "", q.Command("job", "status", "-json", "picky").Expect(0).Stderr())

	var e explanation
	meta, err := q.API.Raw().Query("/v1/job/picky/why", &e, nil)
	must.NoError(t, err)
	held, err := q.API.Raw().Query("/v1/job/picky/why", &e, &api.QueryOptions{WaitIndex: meta.LastIndex + 1000, WaitTime: 200 * time.Millisecond})
	must.NoError(t, err)
	must.GreaterEq(t, 200*time.Millisecond, held.RequestTime)
	mended := q.Command("node", "meta", "apply", "absent=yes")
	for e.State != "healthy" {
		before := meta.LastIndex
		meta, err = q.API.Raw().Query("/v1/job/picky/why", &e, &api.QueryOptions{WaitIndex: before, WaitTime: time.Minute})
		must.NoError(t, err)
		must.Greater(t, before, meta.LastIndex)
	}
	mended.Expect(0)
	must.Eq(t, "", q.Command("job", "status", "picky").Expect(0).Stderr())
	status, _ := q.HTTP(http.MethodGet, "/v1/job/absent/why", "")
	must.Eq(t, http.StatusNotFound, status)

	// A deployment that stands still keeps the command waiting, so it must not hold the pointer back until its end.
	job := harness.Service("picky2", "")
	crashes(job, job.TaskGroups[0], job.TaskGroups[0].Tasks[0])
	following := q.Pipe(encodeJSON(t, job), "job", "run", "-json", "-")
	harness.WaitForText(t, "nomad job why picky2", following.Stderr)
	must.False(t, following.Exited())
}

func TestWhyBesideNomad(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	stock, ours := harness.Stock(t), harness.Binary(t)
	pair := func(serverBinary, clientBinary string) (server, client *harness.Agent) {
		server = harness.Start(t, harness.Options{Server: true, Binary: serverBinary})
		client = harness.Start(t, harness.Options{Client: true, Binary: clientBinary, Join: []string{server.RPCAddr}})
		inquirer{t: t, Agent: server}.submit("crashing", crashes)
		return server, client
	}
	refusal := func(a *harness.Agent) string { return a.Command("job", "why", "crashing").Expect(1).Stderr() }

	server, client := pair(ours, stock)
	inquirer{t: t, Agent: server}.expect("crashing", "crashing", "exited with code 3", "| no database")
	must.StrContains(t, refusal(client), "cannot explain jobs: it is Nomad's")

	server, client = pair(stock, ours)
	must.StrContains(t, refusal(server), "cannot explain jobs: it is Nomad's")
	must.StrContains(t, refusal(client), "the servers cannot explain jobs: they are Nomad's")
	must.Eq(t, "", client.Command("job", "status", "crashing").Expect(0).Stderr())
}
