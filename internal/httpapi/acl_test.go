package httpapi

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"
	"github.com/shoenig/test/wait"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad"
)

const neighbourRules = `
namespace "other" {
  policy       = "write"
  capabilities = ["alloc-node-exec", "host-volume-write"]
  variables {
    path "*" { capabilities = ["read", "write", "destroy"] }
  }
}
node_pool "other" { policy = "write" }
`

// securedCluster is a real server, with a node that has been given an allocation of the job "web" in the namespace "team".
type securedCluster struct {
	*nomad.Server
	t     testing.TB
	api   http.Handler
	node  *model.Node
	alloc *model.Allocation

	management, neighbour, expired, task model.Credential
	tokens                               map[string]model.Credential // by their rules
}

func startCluster(t testing.TB, acls bool) *securedCluster {
	config := nomad.DefaultConfig()
	config.Name, config.RPC.Bind, config.Heartbeat.Grace = "server", "127.0.0.1:0", time.Hour
	config.ACL.Enabled, config.ACL.TokenLifetimes.Min = acls, 0
	server, err := nomad.New(config)
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, server.Shutdown()) })
	c := &securedCluster{Server: server, t: t, node: modeltest.Node(), tokens: map[string]model.Credential{}}
	c.api = New(Config{Caller: server, Guard: server, Agent: loneServer{}, Region: "global", Logger: hclog.NewNullLogger()})
	c.await(server.HasLeader)
	if acls {
		c.management = model.Credential(decoded[api.ACLToken](c, c.must("", "PUT /v1/acl/bootstrap")).SecretID)
	}
	c.must(c.management, `PUT /v1/namespace {"Name":"team"}`)
	c.must(c.management, `PUT /v1/jobs?namespace=team {"Job":{"ID":"web","TaskGroups":[{"Name":"g","Scaling":{"Max":2},
		"Tasks":[{"Name":"t","Driver":"raw_exec","Config":{"command":"true"}}]}]}}`)
	return c
}

func startSecured(t testing.TB) *securedCluster {
	c := startCluster(t, true)
	_, err := op.RegisterNode.Call(t.Context(), c, &op.NodeRegisterRequest{WriteRequest: op.WriteRequest{Envelope: op.Envelope{Region: "global"}}, Node: c.node})
	must.NoError(t, err)
	c.await(func() bool {
		allocs := decoded[[]*model.AllocListStub](c, c.must(c.management, "GET /v1/allocations?namespace=team"))
		if len(allocs) > 0 {
			c.alloc = new(decoded[model.Allocation](c, c.must(c.management, "GET /v1/allocation/"+allocs[0].ID)))
		}
		return c.alloc != nil
	})
	signed, err := op.SignIdentities.Call(t.Context(), c, &op.SignRequest{
		QueryOptions: op.QueryOptions{Envelope: c.asNode()},
		Identities:   []*op.TaskIdentity{{AllocID: c.alloc.ID, IdentityName: "default", WorkloadIdentifier: "t"}},
	})
	must.NoError(t, err)
	c.task, c.neighbour = signed.SignedIdentities[0].JWT, c.tokenWith(neighbourRules)
	c.expired = model.Credential(c.newToken(`{"Type":"management","ExpirationTTL":"1ns"}`).SecretID)
	c.must(c.management, `PUT /v1/var/nomad/jobs/web?namespace=team {"Items":{"k":"hush"}}`)
	return c
}

func (c *securedCluster) asNode() op.Envelope {
	return op.Envelope{Region: "global", AuthToken: c.node.SecretID}
}

func (c *securedCluster) await(done func() bool) {
	must.Wait(c.t, wait.InitialSuccess(wait.BoolFunc(done), wait.Timeout(time.Minute), wait.Gap(5*time.Millisecond)))
}

// do sends "METHOD target body".
func (c *securedCluster) do(token model.Credential, line string) *httptest.ResponseRecorder {
	parts := append(strings.SplitN(line, " ", 3), "")
	req, w := httptest.NewRequestWithContext(c.t.Context(), parts[0], parts[1], strings.NewReader(parts[2])), httptest.NewRecorder()
	req.Header.Set("X-Nomad-Token", string(token))
	c.api.ServeHTTP(w, req)
	return w
}

func (c *securedCluster) expect(status int, token model.Credential, line string) string {
	c.t.Helper()
	w := c.do(token, line)
	must.Eq(c.t, status, w.Code, must.Sprint(line, ": ", w.Body))
	return w.Body.String()
}

func (c *securedCluster) must(token model.Credential, line string) string {
	c.t.Helper()
	return c.expect(http.StatusOK, token, line)
}

func decoded[T any](c *securedCluster, text string) (value T) {
	must.NoError(c.t, json.Unmarshal([]byte(text), &value))
	return value
}

func (c *securedCluster) putPolicy(policy api.ACLPolicy) {
	text, err := json.Marshal(policy)
	must.NoError(c.t, err)
	c.must(c.management, fmt.Sprintf("PUT /v1/acl/policy/%s %s", policy.Name, text))
}

func (c *securedCluster) newToken(body string) api.ACLToken {
	return decoded[api.ACLToken](c, c.must(c.management, "PUT /v1/acl/token "+body))
}

func (c *securedCluster) tokenWith(rules string) model.Credential {
	if c.tokens[rules] == "" {
		name := fmt.Sprint("p", len(c.tokens))
		c.putPolicy(api.ACLPolicy{Name: name, Rules: rules})
		c.tokens[rules] = model.Credential(c.newToken(`{"Type":"client","Policies":["` + name + `"]}`).SecretID)
	}
	return c.tokens[rules]
}

const readWeb = "GET /v1/job/web?namespace=team"

func TestACLRoutesSayThatACLsAreOff(t *testing.T) {
	c := startCluster(t, false)
	for _, line := range []string{"PUT /v1/acl/bootstrap", "GET /v1/acl/policy/a", "GET /v1/acl/tokens"} {
		must.Eq(t, "ACL support disabled", c.expect(400, "", line))
	}
	must.StrContains(t, c.must("anything", "GET /v1/acl/token/self"), `"AccessorID":"acls-disabled"`)
}

func TestRightsFollowPoliciesRolesAndTokens(t *testing.T) {
	c := startCluster(t, true)
	refusal := c.expect(400, c.management, `PUT /v1/acl/policy/a {"Name":"a","Rules":"\nnamespace \"a\" {\ncapabilities = [\"fly\"]\n}"}`)
	must.StrContains(t, refusal, `rules:3: unknown namespace capability "fly"`)

	c.putPolicy(api.ACLPolicy{Name: "a", Rules: `namespace "team" { policy = "read" }`})
	c.putPolicy(api.ACLPolicy{Name: "b", Rules: `node { policy = "read" }`})
	role := decoded[api.ACLRole](c, c.must(c.management, `PUT /v1/acl/role {"Name":"r","Policies":[{"Name":"a"}]}`))
	token := c.newToken(`{"Type":"client","Roles":[{"Name":"r"}],"ExpirationTTL":3600000000000}`)
	secret := model.Credential(token.SecretID)
	c.must(secret, readWeb)

	must.Len(t, 1, decoded[[]api.ACLPolicyListStub](c, c.must(secret, "GET /v1/acl/policy/self")))
	must.StrContains(t, c.must(secret, "GET /v1/acl/token/"+token.AccessorID), token.SecretID)
	must.StrNotContains(t, c.must(c.management, "GET /v1/acl/tokens"), token.SecretID)
	must.Eq(t, "[]", c.must("", "GET /v1/acl/roles"))
	for _, path := range []string{"policy/b", "policy/none", "role/name/none", "token/" + c.newToken(`{"Type":"management"}`).AccessorID} {
		c.expect(403, secret, "GET /v1/acl/"+path)
	}
	c.expect(400, c.management, `GET /v1/acl/tokens?filter=SecretID+matches+%22a%22`)
	must.StrContains(t, c.expect(400, c.management, `PUT /v1/acl/token {"Type":"management","AccessorID":"`+token.AccessorID+`"}`), "cannot update expiration TTL")

	c.putPolicy(api.ACLPolicy{Name: "a", Rules: `namespace "team" { policy = "deny" }`})
	c.expect(403, secret, readWeb)
	c.must(c.management, fmt.Sprintf(`PUT /v1/acl/role/%s {"ID":%[1]q,"Name":"renamed","Policies":[{"Name":"b"}]}`, role.ID))
	c.must(secret, "GET /v1/nodes")
	must.StrContains(t, c.must(secret, "GET /v1/acl/token/self"), "renamed")
	c.must(c.management, "DELETE /v1/acl/role/"+role.ID)
	c.expect(403, secret, "GET /v1/nodes")

	c.putPolicy(api.ACLPolicy{Name: "anonymous", Rules: `namespace "*" { policy = "read" }`})
	c.must("", readWeb)
	c.expect(403, secret, readWeb)
	c.expect(403, noSuchID, readWeb)
}

func TestCapabilitiesAreThoseOfTheCaller(t *testing.T) {
	c := startCluster(t, true)
	token := c.tokenWith(`
		namespace "team" {
			capabilities = ["dispatch-job"]
			variables {
				path "app/*" { capabilities = ["destroy"] }
			}
		}
		node { policy = "read" }`)
	granted := func(token model.Credential, query string) []string {
		return decoded[[]string](c, c.must(token, "GET /v1/acl/capabilities?"+query))
	}
	must.Eq(t, []string{"dispatch-job", "force-periodic-job", "node:read"}, granted(token, "namespace=team"))
	must.Eq(t, []string{"dispatch-job", "force-periodic-job", "node:read", "variables:destroy"}, granted(token, "namespace=team&path=app/db"))
	must.Eq(t, []string{"node:read"}, granted(token, "path=app/db"))
	must.Eq(t, []string{}, granted("", "namespace=team"))
	must.SliceContainsSubset(t, granted(c.management, ""), []string{"promote-deployment", "alloc-lifecycle", "node:write", "variables:write"})
}

func TestOneTimeTokensAndCollection(t *testing.T) {
	c := startCluster(t, true)
	c.expect(403, "", "PUT /v1/acl/token/onetime")
	issued := decoded[api.OneTimeTokenUpsertResponse](c, c.must(c.management, "PUT /v1/acl/token/onetime"))
	exchange := `PUT /v1/acl/token/onetime/exchange {"OneTimeSecretID":"` + issued.OneTimeToken.OneTimeSecretID + `"}`
	must.StrContains(t, c.must("", exchange), string(c.management))
	c.expect(403, "", exchange)

	expired, live := c.newToken(`{"Type":"management","ExpirationTTL":"1ns"}`), c.newToken(`{"Type":"management","ExpirationTTL":"1h"}`)
	c.must(c.management, "GET /v1/acl/token/"+expired.AccessorID)
	c.must(c.management, "PUT /v1/system/gc")
	c.expect(404, c.management, "GET /v1/acl/token/"+expired.AccessorID)
	c.must(c.management, "GET /v1/acl/token/"+live.AccessorID)
}

func TestABlockedQueryEndsWithItsToken(t *testing.T) {
	c := startCluster(t, true)
	token := c.newToken(`{"Type":"management"}`)
	answer := make(chan int)
	go func() { answer <- c.do(model.Credential(token.SecretID), "GET /v1/namespaces?index=100000").Code }()
	c.must(c.management, readWeb) // most likely lets it block; the answer is the same if not
	c.must(c.management, "DELETE /v1/acl/token/"+token.AccessorID)
	c.must(c.management, `PUT /v1/namespace {"Name":"new"}`)
	must.Eq(t, http.StatusForbidden, <-answer)
}

func TestATaskHasItsOwnAndItsAttachedRights(t *testing.T) {
	c := startSecured(t)
	c.must(c.management, `PUT /v1/var/nomad/jobs/db?namespace=team {"Items":{"k":"v"}}`)
	must.StrContains(t, c.must(c.task, "GET /v1/var/nomad/jobs/web?namespace=team"), "hush")
	must.StrNotContains(t, c.must(c.task, "GET /v1/vars?namespace=*"), "db")

	const rules = `namespace "team" { policy = "read" }`
	c.putPolicy(api.ACLPolicy{Name: "w", Rules: rules, JobACL: &api.JobACL{Namespace: "team", JobID: "web", Group: "elsewhere"}})
	c.expect(403, c.task, readWeb)
	for _, to := range []api.JobACL{{Namespace: "team"}, {Namespace: "team", JobID: "web", Group: "g", Task: "t"}} {
		c.putPolicy(api.ACLPolicy{Name: "w", Rules: rules, JobACL: &to})
		c.must(c.task, readWeb)
		must.StrContains(t, c.must(c.task, "GET /v1/acl/policy/self"), `"Name":"w"`)
	}

	ended := &model.Allocation{ID: c.alloc.ID, NodeID: c.node.ID, ClientStatus: model.ClientComplete}
	_, err := op.ReportAllocs.Call(t.Context(), c, &op.AllocReportRequest{WriteRequest: op.WriteRequest{Envelope: c.asNode()}, Alloc: []*model.Allocation{ended}})
	must.NoError(t, err)
	c.expect(403, c.task, "GET /v1/var/nomad/jobs/web?namespace=team")
}

func TestAWriterOfVariablesLearnsNoItemsAndNoLock(t *testing.T) {
	c := startCluster(t, true)
	rules := `namespace "default" { variables { path "*" { capabilities = [%q] } } }`
	writer, reader := c.tokenWith(fmt.Sprintf(rules, "write")), c.tokenWith(fmt.Sprintf(rules, "read"))
	c.must(c.management, `PUT /v1/var/a {"Items":{"k":"hush"}}`)
	must.StrNotContains(t, c.expect(409, writer, `PUT /v1/var/a?cas=1 {"Items":{"k":"v"}}`), "hush")
	locked := c.must(writer, "PUT /v1/var/a?lock-acquire {}")
	must.StrNotContains(t, locked, "hush")
	lockID := decoded[api.Variable](c, locked).Lock.ID
	must.StrNotContains(t, c.must(reader, "GET /v1/var/a")+c.must(reader, "GET /v1/vars"), lockID)
	must.StrNotContains(t, c.do(reader, "GET /v1/vars?filter=Lock.ID+matches+%22-%22").Body.String(), `"Path"`)
	must.StrContains(t, c.must(c.management, "GET /v1/var/a"), lockID)
	c.expect(403, writer, "DELETE /v1/var/a")
}

func TestSubmittingAJobMayTakeMore(t *testing.T) {
	c := startCluster(t, true)
	const submit = `namespace "default" { capabilities = ["register-job", "deregister-job"] }` + "\n"
	job := func(readOnly bool) string {
		return fmt.Sprintf(`PUT /v1/jobs {"Job":{"ID":"v","TaskGroups":[{"Name":"g","Volumes":{"v":{"Type":"host","Source":"data","ReadOnly":%t}},
			"Tasks":[{"Name":"t","Driver":"raw_exec","Config":{"command":"true"}}]}]}}`, readOnly)
	}
	mounter := c.tokenWith(submit + `host_volume "d*" { policy = "read" }`)
	c.expect(403, c.tokenWith(submit), job(true))
	c.expect(403, mounter, job(false))
	c.must(mounter, job(true))
	c.expect(403, mounter, "DELETE /v1/job/v?purge=true")
	c.must(mounter, "DELETE /v1/job/v")

	c.must(c.management, `PUT /v1/operator/scheduler/configuration {"RejectJobRegistration":true}`)
	c.expect(403, mounter, job(true))
	c.must(c.management, job(true))
}
