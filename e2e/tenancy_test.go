package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// refusedWith runs a command that must fail, and name the cause.
func refusedWith(t *testing.T, a *harness.Agent, cause string, args ...string) {
	t.Helper()
	must.StrContains(t, a.Command(args...).Expect(1).Stderr(), cause)
}

func TestNamespaceBindsItsJobsAndOutlivesThem(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := harness.Service("web", "exec sleep 600")
	job.Namespace = new("team")
	_, _, err := a.API.Jobs().Register(job, nil)
	must.ErrorContains(t, err, "nonexistent namespace")

	a.Run("namespace", "apply", a.WriteFile("team.hcl", "name = \"team\"\ncapabilities {\n enabled_task_drivers = [\"exec\"]\n}\nmeta {\n floor = 3\n}\n"))
	a.Run("namespace", "apply", "-description", "The team", "team")
	must.Eq(t, "The team 3\n", a.Run("namespace", "inspect", "-t", "{{.Description}} {{.Meta.floor}}", "te"))
	_, _, err = a.API.Jobs().Register(job, nil)
	must.ErrorContains(t, err, `task driver "raw_exec" is not allowed in namespace "team"`)

	a.Run("namespace", "apply", "-json", a.WriteFile("team.json", `{"Name": "team"}`))
	a.Register(job)
	refusedWith(t, a, "non-terminal jobs", "namespace", "delete", "team")
	refusedWith(t, a, "default namespace", "namespace", "delete", "default")
	refusedWith(t, a, "quota", "namespace", "apply", "-quota", "small", "team")
	refusedWith(t, a, "invalid name", "namespace", "apply", "a.b")

	a.Run("job", "stop", "-namespace", "team", "-purge", "web")
	variable := func(method string) int {
		status, _ := a.HTTP(method, "/v1/var/key?namespace=team", `{"Path": "key", "Items": {"a": "b"}}`)
		return status
	}
	must.Eq(t, http.StatusOK, variable(http.MethodPut))
	refusedWith(t, a, "variables", "namespace", "delete", "team")
	must.Eq(t, http.StatusNoContent, variable(http.MethodDelete))
	a.Run("namespace", "delete", "team")
	must.StrNotContains(t, a.Run("namespace", "list"), "team")
}

func TestAVariableMayPrecedeItsNamespace(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	a.Run("var", "put", "-namespace", "team", "key", "a=b")
	a.Run("namespace", "apply", "team")
	must.StrHasPrefix(t, "b", a.Run("var", "get", "-namespace", "team", "-item", "a", "key"))
}

func TestSpecFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Dev(t)
	a.Run("namespace", "apply", a.WriteFile("ns.hcl", "\ufeffname = \"team\"\r\nmeta = { \"a.b\" = \"c\" }\r\n"))
	must.StrContains(t, a.Run("namespace", "status", "team"), "a.b = c")
	refusedWith(t, a, `typo.hcl:2`, "namespace", "apply", a.WriteFile("typo.hcl", "name = \"x\"\nsummary = \"y\"\n"))

	for _, syntax := range []string{"hcl", "json"} {
		a.Run("node", "pool", "init", "-out", syntax)
		a.Run("node", "pool", "apply", "pool.nomad."+syntax)
		must.StrContains(t, a.Run("node", "pool", "info", "example"), "owner = platform")
	}
	refusedWith(t, a, "exists", "node", "pool", "init")
	const pool = "node_pool \"wide\" {\n node_identity_ttl = \"90m\"\n scheduler_config {\n scheduler_algorithm = \"spread\"\n }\n}"
	a.Run("node", "pool", "apply", a.WriteFile("wide.hcl", pool))
	must.Eq(t, "1h30m0s spread\n", a.Run("node", "pool", "info", "-t", "{{.NodeIdentityTTL}} {{.SchedulerConfiguration.SchedulerAlgorithm}}", "wide"))
	refusedWith(t, a, "invalid scheduler algorithm", "node", "pool", "apply", a.WriteFile("bad.hcl", strings.Replace(pool, "spread", "best", 1)))
}

func TestJobRunsOnlyInItsPool(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 1, "")
	server := c.Servers[0]
	status, _ := server.HTTP(http.MethodPut, "/v1/node/pool/gpu", `{"Name": "gpu", "NodeIdentityTTL": "8h"}`)
	must.Eq(t, http.StatusOK, status)
	job := harness.Service("train", "exec sleep 600")
	job.NodePool = new("gpu")
	server.Register(job)
	refusedWith(t, server, "non-terminal jobs", "node", "pool", "delete", "gpu")
	refusedWith(t, server, "not allowed", "node", "pool", "delete", "all")

	member := nodeOf(t, c.AddClient(harness.Options{Config: `client { node_pool = "gpu" }`}))
	must.Eq(t, member.ID, server.WaitForAllocs("train", "running", 1)[0].NodeID)
	const ids = "{{range .}}{{.ID}}{{end}}"
	must.Eq(t, member.ID+"\n", server.Run("node", "pool", "nodes", "-t", ids, "gpu"))
	must.Eq(t, "train\n", server.Run("node", "pool", "jobs", "-t", ids, "gpu"))
	must.StrContains(t, server.Run("node", "pool", "jobs", "default"), "No jobs")
	server.Run("job", "stop", "-purge", "train")
	refusedWith(t, server, "has nodes", "node", "pool", "delete", "gpu")
}

func TestPausedSchedulerAndDeletedEvaluations(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	refusedWith(t, a, "not paused", "eval", "delete", "-yes", "-filter", `JobID == "unwanted"`)
	refusedWith(t, a, "does not match", "operator", "scheduler", "set-config", "-check-index", "999999", "-pause-eval-broker=true")
	a.Run("operator", "scheduler", "set-config", "-pause-eval-broker=true")
	a.Register(harness.Service("unwanted", "exec sleep 600"))
	a.Register(harness.Service("wanted", "exec sleep 600"))
	must.StrContains(t, a.Run("eval", "delete", "-yes", "-filter", `JobID == "unwanted"`), "deleted 1 evaluation")

	a.Run("operator", "scheduler", "set-config", "-pause-eval-broker", "false")
	a.WaitForAllocs("wanted", "running", 1)
	must.Eq(t, "0\n", a.Run("job", "allocs", "-t", "{{len .}}", "unwanted"))
	must.StrContains(t, a.Run("operator", "scheduler", "get-config"), "Preemption System Scheduler   = true")
}

func TestRejectJobRegistration(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Dev(t)
	job := harness.Service("web", "exec sleep 600")
	a.RunJob(job)
	a.Run("operator", "scheduler", "set-config", "-reject-job-registration=true")
	_, _, err := a.API.Jobs().Register(job, nil)
	must.ErrorContains(t, err, "disabled by the scheduler configuration")
	refusedWith(t, a, "disabled by the scheduler configuration", "job", "scale", "web", "2")
	a.Run("job", "stop", "web")
}

func TestReservedMemoryIsNotGivenOutAndPreemptionMakesRoom(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Config: "client {\n memory_total_mb = 1000\n reserved {\n memory = 400\n }\n}"})
	sized := func(id string, priority int) *api.Job {
		job := harness.Service(id, "exec sleep 600")
		job.Priority, job.TaskGroups[0].Tasks[0].Resources.MemoryMB = &priority, new(400)
		return job
	}
	low := a.RunJob(sized("low", 20))
	a.Register(sized("high", 80))
	harness.WaitForText(t, `Dimension "memory" exhausted`, func() string { return a.Run("job", "status", "high") })

	a.Run("operator", "scheduler", "set-config", "-preempt-service-scheduler=true")
	a.Run("job", "eval", "-detach", "high")
	must.Eq(t, []string{low.ID}, a.WaitForAllocs("high", "running", 1)[0].PreemptedAllocations)
	must.Eq(t, api.AllocDesiredStatusEvict, a.WaitForAllocs("low", "complete", 1)[0].DesiredStatus)
}

func TestOnlyEnabledSchedulersRun(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Config: `server { enabled_schedulers = ["service"] }`})
	a.Register(harness.Batch("first", "true"))
	a.RunJob(harness.Service("second", sleeper))
	evals, _, err := a.API.Jobs().Evaluations("first", nil)
	must.NoError(t, err)
	must.Eq(t, api.EvalStatusPending, evals[0].Status)
}
