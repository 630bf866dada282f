package ui

import (
	"crypto/rand"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// operatorRules allow every action of the UI in the namespaces that match a pattern, without being a management token.
func operatorRules(namespaces string) string {
	return `
namespace "` + namespaces + `" {
  policy = "write"
  variables {
    path "*" { capabilities = ["list", "read", "write", "destroy"] }
  }
}
node { policy = "write" }
agent { policy = "read" }
operator { policy = "read" }`
}

// open starts an agent without ACLs, and a browser.
func open(t *testing.T) (*harness.Agent, *browser) {
	harness.DroverOnly(t)
	sharedChromium(t)
	t.Parallel()
	a := harness.Dev(t)
	b := newBrowser(t, a)
	b.KeepFocus()
	return a, b
}

// openSecured starts an agent with ACLs, which the test manages, and a browser that has not signed in.
func openSecured(t *testing.T) (*harness.Agent, *browser) {
	harness.DroverOnly(t)
	sharedChromium(t)
	t.Parallel()
	a := harness.New(t, harness.Options{Config: "acl { enabled = true }"})
	a.Launch()
	a.Bootstrap()
	a.WaitReady()
	b := newBrowser(t, a)
	b.KeepFocus()
	return a, b
}

// bothWays runs a test without ACLs, and with them as an operator who has no rights in the default namespace.
// A request that leaves out its namespace therefore fails.
func bothWays(t *testing.T, body func(t *testing.T, a *harness.Agent, b *browser)) {
	t.Parallel()
	t.Run("ACLs off", func(t *testing.T) {
		a, b := open(t)
		body(t, a, b)
	})
	t.Run("ACLs on", func(t *testing.T) {
		a, b := openSecured(t)
		b.Namespace = "team"
		_, err := a.API.Namespaces().Register(&api.Namespace{Name: b.Namespace}, nil)
		must.NoError(t, err)
		a.API.SetNamespace(b.Namespace)
		b.SignIn(tokenWith(t, a, operatorRules("team*")).SecretID)
		body(t, a, b)
	})
}

// tokenWith makes a token named "tester" that has those rules.
func tokenWith(t *testing.T, a *harness.Agent, rules string) *api.ACLToken {
	policy := rand.Text()
	_, err := a.API.ACLPolicies().Upsert(&api.ACLPolicy{Name: policy, Rules: rules}, nil)
	must.NoError(t, err)
	token, _, err := a.API.ACLTokens().Create(&api.ACLToken{Name: "tester", Type: "client", Policies: []string{policy}}, nil)
	must.NoError(t, err)
	return token
}

// SignIn uses the form, and ends on the list of jobs.
func (b *browser) SignIn(secret string) {
	b.t.Helper()
	b.Visit("/ui/settings/tokens")
	b.Fill("Secret ID", secret)
	b.ClickIn("form", "Sign in")
	b.See("h1", "Jobs")
}
