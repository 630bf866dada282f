package e2e

import (
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func securedServer(t *testing.T, config string) *harness.Agent {
	server := harness.New(t, harness.Options{Server: true, Config: aclsOn + config})
	server.Launch()
	server.Bootstrap()
	return server
}

// aclField runs a command of `nomad acl`, and returns one field of what it shows.
func aclField(a *harness.Agent, name, noun, verb string, args ...string) string {
	return strings.TrimSpace(a.Run(append([]string{"acl", noun, verb, "-t", "{{." + name + "}}"}, args...)...))
}

func TestACLCommands(t *testing.T) {
	t.Parallel()
	a := securedServer(t, "")
	const rules = "namespace \"default\" {\r\n  policy = \"read\"\r\n}\r\n"
	a.Pipe("\ufeff"+rules, "acl", "policy", "apply", "-description", "reads", "read", "-").Expect(0)
	a.Run("acl", "policy", "apply", "-namespace", "default", "-job", "web", "own", a.WriteFile("own.hcl", rules))
	must.StrContains(t, a.Command("acl", "policy", "apply", "-job", "web", "own", "own.hcl").Expect(1).Stderr(), "-namespace")
	must.StrContains(t, a.Run("acl", "policy", "info", "own"), "JobID     = web")
	a.Command("acl", "policy", "delete", "read?x").Expect(0)
	must.Eq(t, "Name  Description\nown   <none>\nread  reads\n", a.Run("acl", "policy", "list"))

	role := aclField(a, "ID", "role", "create", "-name", "team", "-policy", "read")
	must.StrContains(t, a.Run("acl", "role", "update", "-policy", "own", role), "= own,read\n")
	a.Run("acl", "role", "update", "-no-merge", "-name", "crew", "-policy", "read", role)
	must.StrContains(t, a.Run("acl", "role", "info", "-by-name", "crew"), "= read\n")

	accessor := aclField(a, "AccessorID", "token", "create", "-role-name", "crew", "-ttl", "1h")
	must.StrContains(t, a.Run("acl", "token", "update", "-name", "ann", "-policy", "own", accessor), role+"  crew")
	secret := aclField(a, "SecretID", "token", "info", accessor)
	must.StrContains(t, a.Run("acl", "token", "self", "-token", secret), "Name         = ann")
	must.StrContains(t, a.Run("acl", "policy", "self", "-token", secret), "own   web")
	must.StrNotContains(t, a.Run("acl", "token", "list", "-json"), secret)
	a.Run("acl", "token", "delete", accessor)
	must.StrContains(t, a.Command("acl", "token", "self", "-token", secret).Expect(1).Stderr(), "403")
	a.Run("acl", "role", "delete", role)
	must.Eq(t, "No ACL roles found\n", a.Run("acl", "role", "list"))
}

func TestLogin(t *testing.T) {
	t.Parallel()
	server := securedServer(t, "")
	logsIn(t, server, server)
}

func TestLoginThroughNomadsClient(t *testing.T) {
	t.Parallel()
	stock := harness.Stock(t)
	server := securedServer(t, "")
	logsIn(t, server, securedClient(t, server, stock))
}

// logsIn sends its commands to a.
func logsIn(t *testing.T, server, a *harness.Agent) {
	public, private, err := ed25519.GenerateKey(nil)
	must.NoError(t, err)
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: public}}})
	}))
	defer provider.Close()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.EdDSA, Key: private}, nil)
	must.NoError(t, err)
	login := func(audience, team string, args ...string) *harness.Command {
		signed, err := jwt.Signed(signer).Claims(map[string]any{"iat": time.Now().Unix(), "aud": audience, "team": team}).Serialize()
		must.NoError(t, err)
		return a.Command(append([]string{"login", "-token", "stale", "-login-token", signed}, args...)...)
	}

	tokenThroughRole(t, a, "team-ops", `node { policy = "read" }`)
	create := []string{"acl", "auth-method", "create", "-token-locality", "local", "-max-token-ttl", "1h"}
	config := fmt.Sprintf(`{"JWKSURL":%q,"SigningAlgs":["EdDSA"],"BoundAudiences":["nomad"],"ClaimMappings":{"team":"team"},"Bound":1}`, provider.URL)
	created := a.Pipe(config, append(create, "-name", "ci", "-type", "jwt", "-token-name-format", "ci-${value.team}", "-config", "-")...)
	must.StrContains(t, created.Expect(0).Stderr(), `"Bound"`)
	must.StrContains(t, login("nomad", "ops").Expect(1).Stderr(), "default")
	a.Run("acl", "auth-method", "update", "-default", "ci")
	rule := aclField(a, "ID", "binding-rule", "create", "-auth-method", "ci", "-bind-type", "role", "-bind-name", "team-${value.team}", "-selector", "value.team == dev")
	must.StrContains(t, login("nomad", "ops").Expect(1).Stderr(), "400 (no role or policy bindings matched)")
	a.Run("acl", "binding-rule", "update", "-selector", "value.team == ops", rule)
	must.StrContains(t, login("other", "ops").Expect(1).Stderr(), "401")

	var token api.ACLToken
	must.NoError(t, json.Unmarshal([]byte(login("nomad", "ops", "-json").Expect(0).Stdout()), &token))
	must.Eq(t, "ci-ops", token.Name)
	must.Eq(t, time.Hour, token.ExpirationTime.Sub(token.CreateTime))
	a.Run("node", "status", "-token", token.SecretID)
	a.Command("acl", "auth-method", "info", "-token", token.SecretID, "ci").Expect(1)

	oidc := slices.Concat(create, []string{"-name", "sso", "-type", "OIDC", "-config", `{"OIDCDiscoveryURL":"` + provider.URL + `","OIDCClientID":"i","OIDCClientSecret":"hush"}`})
	must.StrContains(t, a.Run(oidc...), "= redacted")
	must.StrContains(t, a.Command("acl", "auth-method", "update", "-default", "sso").Expect(1).Stderr(), "default method already exists: ci")
	must.StrContains(t, login("nomad", "ops", "-method", "sso").Expect(1).Stderr(), "OIDC")
	status, text := a.HTTP("PUT", "/v1/acl/login", `{"AuthMethodName":"sso","LoginToken":"x"}`)
	must.Eq(t, http.StatusBadRequest, status)
	must.StrContains(t, text, "OIDC")
	status, _ = server.HTTP("GET", "/v1/acl/auth-methods?filter=Config.OIDCClientSecret==hush", "")
	must.Eq(t, http.StatusBadRequest, status)

	a.Run("acl", "binding-rule", "delete", rule)
	login("nomad", "ops").Expect(1)
	a.Run("acl", "auth-method", "delete", "sso")
	must.Eq(t, "Name  Type  Default\nci    JWT   true\n", a.Run("acl", "auth-method", "list"))

	topics := map[api.Topic][]string{"ACLAuthMethod": {"sso"}, "ACLBindingRule": {"ci"}}
	stream, err := server.API.EventStream().Stream(t.Context(), topics, 1, nil)
	must.NoError(t, err)
	var types []string
	for len(types) < 5 {
		select {
		case batch := <-stream:
			must.NoError(t, batch.Err)
			for _, event := range batch.Events {
				types = append(types, event.Type)
				must.StrNotContains(t, fmt.Sprint(event.Payload), "hush")
			}
		case <-time.After(time.Minute):
			t.Fatal("only these events came: ", types)
		}
	}
	must.Eq(t, "ACLBindingRuleUpserted ACLBindingRuleUpserted ACLAuthMethodUpserted ACLBindingRuleDeleted ACLAuthMethodDeleted", strings.Join(types, " "))
}

func TestStrictIntroduction(t *testing.T) {
	t.Parallel()
	needsIntroduction(t, "")
}

func TestNomadsClientIsIntroduced(t *testing.T) {
	t.Parallel()
	needsIntroduction(t, harness.Stock(t))
}

func needsIntroduction(t *testing.T, binary string) {
	server := securedServer(t, "server {\n client_introduction { enforcement = \"strict\" }\n}")
	client := harness.New(t, harness.Options{Client: true, Join: []string{server.RPCAddr}, Config: aclsOn, Binary: binary})
	client.UseToken(server.Token)
	file := filepath.Join(client.DataDir(), "client", "intro_token.jwt")
	must.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	introduce := func(args ...string) {
		token := server.Run(append([]string{"node", "intro", "create", "-t", "{{.JWT}}"}, args...)...)
		must.NoError(t, os.WriteFile(file, []byte(strings.TrimSpace(token)), 0o600))
	}
	introduce("-node-name", "another")
	client.Launch()
	harness.WaitForText(t, "its token is for the node", server.Log)
	client.Kill()
	nodes, _, err := server.API.Nodes().List(nil)
	must.NoError(t, err)
	must.SliceEmpty(t, nodes)

	introduce("-node-name", client.Name)
	client.Start()
	client.Kill()
	must.NoError(t, os.Remove(file))
	client.Start()
	server.RunJob(harness.Service("idle", "exec sleep 600"))
}
