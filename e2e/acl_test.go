package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const aclsOn = "acl { enabled = true }\n"

// tokenThroughRole returns the secret of a new token, whose one role has a policy with those rules.
func tokenThroughRole(t *testing.T, a *harness.Agent, name, rules string) string {
	t.Helper()
	_, err := a.API.ACLPolicies().Upsert(&api.ACLPolicy{Name: name, Rules: rules}, nil)
	must.NoError(t, err)
	_, _, err = a.API.ACLRoles().Create(&api.ACLRole{Name: name, Policies: []*api.ACLRolePolicyLink{{Name: name}}}, nil)
	must.NoError(t, err)
	token, _, err := a.API.ACLTokens().Create(&api.ACLToken{Type: "client", Roles: []*api.ACLTokenRoleLink{{Name: name}}}, nil)
	must.NoError(t, err)
	return token.SecretID
}

func securedClient(t *testing.T, server *harness.Agent, binary string) *harness.Agent {
	client := harness.New(t, harness.Options{Client: true, Join: []string{server.RPCAddr}, Config: aclsOn, Binary: binary})
	client.UseToken(server.Token)
	client.Start()
	return client
}

func TestAClientEnforcesACLs(t *testing.T) {
	t.Parallel()
	clientEnforcesACLs(t, "", "")
}

func TestAClientEnforcesTheACLsOfNomadsServers(t *testing.T) {
	t.Parallel()
	clientEnforcesACLs(t, harness.Stock(t), "")
}

func TestNomadsClientEnforcesOurACLs(t *testing.T) {
	t.Parallel()
	clientEnforcesACLs(t, "", harness.Stock(t))
}

func clientEnforcesACLs(t *testing.T, serverBinary, clientBinary string) {
	server := harness.New(t, harness.Options{Server: true, Config: aclsOn, Binary: serverBinary})
	server.Launch()
	server.Bootstrap()
	client := securedClient(t, server, clientBinary)
	job := harness.Service("web", `echo "$NOMAD_TOKEN"; exec sleep 600`)
	job.TaskGroups[0].Tasks[0].Identity = &api.WorkloadIdentity{Env: true}
	alloc := server.RunJob(job)
	task := printedLines(t, server, alloc, 1)[0]
	_, err := server.API.ACLPolicies().Upsert(&api.ACLPolicy{
		Name: "attached", Rules: `node { policy = "read" }`, JobACL: &api.JobACL{Namespace: "default", JobID: "web"},
	}, nil)
	must.NoError(t, err)
	files := tokenThroughRole(t, server, "files", `namespace "default" { capabilities = ["read-fs", "read-job", "alloc-exec"] }`)
	elsewhere := tokenThroughRole(t, server, "elsewhere", `namespace "other" { policy = "write" }`+"\n"+`agent { policy = "read" }`)

	for path, allowed := range map[string]string{
		"/v1/client/fs/ls/" + alloc.ID + "?namespace=other": files,
		"/v1/client/allocation/" + alloc.ID + "/stats":      files,
		"/v1/client/allocation/" + alloc.ID + "/snapshot":   "only a migrate token",
		"/v1/client/metadata":                               task,
		"/v1/agent/self":                                    elsewhere,
	} {
		for _, token := range []string{"", "11111111-1111-1111-1111-111111111111", files, elsewhere, task} {
			client.UseToken(token)
			want := http.StatusForbidden
			if token == allowed {
				want = http.StatusOK
			}
			status, text := client.HTTP(http.MethodGet, path, "")
			must.Eq(t, want, status, must.Sprintf("%s with %.8s: %s", path, token, text))
		}
	}

	client.UseToken(files)
	must.StrContains(t, client.Command("alloc", "exec", "-t=false", alloc.ID, "true").Expect(1).Stderr(), "Permission denied")
	client.UseToken(tokenThroughRole(t, server, "root", `namespace "*" { capabilities = ["read-job", "alloc-exec", "alloc-node-exec"] }`))
	must.Eq(t, "in\n", client.Run("alloc", "exec", "-t=false", alloc.ID, "echo", "in"))
}

func TestBootstrapIsResetByAFile(t *testing.T) {
	t.Parallel()
	a := harness.New(t, harness.Options{Server: true, Config: aclsOn})
	a.Launch()
	a.Bootstrap()
	first := a.Token
	a.Kill()
	a.Start()
	_, refusal := a.HTTP(http.MethodPut, "/v1/acl/bootstrap", "")
	index := regexp.MustCompile(`already done \(reset index: (\d+)\)`).FindStringSubmatch(refusal)
	must.SliceLen(t, 2, index, must.Sprint(refusal))

	a.WriteFile("data/server/acl-bootstrap-reset", index[1]+"\r\n")
	a.Bootstrap()
	must.NotEq(t, first, a.Token)
	_, refusal = a.HTTP(http.MethodPut, "/v1/acl/bootstrap", "")
	must.StrContains(t, refusal, "Invalid bootstrap reset index")
	must.StrNotContains(t, a.Log(), a.Token)
}

// Servers prove themselves to each other, and clients to each other by migrate tokens.
func TestASecuredClusterMovesDataAndMakesVolumes(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, aclsOn)
	leader := c.Leader()
	leader.Bootstrap()
	holder := c.Servers[0]
	if holder == leader {
		holder = c.Servers[1]
	}
	holder.UseToken(leader.Token)
	first := securedClient(t, holder, "")
	job := harness.Service("db", `echo run >> ../alloc/data/runs; cat ../alloc/data/runs; exec sleep 600`)
	job.TaskGroups[0].EphemeralDisk = &api.EphemeralDisk{Migrate: new(true), Sticky: new(true)}
	old := leader.RunJob(job)
	printedLines(t, leader, old, 1)
	_, _, err := leader.API.HostVolumes().Create(&api.HostVolumeCreateRequest{Volume: &api.HostVolume{Name: "data", PluginID: "mkdir"}}, nil)
	must.NoError(t, err)

	// A follower takes a token that is a moment old.
	holder.UseToken(tokenThroughRole(t, leader, "agent", `agent { policy = "read" }`))
	status, _ := holder.HTTP(http.MethodGet, "/v1/agent/self", "")
	must.Eq(t, http.StatusOK, status)

	securedClient(t, leader, "")
	first.Run("node", "drain", "-self", "-enable", "-force", "-yes", "-detach")
	harness.Eventually(t, "the successor has the data", func() error {
		if out := leader.Stdout(leader.WaitForAllocs("db", "running", 1)[0]); strings.Count(out, "run\n") != 2 {
			return fmt.Errorf("it printed %q", out)
		}
		return nil
	})
	self, _, err := leader.API.ACLTokens().Self(nil)
	must.NoError(t, err)
	node, _, err := leader.API.Nodes().Info(old.NodeID, nil)
	must.NoError(t, err)
	must.Eq(t, "token:"+self.AccessorID, node.LastDrain.AccessorID)
}
