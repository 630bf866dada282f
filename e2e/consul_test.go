package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	capi "github.com/hashicorp/consul/api"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// inConsul gives a job's group a service, and lets it run beside an old Consul.
func inConsul(job *api.Job, service *api.Service, checks ...api.ServiceCheck) *api.Job {
	for _, check := range checks {
		check.Interval, check.Timeout = time.Second, max(check.Timeout, 20*time.Second)
		service.Checks = append(service.Checks, check)
	}
	group := job.TaskGroups[0]
	group.Constraints, group.Tasks[0].Constraints = []*api.Constraint{harness.AnyConsul()}, []*api.Constraint{harness.AnyConsul()}
	group.Services = append(group.Services, service)
	return job
}

func scriptCheck(script string) api.ServiceCheck {
	return api.ServiceCheck{Name: "script", Type: "script", TaskName: harness.TaskName, Command: "/bin/sh", Args: []string{"-c", script}}
}

// consulChecks describes the checks of Consul's agent, in order.
func consulChecks(c *harness.Consul) func() string {
	return func() string {
		checks, err := c.API.Agent().Checks()
		var lines []string
		for _, check := range checks {
			lines = append(lines, check.Name+" "+check.Status)
		}
		slices.Sort(lines)
		return fmt.Sprintf("%q %v", lines, err)
	}
}

func taskEvents(a *harness.Agent, allocID string) func() string {
	return func() string {
		_, text := a.HTTP(http.MethodGet, "/v1/allocation/"+allocID, "")
		return text
	}
}

// serveGRPCHealth says of the service "up", and of no other, that it is serving.
func serveGRPCHealth(t *testing.T) (port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	server := &http.Server{Protocols: &http.Protocols{}, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		status := map[bool]string{true: "\x01", false: "\x02"}[strings.HasSuffix(string(request), "\x02up")]
		w.Header().Set("Content-Type", "application/grpc")
		w.Header().Set(http.TrailerPrefix+"Grpc-Status", "0")
		fmt.Fprint(w, "\x00\x00\x00\x00\x02\x08"+status)
	})}
	server.Protocols.SetUnencryptedHTTP2(true)
	go func() { _ = server.Serve(listener) }() // it ends with Close
	t.Cleanup(func() { server.Close() })
	_, port, _ = net.SplitHostPort(listener.Addr().String())
	return port
}

func TestConsulServicesFollowTheirJob(t *testing.T) {
	t.Parallel()
	c := harness.StartConsul(t)
	a := harness.Start(t, harness.Options{Config: c.Config()})
	web := &api.Service{
		Name: "web", PortLabel: "http", Tags: []string{"${node.datacenter}"}, Meta: map[string]string{"job": "${NOMAD_JOB_NAME}"},
		Weights: &api.ServiceWeights{Passing: 5}, TaggedAddresses: map[string]string{"wan": "192.0.2.1"},
	}
	job := inConsul(a.WebService("app"), web, api.ServiceCheck{Name: "tcp", Type: "tcp"}, api.ServiceCheck{Name: "http", Type: "http", Path: "/${NOMAD_JOB_NAME}"})
	inConsul(job, &api.Service{Name: "rpc", Address: "127.0.0.1", PortLabel: serveGRPCHealth(t)}, api.ServiceCheck{Name: "grpc", Type: "grpc", GRPCService: "up"})
	group := job.TaskGroups[0]
	group.Name, group.Tasks[0].Services = new(`a "group"`), []*api.Service{{Name: "${PLACE}"}}
	group.Tasks[0].Env["PLACE"] = "inner"
	j := track(t, a, job)
	j.deployment(0, "successful")
	alloc := j.firstRunning()
	port, id := alloc.AllocatedResources.Shared.Ports[0].Value, "_nomad-task-"+alloc.ID+`-group-a "group"-web-http`

	got := c.WaitForService("web", "passing", 1)[0].Service
	must.Eq(t, fmt.Sprint(id, " 127.0.0.1 ", port, " [dc1] map[external-source:nomad job:app] {5 1} {192.0.2.1 ", port, "}"),
		fmt.Sprintf("%s %s %d %v %v %v %v", got.ID, got.Address, got.Port, got.Tags, got.Meta, got.Weights, got.TaggedAddresses["wan"]))
	must.Eq(t, "_nomad-task-"+alloc.ID+"-task-inner-", c.WaitForService("inner", "passing", 1)[0].Service.ID)
	c.WaitForService("rpc", "passing", 1)
	must.StrContains(t, a.Stdout(alloc), "served /app")

	must.NoError(t, c.API.Agent().EnableServiceMaintenance(id, "by hand"))
	web.Checks[1].Name, group.Tasks[0].Services = "renamed", nil
	a.Register(job)
	harness.WaitForText(t, `["Service Maintenance Mode critical" "grpc passing" "renamed passing" "tcp passing"]`, consulChecks(c))
	c.WaitForService("inner", "", 0)
	must.Eq(t, alloc.ID, j.firstRunning().ID)

	a.Stop() // a development agent takes its tasks with it
	left, err := c.API.Agent().Services()
	must.NoError(t, err)
	must.MapEmpty(t, left)
}

func TestConsulScriptChecksGateDeploymentsAndRestartTasks(t *testing.T) {
	t.Parallel()
	c := harness.StartConsul(t)
	a := harness.Start(t, harness.Options{Config: c.Config()})
	code := a.WriteFile("code", "1")
	check := scriptCheck(`echo "in $NOMAD_TASK_NAME"; exit "$(cat ` + code + `)"`)
	check.CheckRestart = &api.CheckRestart{Limit: 2, Grace: new(time.Duration(0)), IgnoreWarnings: true}
	job := inConsul(harness.Service("app", sleeper), &api.Service{Name: "web"}, check)
	job.TaskGroups[0].RestartPolicy = &api.RestartPolicy{Attempts: new(100), Delay: new(time.Millisecond)}
	j := track(t, a, job)
	alloc := j.firstRunning()
	setCode := func(text string) { must.NoError(t, os.Rename(a.WriteFile("next", text), code)) }

	warned := c.WaitForService("web", "warning", 1)[0].Checks
	must.Eq(t, "in task\n", warned[len(warned)-1].Output)
	j.deployment(0, "running")
	setCode("0")
	j.deployment(0, "successful")
	must.StrNotContains(t, taskEvents(a, alloc.ID)(), "unhealthy")
	setCode("2")
	harness.WaitForText(t, `healthcheck: check \"script\" unhealthy`, taskEvents(a, alloc.ID))
	setCode("0")
	c.WaitForService("web", "passing", 1)
}

func TestAnEmptyConsulIsFilledAgainAndStopsNoTask(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartConsul(t)
	a := harness.Start(t, harness.Options{Server: true, Client: true, Config: c.Config()})
	job := inConsul(harness.Service("app", sleeper), &api.Service{Name: "web", Address: "127.0.0.1", PortLabel: serveGRPCHealth(t)},
		api.ServiceCheck{Name: "tcp", Type: "tcp", CheckRestart: &api.CheckRestart{Limit: 1, Grace: new(time.Duration(0))}}, scriptCheck("true"))
	job.Type, job.TaskGroups[0].ReschedulePolicy, job.TaskGroups[0].Update = new("system"), nil, nil
	alloc := a.RunJob(job)
	pid := a.PID(alloc)
	c.WaitForService("web", "passing", 1)

	c.Kill()
	a.Kill()
	a.Start()
	node, _, err := a.API.Nodes().Info(alloc.NodeID, nil)
	must.NoError(t, err)
	must.MapContainsKey(t, node.Attributes, "consul.version")
	c.Start()
	c.WaitForService("web", "passing", 1)
	c.Kill()
	c.Start()
	c.WaitForService("web", "passing", 1)
	must.True(t, harness.Alive(pid))
}

func TestOnlyStraysLeaveASharedConsul(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartConsul(t)
	cluster := harness.StartCluster(t, 1, 1, c.Config())
	alloc := cluster.Servers[0].RunJob(inConsul(harness.Service("app", sleeper), &api.Service{Name: "web"}))
	c.WaitForService("web", "passing", 1)
	plant := func(name, id string) {
		must.NoError(t, c.API.Agent().ServiceRegister(&capi.AgentServiceRegistration{Name: name, ID: id}))
	}
	plant("stray", "_nomad-task-"+alloc.ID+"-task-stray-")
	c.WaitForService("stray", "", 0)

	cluster.Clients[0].Kill() // so that it cannot put back what its neighbour removes
	plant("foreign", "_nomad-task-of-another-program")
	plant("stray", "_nomad-task-00000000-0000-4000-8000-000000000000-task-stray-")
	cluster.AddClient(harness.Options{Config: c.Config()})
	c.WaitForService("stray", "", 0)
	left, err := c.API.Agent().Services()
	must.NoError(t, err)
	must.MapLen(t, 2, left)
}

func TestAServiceThatConsulRefusesSaysWhyAndHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartConsul(t)
	a := harness.Start(t, harness.Options{Config: c.Config()})
	job := inConsul(harness.Service("app", sleeper), &api.Service{Name: "bad", Meta: map[string]string{"no spaces": "x"}})
	alloc := a.RunJob(inConsul(job, &api.Service{Name: "good"}))
	harness.WaitForText(t, "Invalid Service Meta", taskEvents(a, alloc.ID))
	c.WaitForService("good", "passing", 1)
}

func TestAgentsFindEachOtherThroughConsul(t *testing.T) {
	t.Parallel()
	c := harness.NewConsul(t)
	config := c.Config() + `consul { auto_advertise = true, server_auto_join = true, client_auto_join = true, tags = ["extra"] }`
	first, second := harness.New(t, harness.Options{Server: true, Expect: 2, Config: config}), harness.New(t, harness.Options{Server: true, Expect: 2, Config: config})
	client := harness.New(t, harness.Options{Client: true, Config: config})
	first.Launch()
	harness.WaitForText(t, "name", func() string {
		_, text, _ := harness.Fetch("GET", first.URL("/v1/agent/self"), "")
		return strings.ToLower(text)
	})
	must.StrNotContains(t, strings.ToLower(first.Log()), " consul")

	c.Start()
	second.Launch()
	client.Start()
	harness.WaitForText(t, "6 <nil>", func() string {
		instances, _, err := c.API.Catalog().Service("nomad", "extra", nil)
		return fmt.Sprint(len(instances), err)
	})
	advertised := c.WaitForService("nomad-client", "passing", 1)[0].Service
	must.Eq(t, client.HTTPAddr+" [http extra]", fmt.Sprintf("%s:%d %v", advertised.Address, advertised.Port, advertised.Tags))
	client.Stop()
	c.WaitForService("nomad-client", "", 0)
}

const consulACLs = `primary_datacenter = "dc1"
acl { enabled = true, default_policy = "deny", tokens { master = "` + harness.ConsulToken + `", agent = "` + harness.ConsulToken + `" } }`

func TestConsulIsReachedByTLSWithAToken(t *testing.T) {
	t.Parallel()
	a, port := harness.New(t, harness.Options{}), harness.FreePort(t)
	a.Run("tls", "ca", "create")
	a.Run("tls", "cert", "create", "-server")
	files := fmt.Sprintf("ca_file = %q\ncert_file = %q\nkey_file = %q\n", filepath.Join(a.Dir, "nomad-agent-ca.pem"),
		filepath.Join(a.Dir, "global-server-nomad.pem"), filepath.Join(a.Dir, "global-server-nomad-key.pem"))
	c := harness.StartConsul(t, consulACLs, files+fmt.Sprintf("verify_incoming_https = true\nports { https = %d }", port))
	a.Config = c.Config() + fmt.Sprintf("consul {\naddress = \"127.0.0.1:%d\"\nssl = true\ntoken = %q\n%s}", port, harness.ConsulToken, files)
	a.Start()
	a.RunJob(inConsul(harness.Service("app", sleeper), &api.Service{Name: "web"}, scriptCheck("true")))
	c.WaitForService("web", "passing", 1)
	must.StrNotContains(t, a.Log(), harness.ConsulToken)
}
