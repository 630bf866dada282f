package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// changeOver is one server, whose binary and data are swapped, and a client of each kind, which run on.
type changeOver struct {
	t       *testing.T
	server  *harness.Agent
	clients []*harness.Agent
	tasks   []*witness
	words   int

	nomadsDiff string // Nomad finds any job with a scaling policy edited, even one that never left it
}

// witness is a running task that renders a variable, and has printed its identity.
type witness struct {
	job      *api.Job
	alloc    *api.Allocation
	client   *harness.Agent
	pid      int
	identity string
}

func nomadWithACLs(t *testing.T) *harness.Agent {
	server := harness.New(t, harness.Options{Server: true, Config: aclsOn + briskHeartbeats, Binary: harness.Stock(t)})
	server.Launch()
	server.Bootstrap()
	setVariable(t, server, "secret", "value") // waits for the first key, without which it turns clients away for a while
	return server
}

func (c *changeOver) runWitness(id string, client *harness.Agent) {
	setVariable(c.t, c.server, "nomad/jobs/"+id, "first")
	job := harness.Service(id, `echo "$NOMAD_TOKEN"; exec sleep 600`)
	job.Constraints = []*api.Constraint{api.NewConstraint("${node.unique.name}", "=", client.Name)}
	group, task := job.TaskGroups[0], job.TaskGroups[0].Tasks[0]
	group.Scaling = &api.ScalingPolicy{Min: new(int64(1)), Max: new(int64(3))}
	group.Count, group.Networks = new(1), []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "http"}}}}
	group.Services = []*api.Service{{Name: id, Provider: "nomad", PortLabel: "http"}}
	task.Identity = &api.WorkloadIdentity{Env: true}
	task.Templates = []*api.Template{promptTemplate(itemOf("nomad/jobs/"+id), "local/word", "noop")}
	w := &witness{job: job, alloc: c.server.RunJob(job), client: client}
	w.pid = client.PID(w.alloc)
	harness.WaitForText(c.t, "\n", func() string { w.identity = c.server.Stdout(w.alloc); return w.identity })
	c.waitUntilDeployed(id, 0)
	c.tasks = append(c.tasks, w)
}

func (c *changeOver) waitUntilDeployed(id string, version uint64) {
	harness.Eventually(c.t, id+" is deployed", func() error {
		d, _, err := c.server.API.Jobs().LatestDeployment(id, nil)
		if err == nil && (d == nil || d.JobVersion != version || d.Status != api.DeploymentStatusSuccessful) {
			return fmt.Errorf("its latest deployment is %+v", d)
		}
		return err
	})
}

// populate adds one of each kind of object that no witness has, and returns a token that reads through a role.
func (c *changeOver) populate(name string) string {
	t, a := c.t, c.server
	a.Run("namespace", "apply", "-description", "a team", name)
	a.Run("node", "pool", "apply", a.WriteFile("pool.hcl", fmt.Sprintf("node_pool %q {\n meta { a = \"b\" }\n}", name)))
	a.Run("var", "put", "-namespace", name, "shared", "k=v")
	a.Run("volume", "create", "-detach", a.WriteFile("volume.hcl", strings.Replace(dataVolume, "data", name, 1)))
	waitForVolume(t, a, name)
	a.Run("job", "run", a.WriteFile("cron.hcl", fmt.Sprintf(`job "cron-%s" {
  type = "batch"
  periodic { crons = ["0 0 29 2 *"] }
  task "t" {
    driver = "raw_exec"
    config { command = "/bin/true" }
  }
}`, name)))
	token := tokenThroughRole(t, a, name, `namespace "default" { policy = "read" }`)

	key, err := rsa.GenerateKey(rand.Reader, 2048)
	must.NoError(t, err)
	der, err := x509.MarshalPKIXPublicKey(&key.PublicKey)
	must.NoError(t, err)
	_, _, err = a.API.ACLAuthMethods().Create(&api.ACLAuthMethod{
		Name: name, Type: "JWT", TokenLocality: "local", MaxTokenTTL: time.Hour,
		Config: &api.ACLAuthMethodConfig{
			JWTValidationPubKeys: []string{string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))},
			BoundAudiences:       []string{name}, ExpirationLeeway: time.Minute, ClaimMappings: map[string]string{"a": "b"},
		},
	}, nil)
	must.NoError(t, err)
	a.Run("acl", "binding-rule", "create", "-auth-method", name, "-bind-type", "role", "-bind-name", name)
	a.Run("operator", "root", "keyring", "rotate", "-now")
	return token
}

func viewOf[T any](c *changeOver, into map[string]string, paths ...string) {
	for _, path := range paths {
		var value T
		_, err := c.server.API.Raw().Query(path, &value, nil)
		must.NoError(c.t, err, must.Sprint(path))
		text, err := json.MarshalIndent(value, "", " ")
		must.NoError(c.t, err)
		into[path] = strings.NewReplacer("[]", "null", "{}", "null").Replace(string(text))
	}
}

// view returns what the API shows of all that a change-over must keep.
func (c *changeOver) view(names ...string) map[string]string {
	seen := map[string]string{}
	for _, w := range c.tasks {
		job := "/v1/job/" + *w.job.ID
		viewOf[api.JobVersionsResponse](c, seen, job+"/versions")
		viewOf[[]*api.Deployment](c, seen, job+"/deployments")
		viewOf[api.JobScaleStatusResponse](c, seen, job+"/scale")
		viewOf[struct {
			Summary map[string]api.TaskGroupSummary
		}](c, seen, job+"/summary")
		viewOf[[]*api.ServiceRegistration](c, seen, "/v1/service/"+*w.job.ID)
		viewOf[[]*api.ScalingPolicyListStub](c, seen, "/v1/scaling/policies?job="+*w.job.ID)
		viewOf[api.Evaluation](c, seen, "/v1/evaluation/"+w.alloc.EvalID)
		viewOf[struct {
			ClientStatus, DeploymentID string
			CreateIndex                uint64
			AllocatedResources         *api.AllocatedResources
			Resources                  *api.Resources
			TaskStates                 map[string]*api.TaskState
		}](c, seen, "/v1/allocation/"+w.alloc.ID)
	}
	for _, name := range names {
		viewOf[api.Namespace](c, seen, "/v1/namespace/"+name)
		viewOf[api.NodePool](c, seen, "/v1/node/pool/"+name)
		viewOf[api.Variable](c, seen, "/v1/var/shared?namespace="+name)
		viewOf[api.ACLPolicy](c, seen, "/v1/acl/policy/"+name)
		viewOf[api.ACLAuthMethod](c, seen, "/v1/acl/auth-method/"+name)
		viewOf[api.Job](c, seen, "/v1/job/cron-"+name)
		viewOf[api.JobSubmission](c, seen, "/v1/job/cron-"+name+"/submission?version=0")
	}
	viewOf[[]*api.ACLBindingRuleListStub](c, seen, "/v1/acl/binding-rules")
	viewOf[[]*api.ACLRoleListStub](c, seen, "/v1/acl/roles")
	viewOf[[]struct{ AccessorID, Type, Hash string }](c, seen, "/v1/acl/tokens")
	viewOf[[]*api.HostVolumeStub](c, seen, "/v1/volumes?type=host")
	viewOf[[]*api.RootKeyMeta](c, seen, "/v1/operator/keyring/keys")
	viewOf[struct{ Keys []struct{ Kid, N string } }](c, seen, "/.well-known/jwks.json")
	viewOf[struct{ SchedulerConfig *api.SchedulerConfiguration }](c, seen, "/v1/operator/scheduler/configuration")
	viewOf[[]struct{ ID, Name, Status string }](c, seen, "/v1/nodes")
	return seen
}

// swap replaces the server with an empty one of that binary at the same address, and restores a snapshot of the former.
func (c *changeOver) swap(binary string, names []string, saveFlags ...string) {
	a, token, before := c.server, c.server.Token, c.view(names...)
	a.Run(append(append([]string{"operator", "snapshot", "save"}, saveFlags...), "swap.snap")...)
	for _, client := range c.clients { // Nomad's must not meet an empty server
		client.Pause()
	}
	a.Kill()
	must.NoError(c.t, os.RemoveAll(a.DataDir()))
	a.Binary = binary
	a.UseToken("")
	a.Launch()
	a.Bootstrap()
	setVariable(c.t, a, "secret", "value") // waits for the first key, which Nomad would otherwise add to the restored ones
	a.Run("operator", "snapshot", "restore", "swap.snap")
	a.UseToken(token)
	for path, after := range c.view(names...) {
		test.Eq(c.t, before[path], after, test.Sprint(path))
	}
	code, _ := a.HTTP(http.MethodPost, "/v1/acl/bootstrap", "")
	must.Eq(c.t, http.StatusBadRequest, code)
	for _, client := range c.clients {
		client.Resume()
	}
}

func (c *changeOver) expectAccess(token, path string) {
	_, err := c.server.API.Raw().Query(path, new(any), &api.QueryOptions{AuthToken: strings.TrimSpace(token)})
	must.NoError(c.t, err, must.Sprint(path))
}

func (c *changeOver) evaluate(jobID string) {
	evalID, _, err := c.server.API.Jobs().ForceEvaluate(jobID, nil)
	must.NoError(c.t, err)
	harness.WaitForText(c.t, `"Status":"complete"`, func() string {
		_, eval := c.server.HTTP(http.MethodGet, "/v1/evaluation/"+evalID, "")
		return eval
	})
}

// resubmission returns what submitting a witness's job again would change.
func (c *changeOver) resubmission(w *witness) string {
	plan, _, err := c.server.API.Jobs().Plan(w.job, true, nil)
	must.NoError(c.t, err)
	diff, err := json.Marshal([]any{plan.Diff.Type, plan.Diff.Fields, plan.Diff.Objects, plan.Diff.TaskGroups})
	must.NoError(c.t, err)
	return string(diff)
}

// expectUntouched has the new server evaluate each witness's job, and its task follow a variable.
func (c *changeOver) expectUntouched() {
	c.words++
	word := fmt.Sprint("word ", c.words)
	for _, w := range c.tasks {
		c.expectAccess(w.identity, "/v1/var/nomad/jobs/"+*w.job.ID)
		if diff := c.resubmission(w); c.server.Binary == "" {
			must.StrNotContains(c.t, diff, "Edited")
		} else {
			must.Eq(c.t, c.nomadsDiff, diff)
		}
		c.evaluate(*w.job.ID)
		setVariable(c.t, c.server, "nomad/jobs/"+*w.job.ID, word)
	}
	for _, w := range c.tasks {
		harness.WaitForText(c.t, word, func() string {
			text, _ := os.ReadFile(filepath.Join(w.client.DataDir(), "alloc", w.alloc.ID, harness.TaskName, "local/word"))
			return string(text)
		})
		allocs, _, err := c.server.API.Jobs().Allocations(*w.job.ID, true, nil)
		must.NoError(c.t, err)
		must.Len(c.t, 1, allocs)
		must.Eq(c.t, "run running", allocs[0].DesiredStatus+" "+allocs[0].ClientStatus)
		must.Eq(c.t, w.pid, w.client.PID(w.alloc))
		must.True(c.t, harness.Alive(w.pid))
	}
}

// blocked registers a job that no node can take until it has that meta.
func (c *changeOver) blocked(id string) (release func()) {
	job := harness.Service(id, "exec sleep 600")
	job.Constraints = []*api.Constraint{api.NewConstraint("${meta."+id+"}", "=", "yes")}
	c.server.Register(job)
	harness.WaitForText(c.t, `"blocked"`, func() string {
		_, evals := c.server.HTTP(http.MethodGet, "/v1/job/"+id+"/evaluations", "")
		return evals
	})
	return func() {
		c.clients[1].Run("node", "meta", "apply", id+"=yes")
		c.server.WaitForAllocs(id, api.AllocClientStatusRunning, 1)
		c.waitUntilDeployed(id, 0)
	}
}

func TestServersChangeOverFromNomadAndBack(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := &changeOver{t: t, server: nomadWithACLs(t)}
	c.clients = []*harness.Agent{securedClient(t, c.server, harness.Stock(t)), securedClient(t, c.server, "")}
	c.runWitness("nomads-on-nomad", c.clients[0])
	c.runWitness("nomads-on-drover", c.clients[1])
	c.nomadsDiff = c.resubmission(c.tasks[0])
	c.server.Run("job", "scale", "-detach", "nomads-on-nomad", "1")
	c.waitUntilDeployed("nomads-on-nomad", 1)
	nomadsReader, release := c.populate("first"), c.blocked("nomads")

	c.swap("", []string{"first"})
	c.expectAccess(nomadsReader, "/v1/job/cron-first")
	c.expectUntouched()
	release()
	c.runWitness("drovers-on-nomad", c.clients[0])
	c.runWitness("drovers-on-drover", c.clients[1])
	c.server.Run("job", "scale", "-detach", "drovers-on-nomad", "1")
	c.waitUntilDeployed("drovers-on-nomad", 1)
	droversReader, release := c.populate("second"), c.blocked("drovers")
	refusal := c.clients[0].Command("operator", "snapshot", "save", "-format=nomad", "lost.snap").Expect(1).Stderr()
	must.StrContains(t, refusal, "ask a Drover server")

	c.swap(harness.Stock(t), []string{"first", "second"}, "-format=nomad")
	c.expectAccess(nomadsReader, "/v1/job/cron-first")
	c.expectAccess(droversReader, "/v1/job/cron-second")
	c.expectUntouched()
	release()
	c.server.Run("job", "periodic", "force", "-detach", "cron-second")
	c.clients[1].Kill() // it then needs the identities that came with the snapshot
	c.clients[1].Start()
	c.expectUntouched()
	c.server.Run("job", "stop", "-detach", "drovers-on-nomad")
	harness.WaitForExit(t, c.tasks[2].pid)
}

func TestANomadSnapshotThatCannotBeHonouredIsRefused(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	nomad := nomadWithACLs(t)
	nomad.Run("operator", "snapshot", "save", "-redact", "ours.snap")
	for _, id := range []string{"train", "render"} {
		job := harness.Service(id, "true")
		job.TaskGroups[0].Tasks[0].Resources.Devices = []*api.RequestedDevice{{Name: "gpu"}}
		nomad.Register(job)
	}
	nomad.Run("operator", "snapshot", "save", "devices.snap")
	nomad.Run("job", "stop", "-detach", "train")
	nomad.Register(harness.Service("render", "true"))
	nomad.Run("operator", "snapshot", "save", "history.snap")

	a := harness.Start(t, harness.Options{Server: true})
	a.Register(harness.Batch("mine", "true"))
	restore := func(name string) *harness.Command {
		return a.Command("operator", "snapshot", "restore", filepath.Join(nomad.Dir, name))
	}
	must.StrContains(t, restore("ours.snap").Expect(1).Stderr(), "redacted")
	refusal := restore("devices.snap").Expect(1).Stderr()
	must.StrContains(t, refusal, `job "train" in namespace "default": it uses device (group "group", task "task")`)
	must.StrContains(t, refusal, `job "render"`)
	waitForJobIDs(t, a, "mine")

	restore("history.snap").Expect(0)
	waitForJobIDs(t, a, "render train")
	must.StrContains(t, a.Command("job", "revert", "render", "0").Expect(1).Stderr(), "does not support yet: device")
	must.StrContains(t, a.Command("job", "scale", "train", "2").Expect(1).Stderr(), "does not support yet: device")
}

func TestSnapshotsOfBothFormatsAreShownAndRedacted(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.New(t, harness.Options{Server: true, Config: aclsOn})
	a.Launch()
	a.Bootstrap()
	setVariable(t, a, "secret", "value")
	a.Register(harness.Batch("one", "true"))
	a.Register(harness.Batch("two", "true"))
	state := func(args ...string) (lists map[string][]struct{ ID, KeyID string }) {
		text := a.Run(append([]string{"operator", "snapshot", "state"}, args...)...)
		must.StrNotContains(t, text, a.Token)
		must.NoError(t, json.Unmarshal([]byte(text), &lists))
		return lists
	}
	for _, format := range []string{"drover", "nomad"} {
		a.Run("operator", "snapshot", "save", "-format", format, "a.snap")
		must.StrContains(t, a.Run("operator", "snapshot", "inspect", "a.snap"), "\nWrappedRootKeys ")
		whole, filtered := state("a.snap"), state("-filter", `ID == "two"`, "a.snap")
		must.Eq(t, []int{2, 1, 1, 0}, []int{len(whole["Jobs"]), len(whole["ACLTokens"]), len(filtered["Jobs"]), len(filtered["ACLTokens"])})

		a.Run("operator", "snapshot", "redact", "a.snap")
		a.Run("operator", "snapshot", "save", "-redact", "-format", format, "b.snap")
		for _, name := range []string{"a.snap", "b.snap"} {
			redacted := state(name)
			must.Eq(t, whole["Jobs"], redacted["Jobs"])
			must.Eq(t, whole["RootKeys"][0].KeyID+" [REDACTED]", redacted["RootKeys"][0].KeyID)
			must.StrContains(t, a.Command("operator", "snapshot", "restore", name).Expect(1).Stderr(), "redacted")
		}
	}
	must.StrContains(t, a.Command("operator", "snapshot", "save", "-format", "zip").Expect(1).Stderr(), "must be drover or nomad")
	must.StrContains(t, a.Command("operator", "snapshot", "state", "-filter", "ID ==", "a.snap").Expect(1).Stderr(), "Invalid filter")
	must.StrContains(t, a.Command("operator", "snapshot", "redact", a.WriteFile("text", "some text")).Expect(1).Stderr(), "Failed to redact")
	must.FileContains(t, filepath.Join(a.Dir, "text"), "some text")
}

func TestASlowRestoreShowsItsProgress(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Server: true})
	_, archive := a.HTTP(http.MethodGet, "/v1/operator/snapshot", "")
	path := filepath.Join(a.Dir, "pipe")
	must.NoError(t, syscall.Mkfifo(path, 0o600))
	restore := a.Command("operator", "snapshot", "restore", path)
	pipe, err := os.OpenFile(path, os.O_WRONLY, 0)
	must.NoError(t, err)
	_, err = pipe.WriteString(archive[:100])
	must.NoError(t, err)
	harness.WaitForText(t, "sent 100 B", restore.Stderr)
	_, err = pipe.WriteString(archive[100:])
	must.NoError(t, err)
	must.NoError(t, pipe.Close())
	must.Eq(t, "Snapshot Restored\n", restore.Expect(0).Stdout())
}
