package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

type checkedSubject struct {
	ID, Namespace, Verdict string
	Findings               []struct{ Kind, Blocks, Message string }
}

type checkReport struct {
	Verdict                       string
	Cluster, Jobs, Nodes, Configs []checkedSubject
	Held                          []struct {
		ID     string
		Starts bool
	}
	Unread []string
}

func migrateCheck(t *testing.T, a *harness.Agent, code int, args ...string) (report checkReport) {
	t.Helper()
	out := a.Command(append([]string{"operator", "migrate", "check", "-json"}, args...)...).Expect(code).Stdout()
	must.NoError(t, json.Unmarshal([]byte(out), &report))
	return report
}

func tokenFlag(t *testing.T, a *harness.Agent, name, rules string) (flag string) {
	_, err := a.API.ACLPolicies().Upsert(&api.ACLPolicy{Name: name, Rules: rules}, nil)
	must.NoError(t, err)
	role, _, err := a.API.ACLRoles().Create(&api.ACLRole{Name: name, Policies: []*api.ACLRolePolicyLink{{Name: name}}}, nil)
	must.NoError(t, err)
	token, _, err := a.API.ACLTokens().Create(&api.ACLToken{Type: "client", Roles: []*api.ACLTokenRoleLink{{ID: role.ID}}}, nil)
	must.NoError(t, err)
	return "-token=" + token.SecretID
}

func TestMigrateCheckReadsNomad(t *testing.T) {
	t.Parallel()
	a := harness.New(t, harness.Options{Server: true, Binary: harness.Stock(t), Config: "acl { enabled = true }"})
	a.Launch()
	a.Bootstrap()
	// A client that Nomad refuses for want of a root key waits long before it tries again.
	harness.WaitForText(t, "active", func() string {
		_, keys := a.HTTP(http.MethodGet, "/v1/operator/keyring/keys", "")
		return keys
	})
	client := harness.New(t, harness.Options{Client: true, Join: []string{a.RPCAddr}, Binary: a.Binary, Config: a.Config})
	client.UseToken(a.Token)
	client.Start()
	_, err := a.API.Namespaces().Register(&api.Namespace{Name: "team"}, nil)
	must.NoError(t, err)

	a.RunJob(harness.Service("fine/ü?", "exec sleep 600"))
	a.Register(harness.Batch("crashed", "exit 1"))
	crashed := a.WaitForAllocs("crashed", api.AllocClientStatusFailed, 1)[0]
	shrunk := harness.Service("shrunk", "exit 1")
	a.Register(shrunk)
	a.WaitForAllocs("shrunk", api.AllocClientStatusFailed, 1)
	shrunk.TaskGroups[0].Count = new(0)
	a.Register(shrunk)
	must.Eq(t, "supported", migrateCheck(t, a, 0).Verdict)

	narrow := tokenFlag(t, a, "narrow", `namespace "default" { policy = "read" }`)
	partial := migrateCheck(t, a, 3, narrow)
	must.Len(t, 3, partial.Jobs)
	must.StrContains(t, fmt.Sprint(partial.Unread), "Nodes: permission denied")
	must.StrContains(t, a.Command("operator", "migrate", "check", narrow).Expect(3).Stdout(), "Jobs and allocations in other namespaces")
	const readAll = `namespace "*" { policy = "read" }` + "\n" + `node { policy = "read" }` + "\n"
	must.SliceEmpty(t, migrateCheck(t, a, 0, tokenFlag(t, a, "all", readAll)).Unread)
	migrateCheck(t, a, 3, tokenFlag(t, a, "most", readAll+`namespace "team" { policy = "deny" }`))
	must.StrContains(t, a.CommandWith([]string{"NOMAD_TOKEN="}, "operator", "migrate", "check").Expect(1).Stderr(), "Permission denied")

	want := map[string]string{}
	lacking := func(id, finding string, edit func(*api.Task)) {
		job := harness.Service(id, "exec sleep 600")
		job.Namespace, job.Datacenters = new("team"), []string{"nowhere"}
		edit(job.TaskGroups[0].Tasks[0])
		a.Register(job)
		want[id] = finding
	}
	lacking("driver", `driver clients Drover does not have the driver "qemu"`, func(task *api.Task) { task.Driver = "qemu" })
	lacking("key", `does not support "cgroup_v2_override"`, func(task *api.Task) { task.Config["cgroup_v2_override"] = "x" })
	lacking("expression", `"command" has an expression`, func(task *api.Task) { task.Config["command"] = `${true ? "a" : "b"}` })
	lacking("feature", "feature servers Drover does not support device", func(task *api.Task) {
		task.Resources.Devices = []*api.RequestedDevice{{Name: "nvidia/gpu"}}
	})
	lacking("cloud", "attribute clients constraint on ${attr.platform.aws.instance-type}", func(task *api.Task) {
		task.Constrain(api.NewConstraint("${attr.platform.aws.instance-type}", "=", "m5.large"))
	})
	lacking("container", "supported []", func(task *api.Task) {
		task.Driver, task.Config = "docker", map[string]any{"image": "${meta.image}", "shm_size": "${NOMAD_META_shm}", "port_map": []map[string]any{{"http": 80}}}
	})
	// Its new version cannot be placed, so the old one goes on running.
	rolling := harness.Service("rolling", "exec sleep 600")
	rolling.TaskGroups[0].Update.Canary = new(1)
	rolling.TaskGroups[0].Tasks[0].Env = map[string]string{"IP": "${attr.unique.platform.aws.local-ipv4}"}
	a.RunJob(rolling)
	rolling.TaskGroups[0].Tasks[0].Env, rolling.TaskGroups[0].Tasks[0].Resources.MemoryMB = nil, new(1<<30)
	a.Register(rolling)
	want["rolling"] = "in version 0, which still runs"

	live := migrateCheck(t, a, 2)
	must.Len(t, len(want)+3, live.Jobs)
	for _, job := range live.Jobs {
		must.StrContains(t, fmt.Sprint(job), want[job.ID])
	}
	must.StrContains(t, fmt.Sprint(live.Nodes), `unsupported [{allocation clients it runs group "group" of job "rolling"`)
	must.Eq(t, fmt.Sprintf("[{%s true}]", crashed.ID), fmt.Sprint(live.Held))
	text := a.Command("operator", "migrate", "check").Expect(2).Stdout()
	must.StrContains(t, text, "unsupported  team/driver")
	must.StrContains(t, text, crashed.ID[:8])

	file := filepath.Join(a.Dir, "nomad.snap")
	a.Run("operator", "snapshot", "save", file)
	a.Kill()
	saved := migrateCheck(t, a, 2, "-snapshot", file)
	saved.Cluster[0].ID = live.Cluster[0].ID
	must.Eq(t, live, saved)
	must.StrContains(t, a.Command("operator", "migrate", "check").Expect(1).Stderr(), "connection refused")
	must.StrContains(t, a.Command("operator", "migrate", "check", "-snapshot", "harness.hcl").Expect(1).Stderr(), "Error reading snapshot")
}

// The check is right about attributes only if it passes none of Nomad's that Drover lacks, and flags none of Drover's.
func TestMigrateCheckKnowsWhatClientsReport(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 1, 0, "")
	server, attributes := c.Servers[0], map[string][]string{}
	ours, theirs := c.AddClient(harness.Options{}), c.AddClient(harness.Options{Binary: harness.Stock(t)})
	findings := func(a *harness.Agent) string {
		stub, err := a.Node()
		must.NoError(t, err)
		node, _, err := server.API.Nodes().Info(stub.ID, nil)
		must.NoError(t, err)
		attributes[a.Name] = slices.Collect(maps.Keys(node.Attributes))
		nodes := migrateCheck(t, server, 0).Nodes
		return fmt.Sprint(nodes[slices.IndexFunc(nodes, func(s checkedSubject) bool { return s.ID == stub.ID })].Findings)
	}
	must.Eq(t, "[]", findings(ours))
	lost := findings(theirs)
	for _, name := range attributes[theirs.Name] {
		if !slices.Contains(attributes[ours.Name], name) {
			must.StrContains(t, lost, name)
		}
	}
}

func TestACloudConstraintGetsAWarning(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Start(t, harness.Options{Server: true})
	job := harness.Batch("cloud", "true").Constrain(api.NewConstraint("${attr.unique.platform.gce.id}", "=", "1"))
	answer, _, err := a.API.Jobs().Register(job, nil)
	must.NoError(t, err)
	must.StrContains(t, answer.Warnings, "constraint on ${attr.unique.platform.gce.id} (job): Drover's clients do not report")
}

func TestMigrateCheckReadsConfigurations(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.New(t, harness.Options{})
	a.WriteFile("server/a.hcl", fmt.Sprintf("\uFEFFdata_dir = %q\r\nserver { enabled = true }\r\n", a.DataDir()))
	a.WriteFile("kms.hcl", "\nkeyring \"awskms\" { secret_key = \"hush\" }")
	a.WriteFile("a,b.hcl", fmt.Sprintf("data_dir = %q\nclient { enabled = true }\nplugin \"podman\" {}", a.DataDir()))
	a.WriteFile("part.hcl", `client { servers = ["provider=aws secret_access_key=hush"] }`)
	a.WriteFile("cut.hcl", "client {")
	a.WriteFile("empty/notes.txt", "")

	fine := migrateCheck(t, a, 0, "-config-only", "server", "a,b.hcl")
	must.Eq(t, []string{"supported", "warning"}, []string{fine.Configs[0].Verdict, fine.Configs[1].Verdict})
	must.StrContains(t, fmt.Sprint(fine), "plugin.podman: has no effect")
	refused := fmt.Sprint(migrateCheck(t, a, 2, "-config-only", "server,kms.hcl", "part.hcl"))
	must.StrContains(t, refused, "setting agent kms.hcl:2")
	must.StrContains(t, refused, "client.servers: Drover does not support provider=")
	must.StrContains(t, refused, "All of the configuration part.hcl")
	must.StrNotContains(t, refused, "hush")
	for _, path := range []string{"cut.hcl", "empty", "absent.hcl"} {
		must.StrContains(t, a.Command("operator", "migrate", "check", "-config-only", path).Expect(1).Stderr(), path)
	}
	must.DirNotExists(t, a.DataDir())
}
