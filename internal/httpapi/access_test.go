package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/wire"
)

// The walks below follow the declarations, so most new operations and routes need no line here.
// One that no policy guards must be named in one of these lists, and in docs/security.md.
const (
	// openOperations answer whatever the token.
	openOperations = `Status.Ping Status.Leader Status.Peers Region.List Keyring.ListPublic Keyring.GetConfig
		Node.Register ACL.Bootstrap ACL.ExchangeOneTimeToken ACL.ListAuthMethods ACL.Login`
	// selfServing operations admit every valid token. Their handlers show each caller what is its own, and have tests for that.
	selfServing = `Namespace.ListNamespaces NodePool.List Variables.List Event.Stream Search.PrefixSearch Search.FuzzySearch
		ACL.WhoAmI ACL.ListCapabilities ACL.ListPolicies ACL.GetPolicy ACL.GetPolicies ACL.GetClaimPolicies
		ACL.ListRoles ACL.GetRoleByID ACL.GetRoleByName ACL.GetRolesByID ACL.GetToken ACL.UpsertOneTimeToken`
	// openRoutes reach no operation and no guard.
	openRoutes = "/v1/agent/health /v1/agent/join /v1/metrics"
	// websockets reach op.Exec only after an upgrade, which the tests in e2e make.
	websockets = "/v1/client/allocation/{id}/exec /v1/job/{id...}/action"
)

const noSuchID = "11111111-1111-1111-1111-111111111111"

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }

// caller is one kind of caller.
type caller struct {
	kind  string
	token model.Credential
	// admitted says whether a rule lets it through.
	admitted func(op.Access) bool
}

// callers returns every kind of caller, for a request that acts in the namespace "team".
func (c *securedCluster) callers(rule op.Access, req op.Request) []caller {
	within := func(scopes ...op.Scope) func(op.Access) bool {
		return func(rule op.Access) bool { return slices.Contains(scopes, rule.Scope) }
	}
	invalid, valid := within(op.ScopeAnyone), within(op.ScopeAnyone, op.ScopeKnown)
	machinesOnly := within(op.ScopeNodeItself, op.ScopeServerItself, op.ScopeSuccessor)
	all := []caller{
		{"a forged token", noSuchID, invalid},
		{"a malformed token", "\x7f?", invalid},
		{"an expired token", c.expired, invalid},
		{"a forged identity", c.task[:len(c.task)-8] + "AAAAAAAA", invalid},
		{"no token", "", valid},
		{"a token for another team", c.neighbour, valid},
		{"a task", c.task, func(rule op.Access) bool { return valid(rule) || rule.Needs == op.CapReadServices }},
		{"a node", c.node.SecretID, func(rule op.Access) bool { return valid(rule) || rule.OrNode || rule.Scope == op.ScopeNodeItself }},
		{"management", c.management, func(rule op.Access) bool { return !machinesOnly(rule) }},
	}
	if rules := rulesFor(rule.Demands(req, "team")); rules != "" {
		all = append(all, caller{"a token with just what is declared", c.tokenWith(rules), func(op.Access) bool { return true }})
	}
	return all
}

// rulesFor writes the policy that meets demands and no more, or "" if no policy can.
func rulesFor(demands []op.Demand) (rules string) {
	for _, d := range demands {
		needs := d.Needs
		if needs == "" || needs == op.CapReadServices {
			needs = op.CapReadJob
		}
		form, ok := map[op.Scope]string{
			op.ScopeNamespace: `namespace "` + d.Namespace + `" { capabilities = [%q] }`,
			op.ScopeVariables: `namespace "team" { variables { path "*" { capabilities = [%q] } } }`,
			op.ScopeNodePool:  `node_pool "*" { capabilities = [%q] }`,
			op.ScopeNode:      `node { policy = %q }`,
			op.ScopeAgent:     `agent { policy = %q }`,
			op.ScopePlugin:    `plugin { policy = %q }`,
			op.ScopeOperator:  `operator { capabilities = [%q] }`,
		}[d.Scope]
		if !ok {
			return ""
		}
		if d.Scope == op.ScopeOperator && (needs == op.CapRead || needs == op.CapWrite) {
			form = `operator { policy = %q }`
		}
		rules += fmt.Sprintf(form, needs) + "\n"
	}
	return rules
}

func (who caller) check(t *testing.T, what string, rule op.Access, status int, text string) {
	t.Helper()
	switch refused := status == http.StatusForbidden; {
	case !who.admitted(rule):
		test.True(t, refused && text == "Permission denied", test.Sprintf("%s answers %s with %d %s", what, who.kind, status, text))
	case rule.Scope != op.ScopeAnyone && rule.Scope != op.ScopeKnown: // whose handlers may still refuse
		test.False(t, refused, test.Sprintf("%s refuses %s", what, who.kind))
	}
}

// setText sets a field of a request, if it has one of that name.
func setText(req op.Request, field, value string) bool {
	f := reflect.ValueOf(req).Elem().FieldByName(field)
	if f.Kind() == reflect.String {
		f.SetString(value)
	}
	return f.Kind() == reflect.String
}

func newRequest(d *op.Decl, namespace string, token model.Credential) op.Request {
	req := d.NewRequest()
	*req.Head() = op.Envelope{Region: "global", Namespace: namespace, AuthToken: token}
	setText(req, "Name", "team")
	return req
}

func perform(t *testing.T, to op.Caller, d *op.Decl, req op.Request) (status int, text string) {
	var err error
	if d.Streams {
		var stream io.ReadCloser
		if stream, err = to.Open(t.Context(), d, req); err == nil {
			if _, remote := to.(*wire.Session); remote { // there a refusal is the first frame
				for _, err = range op.ReadFrames(stream) {
					break
				}
			}
			must.NoError(t, stream.Close())
		}
	} else {
		err = to.Call(t.Context(), d, req, d.NewReply())
	}
	if err == nil {
		return http.StatusOK, ""
	}
	return op.Status(err)
}

func TestEveryOperationAgainstEveryCaller(t *testing.T) {
	c := startSecured(t)
	t.Run("RPC", c.walkOperations)
	t.Run("HTTP", c.walkRoutes)
}

func (c *securedCluster) walkOperations(t *testing.T) {
	port, err := wire.Dialer{Logger: hclog.NewNullLogger()}.Dial(t.Context(), c.RPCAddr())
	must.NoError(t, err)
	defer port.Close()
	for name, d := range op.All() {
		if name != d.Name {
			continue
		}
		test.Eq(t, listed(openOperations, name), d.Access.Scope == op.ScopeAnyone, test.Sprint(name, " and openOperations"))
		test.Eq(t, listed(selfServing, name), d.Access.Scope == op.ScopeKnown, test.Sprint(name, " and selfServing"))
		for _, who := range c.callers(d.Access, newRequest(d, "team", "")) {
			req := newRequest(d, "team", who.token)
			if who.token == c.node.SecretID {
				setText(req, "NodeID", c.node.ID)
			}
			var to op.Caller = port
			if d.Streams && who.admitted(d.Access) {
				to = c // an admitted stream need not send a frame
			}
			status, text := perform(t, to, d, req)
			who.check(t, name, d.Access, status, text)
		}
	}
}

// witness passes calls on, and notes the first rule that a request meets.
type witness struct {
	*securedCluster
	rule *op.Access
	req  op.Request
}

func (w *witness) note(rule op.Access, req op.Request) {
	if w.rule == nil {
		w.rule, w.req = &rule, req
	}
}

var errWitnessed = errors.New("admitted, and not followed further")

func (w *witness) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) error {
	w.note(d.Access, req)
	return w.Server.Call(ctx, d, req, reply)
}

func (w *witness) Open(ctx context.Context, d *op.Decl, req op.Request) (io.ReadWriteCloser, error) {
	w.note(d.Access, req)
	stream, err := w.Server.Open(ctx, d, req)
	if err != nil {
		return nil, err
	}
	return nil, errors.Join(errWitnessed, stream.Close())
}

func (w *witness) Admit(ctx context.Context, head *op.Envelope, rule op.Access) error {
	w.note(rule, head)
	if err := w.Server.Admit(ctx, head, rule); err != nil {
		return err
	}
	return errWitnessed
}

// Between them, these get a request past the checks that any route makes before its operation.
// Every wildcard of a path is "team".
var (
	sampleQueries = []string{"", "&server_id=leader", "&node_id=" + noSuchID + "&task=t&type=stdout&path=a&offset=0&limit=1&version=0&id=a"}
	sampleBodies  = []string{
		`{"ID":"team","Name":"team","JobID":"team","AccessorID":"team","DeploymentID":"team","NodeID":"team","Job":{"ID":"team"},
			"Jobs":[{"ID":"team"}],"Volume":{},"Items":{"a":"b"},"Meta":{"a":"b"},"EvalIDs":["a"],"Eligibility":"eligible","Target":{"Group":"g"}}`,
	}
)

func (c *securedCluster) walkRoutes(t *testing.T) {
	seen := &witness{securedCluster: c}
	api := New(Config{Caller: seen, Guard: seen, Agent: loneServer{}, Region: "global", Logger: hclog.NewNullLogger()})
	wildcards := regexp.MustCompile(`\{[^}]*\}`)
	for _, rt := range routes() {
		if listed(openRoutes, rt.pattern) || listed(websockets, rt.pattern) {
			continue
		}
		var query, body string
		send := func(token model.Credential) *httptest.ResponseRecorder {
			target := wildcards.ReplaceAllString(rt.pattern, "team") + "?namespace=team" + query
			req, w := httptest.NewRequestWithContext(t.Context(), rt.method, target, strings.NewReader(body)), httptest.NewRecorder()
			req.Header.Set("X-Nomad-Token", string(token))
			seen.rule = nil
			api.ServeHTTP(w, req)
			return w
		}
		var answer *httptest.ResponseRecorder
		for i := range len(sampleQueries) * len(sampleBodies) {
			query, body = sampleQueries[i%len(sampleQueries)], sampleBodies[i/len(sampleQueries)]
			if answer = send(noSuchID); seen.rule != nil {
				break
			}
		}
		what := rt.method + " " + rt.pattern
		if seen.rule == nil {
			test.Eq(t, http.StatusNotImplemented, answer.Code, test.Sprintf("%s meets no access rule, and answers %q: guard it, or extend the samples", what, answer.Body))
			continue
		}
		rule := *seen.rule
		for _, who := range c.callers(rule, seen.req) {
			if who.token == c.node.SecretID && rule.OrNode {
				continue // the path names another node
			}
			w := send(who.token)
			who.check(t, what, rule, w.Code, w.Body.String())
		}
	}
}

func TestAnObjectIsGuardedByItsOwnNamespace(t *testing.T) {
	c := startSecured(t)
	tried := 0
	for name, d := range op.All() {
		if name != d.Name || d.Access.Scope != op.ScopeNamespace {
			continue
		}
		for field, id := range map[string]string{"AllocID": c.alloc.ID, "EvalID": c.alloc.EvalID, "DeploymentID": c.alloc.DeploymentID} {
			if req := newRequest(d, "other", c.neighbour); setText(req, field, id) {
				status, _ := perform(t, c, d, req)
				test.Eq(t, http.StatusForbidden, status, test.Sprint(name, ": its request must implement op.ByID"))
				tried++
			}
		}
	}
	must.Greater(t, 20, tried)
}

func TestListsShowOnlyWhatTheCallerMayRead(t *testing.T) {
	c := startSecured(t)
	wide := c.tokenWith(neighbourRules + `
		namespace "*" { policy = "read" }
		namespace "team" { policy = "deny" }
		node_pool "default" { policy = "read" }
		node { policy = "read" }`)
	hidden := 0
	for name, d := range op.All() {
		if name != d.Name || d.Streams || !d.Repeatable() || d.Access.Scope != op.ScopeNamespace && !d.Access.Filtered {
			continue
		}
		shown := func(token model.Credential) (string, error) {
			req, reply := newRequest(d, op.AllNamespaces, token), d.NewReply()
			setText(req, "NodeID", c.node.ID)
			setText(req, "Name", "default")
			err := c.Call(t.Context(), d, req, reply)
			text, _ := json.Marshal(reply)
			return string(text), err
		}
		text, err := shown(wide)
		test.StrNotContains(t, text, `"team"`, test.Sprint(name))
		if d.Access.Filtered {
			test.NoError(t, err, test.Sprint(name))
		}
		if all, _ := shown(c.management); strings.Contains(all, `"team"`) {
			hidden++
		}
	}
	must.GreaterEq(t, 9, hidden)
}

func TestAFilterSeesNoMoreOfAJobThanItsCaller(t *testing.T) {
	c := startSecured(t)
	list := func(capabilities, filter string) ([]*model.JobListStub, error) {
		req := &op.JobListRequest{}
		req.Region, req.Namespace, req.Filter = "global", "team", filter
		req.AuthToken = c.tokenWith(`namespace "team" { capabilities = [` + capabilities + `] }`)
		reply, err := op.ListJobs.Call(t.Context(), c, req)
		if err != nil {
			return nil, err
		}
		return reply.Jobs, nil
	}
	const lister, reader, inner = `"list-jobs"`, `"list-jobs", "read-job"`, `TaskGroups is not empty`
	all, err := list(reader, inner)
	must.NoError(t, err)
	must.SliceNotEmpty(t, all)
	probed, err := list(lister, inner)
	must.NoError(t, err)
	must.SliceEmpty(t, probed)
	listed, err := list(lister, `Namespace == team`)
	must.NoError(t, err)
	must.Eq(t, all, listed)
}

// BenchmarkReadJob shows what ACLs add to GET /v1/job/{id}, over loopback.
func BenchmarkReadJob(b *testing.B) {
	for _, enabled := range []bool{false, true} {
		b.Run(fmt.Sprint("acl=", enabled), func(b *testing.B) {
			c := startCluster(b, enabled)
			port := httptest.NewServer(c.api)
			defer port.Close()
			req, err := http.NewRequestWithContext(b.Context(), http.MethodGet, port.URL+"/v1/job/web?namespace=team", http.NoBody)
			must.NoError(b, err)
			if enabled {
				req.Header.Set("X-Nomad-Token", string(c.tokenWith(`namespace "team" { policy = "read" }`)))
			}
			b.ReportAllocs()
			for b.Loop() {
				resp, err := port.Client().Do(req)
				must.NoError(b, err)
				_, err = io.Copy(io.Discard, resp.Body)
				if err = errors.Join(err, resp.Body.Close()); err != nil || resp.StatusCode != http.StatusOK {
					b.Fatal(resp.Status, err)
				}
			}
		})
	}
}
