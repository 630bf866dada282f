package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// verified returns the claims of a token, whose signature must be by one of the agent's published keys.
func verified(t *testing.T, a *harness.Agent, token string) (claims jwt.Claims) {
	t.Helper()
	var keys jose.JSONWebKeySet
	_, published := a.HTTP(http.MethodGet, "/.well-known/jwks.json", "")
	must.NoError(t, json.Unmarshal([]byte(published), &keys))
	parsed, err := jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256})
	must.NoError(t, err)
	must.NoError(t, parsed.Claims(keys, &claims))
	return claims
}

// printedLines waits until a task has printed that many lines, and returns all.
func printedLines(t *testing.T, a *harness.Agent, alloc *api.Allocation, count int) (lines []string) {
	t.Helper()
	harness.Eventually(t, fmt.Sprint("the task prints ", count, " lines"), func() error {
		out := a.Stdout(alloc)
		if lines = strings.Split(strings.TrimSuffix(out, "\n"), "\n"); strings.Count(out, "\n") < count {
			return fmt.Errorf("it has printed %q", out)
		}
		return nil
	})
	return lines
}

func TestIdentitiesAreSignedForTheTask(t *testing.T) {
	t.Parallel()
	const issuer = "https://nomad.invalid/a"
	a := harness.Start(t, harness.Options{Config: fmt.Sprintf("server { oidc_issuer = %q }", issuer)})
	job := harness.Service("web", `for t in "$NOMAD_TOKEN" "$(cat secrets/nomad_token)" "$NOMAD_TOKEN_db" "$(cat secrets/nomad_db.jwt)"
		do echo "$t"; done; exec sleep 600`)
	job.TaskGroups[0].Tasks[0].Identities = []*api.WorkloadIdentity{
		{Env: true, File: true}, {Name: "db", Audience: []string{"db"}, TTL: time.Hour, Env: true, File: true},
	}
	tokens := printedLines(t, a, a.RunJob(job), 4)
	must.Eq(t, tokens[0], tokens[1])
	must.Eq(t, tokens[2], tokens[3])

	byDefault, named := verified(t, a, tokens[0]), verified(t, a, tokens[2])
	must.NoError(t, byDefault.Validate(jwt.Expected{Issuer: issuer, Subject: "global:default:web:group:task:default", AnyAudience: []string{"nomadproject.io"}}))
	must.Nil(t, byDefault.Expiry)
	must.NoError(t, named.Validate(jwt.Expected{Issuer: issuer, Subject: "global:default:web:group:task:db", AnyAudience: []string{"db"}}))
	must.Eq(t, time.Hour, named.Expiry.Time().Sub(named.IssuedAt.Time()))

	_, discovery := a.HTTP(http.MethodGet, "/.well-known/openid-configuration", "")
	must.StrContains(t, discovery, `"jwks_uri":"`+issuer+`/.well-known/jwks.json"`)
	must.StrNotContains(t, a.Log(), tokens[0])
	must.StrNotContains(t, a.Log(), tokens[2])
}

func TestARenewalRestartsTheTaskWithTheNewToken(t *testing.T) {
	t.Parallel()
	a := harness.Dev(t)
	job := harness.Service("web", `echo "$NOMAD_TOKEN_db"; exec sleep 600`)
	job.TaskGroups[0].Tasks[0].Identities = []*api.WorkloadIdentity{{Name: "db", TTL: 4 * time.Second, Env: true, ChangeMode: "restart"}}
	tokens := printedLines(t, a, a.RunJob(job), 2)
	must.True(t, verified(t, a, tokens[1]).Expiry.Time().After(verified(t, a, tokens[0]).Expiry.Time()))
}

// Nomad fails this task: "Identity[db]: failed to send signal: Task not running".
func TestARenewalWhileATaskWaitsForASecretIsDeferred(t *testing.T) {
	t.Parallel()
	a := harness.Single(t)
	job := harness.Service("web", `trap 'echo renewed' HUP; echo "$PASSWORD"; while :; do sleep 0.05; done`)
	task := job.TaskGroups[0].Tasks[0]
	task.Identities = []*api.WorkloadIdentity{{Name: "db", TTL: 2 * time.Second, File: true, ChangeMode: "signal", ChangeSignal: "SIGHUP"}}
	task.Secrets = []*api.Secret{{Name: "db", Provider: "nomad", Path: "nomad/jobs/${NOMAD_JOB_ID}"}}
	task.Env = map[string]string{"PASSWORD": "${secret.db.password}"}
	a.Register(job)
	alloc := a.WaitForAllocs("web", "pending", 1)[0]
	harness.WaitForText(t, "nomad/jobs/web", func() string { return a.Run("alloc", "status", alloc.ID) })

	seen := map[string]bool{"": true}
	harness.Eventually(t, "the token is renewed", func() error {
		token, _ := os.ReadFile(filepath.Join(a.DataDir(), "alloc", alloc.ID, harness.TaskName, "secrets", "nomad_db.jwt"))
		if seen[string(token)] = true; len(seen) < 3 {
			return fmt.Errorf("it has had %d", len(seen)-1)
		}
		return nil
	})
	a.Run("var", "put", "nomad/jobs/web", `password=open "sesame" ${NOMAD_DC}`)
	must.Eq(t, []string{`open "sesame" ${NOMAD_DC}`, "renewed"}, printedLines(t, a, alloc, 2)[:2])
	must.StrNotContains(t, a.Log(), "sesame")
}

func TestTheTaskAPIAndTokensOutliveTheAgent(t *testing.T) {
	t.Parallel()
	a := harness.Single(t)
	job := harness.Service("web", "exec sleep 600")
	job.TaskGroups[0].Tasks[0].Identities = []*api.WorkloadIdentity{{Name: "db", TTL: time.Hour, File: true, ChangeMode: "restart"}}
	alloc := a.RunJob(job)
	pid := a.PID(alloc)

	secrets := filepath.Join(a.DataDir(), "alloc", alloc.ID, harness.TaskName, "secrets")
	short, err := os.MkdirTemp("", "api") // a socket's path must be short
	must.NoError(t, err)
	defer os.RemoveAll(short)
	must.NoError(t, os.Symlink(secrets, filepath.Join(short, "s")))
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("unix", filepath.Join(short, "s", "api.sock"))
	}}}
	expect := func(token []byte, status int) {
		harness.Eventually(t, fmt.Sprint("the socket answers ", status), func() error {
			req, _ := http.NewRequest(http.MethodGet, "http://localhost/v1/job/web", nil)
			req.Header.Set("Authorization", "Bearer "+string(token))
			resp, err := client.Do(req)
			if err != nil {
				return err
			}
			if resp.Body.Close(); resp.StatusCode != status {
				return fmt.Errorf("it answers %d", resp.StatusCode)
			}
			return nil
		})
	}
	token, err := os.ReadFile(filepath.Join(secrets, "nomad_db.jwt"))
	must.NoError(t, err)
	expect(nil, http.StatusUnauthorized)
	expect(token, http.StatusOK)

	harness.DroverOnly(t)
	a.Kill()
	a.Start()
	expect(token, http.StatusOK)
	must.FileContains(t, filepath.Join(secrets, "nomad_db.jwt"), string(token))
	must.True(t, harness.Alive(pid))
}
