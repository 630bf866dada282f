package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	capi "github.com/hashicorp/consul/api"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// withLogin returns the address of a front for Consul that adds the one thing that 1.7 lacks, login by a JWT.
// The tokens are Consul's own, and describe the login that made them.
func withLogin(t *testing.T, c *harness.Consul) string {
	policy, _, err := c.API.ACL().PolicyCreate(&capi.ACLPolicy{Name: "tasks", Rules: `key_prefix "" { policy = "read" }`}, nil)
	must.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle("/", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: c.Addr}))
	mux.HandleFunc("POST /v1/acl/login", func(w http.ResponseWriter, r *http.Request) {
		var login capi.ACLLoginParams
		var claims struct {
			Subject string `json:"sub"`
			Service string `json:"nomad_service"`
			Task    string `json:"nomad_task"`
		}
		_ = json.NewDecoder(r.Body).Decode(&login) // what cannot be read shows in the description
		payload, _ := base64.RawURLEncoding.DecodeString(strings.Split(login.BearerToken+".", ".")[1])
		_ = json.Unmarshal(payload, &claims)
		token := &capi.ACLToken{Description: fmt.Sprintf("login %s %+v", login.AuthMethod, claims), Policies: []*capi.ACLLink{{ID: policy.ID}}}
		if claims.Service != "" {
			token.Policies, token.ServiceIdentities = nil, []*capi.ACLServiceIdentity{{ServiceName: claims.Service}}
		}
		token, _, _ = c.API.ACL().TokenCreate(token, nil)
		_ = json.NewEncoder(w).Encode(token)
	})
	mux.HandleFunc("POST /v1/acl/logout", func(_ http.ResponseWriter, r *http.Request) {
		if token, _, err := c.API.ACL().TokenReadSelf(&capi.QueryOptions{Token: r.Header.Get("X-Consul-Token")}); err == nil {
			_, _ = c.API.ACL().TokenDelete(token.AccessorID, nil) // a token that stays fails the test
		}
	})
	front := httptest.NewServer(mux)
	t.Cleanup(func() { front.CloseClientConnections(); front.Close() })
	return front.URL
}

func TestWorkloadsLogInToConsul(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartConsul(t, consulACLs)
	c.Put("colour", "crimson")
	a := harness.Start(t, harness.Options{Server: true, Client: true, Config: c.Config() + fmt.Sprintf(`consul {
		address = %q, token = %q, task_auth_method = "tasks"
		service_identity { aud = ["consul.io"], ttl = "1h" }
		task_identity { aud = ["consul.io"], ttl = "1h" }
	}`, withLogin(t, c), harness.ConsulToken)})
	job := inConsul(harness.Service("app", `[ "$CONSUL_TOKEN" = "$(cat secrets/consul_token)" ] && cat local/out; `+sleeper),
		&api.Service{Name: "${NOMAD_JOB_NAME}-web"}, scriptCheck("true"))
	job.TaskGroups[0].Consul = &api.Consul{}
	job.TaskGroups[0].Tasks[0].Templates = []*api.Template{{EmbeddedTmpl: new(`{{ key "colour" }}`), DestPath: new("local/out")}}
	logins := func() string {
		tokens, _, err := c.API.ACL().TokenList(nil)
		var made []string
		for _, token := range tokens {
			if login, ok := strings.CutPrefix(token.Description, "login "); ok {
				made = append(made, login)
			}
		}
		slices.Sort(made)
		return fmt.Sprint(made, err)
	}
	const both = "[nomad-workloads {Subject:global:default:app:group:${NOMAD_JOB_NAME}-web:consul-service_${NOMAD_JOB_NAME}-web- Service:app-web Task:} " +
		"tasks {Subject:global:default:app:group:task:consul_default Service: Task:task}] <nil>"

	alloc := a.RunJob(job)
	harness.WaitForText(t, "crimson", func() string { return a.Stdout(alloc) })
	id := c.WaitForService("app-web", "passing", 1)[0].Service.ID
	must.Eq(t, both, logins())

	a.Kill()
	must.NoError(t, c.API.Agent().ServiceDeregister(id))
	c.WaitForService("app-web", "", 0)
	a.Start()
	c.WaitForService("app-web", "passing", 1)
	must.Eq(t, both, logins())

	a.Run("job", "stop", "-detach", "app")
	harness.WaitForText(t, "[] <nil>", logins)
}
