package acl

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func compile(t must.T, texts ...string) *Rights {
	var policies []*model.ACLPolicy
	for _, text := range texts {
		policies = append(policies, &model.ACLPolicy{Rules: text})
	}
	rights, err := new(Compiler).Compile(policies)
	must.NoError(t, err)
	return rights
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"\nnamespace \"a\" {\n capabilities = [\n\"read-job\",\n\"fly\"]\n}": `rules:5: unknown namespace capability "fly"`,
		"node {\n policy = \"list\"\n}":                                      `rules:2: invalid node policy "list"`,
		"node { policy = \"read\" }\nnode { policy = \"write\" }":            "rules:2: a policy may have only one node block",
		"{\n\"nodes\": {}}":                                  `rules:2: unknown block "nodes"`,
		"\n\nnode = = 1":                                     "rules:3:",
		`namespace { policy = "read" }`:                      "needs a label",
		`namespace "a_b" { policy = "read" }`:                `invalid namespace name "a_b"`,
		`namespace "a" { policy = "list" }`:                  `invalid namespace policy "list"`,
		`namespace "a" { polcy = "deny" }`:                   `unknown key "polcy"`,
		`namespace "a" { capabilities = "read-job" }`:        "must be a list",
		`namespace "a" { capabilities = ["read services"] }`: "unknown namespace capability",
		`namespace "a" { variables {} }`:                     "needs a path block",
		`namespace "a" { variables { path "/b" {} } }`:       "cannot start with a slash",
		`host_volume "a" { capabilities = ["read"] }`:        "unknown host_volume capability",
		"a = " + strings.Repeat("[", 1000):                   "nested more than",
		strings.Repeat(" ", maxPolicyBytes+1):                "limit of 1 MiB",
	} {
		_, err := Parse(text)
		test.ErrorContains(t, err, want)
	}
}

func TestAPolicyReadsAlikeInEveryForm(t *testing.T) {
	const clean = "namespace \"a\" {\npolicy = \"scale\"\nvariables {\npath \"x\" { capabilities = [\"read\"] }\n}\n}\nnode { policy = \"read\" }"
	want, err := Parse(clean)
	must.NoError(t, err)
	must.Eq(t, []string{"read", "list"}, want.Namespaces[0].Variables.Paths[0].Capabilities)
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.NewReplacer("node", "Node", "policy", "POLICY").Replace(clean),
		`{"namespace":{"a":{"policy":"scale","variables":{"path":{"x":{"capabilities":["read"]}}}}},"node":{"policy":"read"}}`,
		`{"namespace":[{"a":[{"policy":"scale","variables":[{"path":[{"x":[{"capabilities":["read"]}]}]}]}]}],"node":[{"policy":"read"}]}`,
	} {
		got, err := Parse(text)
		must.NoError(t, err)
		got.Raw = clean
		must.Eq(t, want, got)
	}
}

func TestDecisions(t *testing.T) {
	ns := func(label, policy string) string { return fmt.Sprintf("namespace %q { policy = %q }\n", label, policy) }
	vars := func(label, path, capability string) string {
		return fmt.Sprintf("namespace %q { variables { path %q { capabilities = [%q] } } }\n", label, path, capability)
	}
	in := func(namespace string, needs op.Capability) op.Demand {
		return op.Demand{Scope: op.ScopeNamespace, Namespace: namespace, Needs: needs}
	}
	at := func(path string, needs op.Capability) op.Demand {
		return op.Demand{Scope: op.ScopeVariables, Namespace: "a", Name: path, Needs: needs}
	}
	for _, c := range []struct {
		rules  string
		demand op.Demand
		want   bool
	}{
		{ns("a", "read"), in("a", op.CapReadJob), true},
		{ns("a", "read"), in("a", op.CapRegisterJob), false},
		{ns("a", "write"), in("a", op.CapPurgeJob), true},
		{ns("a", "write"), in("a", op.CapAllocNodeExec), false},
		{ns("a", "write"), at("x", op.CapRead), false},
		{ns("a", "write") + ns("a", "deny"), in("a", op.CapReadJob), false},
		{ns("*", "write") + ns("a", "read"), in("a", op.CapSubmitJob), false},
		{ns("*", "deny") + ns("a*", "read"), in("ab", op.CapReadJob), true},
		{ns("a*", "read") + ns("*b", "deny"), in("ab", op.CapReadJob), true},
		{ns("*", "read"), in("*", op.CapReadJob), true},
		{ns("*", "read") + ns("a", "deny"), in("*", op.CapReadJob), false},
		{ns("*", "read") + ns("a", "deny"), in("a\x00job", op.CapReadJob), false},
		{ns("*", "read") + vars("a", "x", "read"), in("a", op.CapReadJob), false},
		{`namespace "a" { policy = "read", stray = 1 }`, in("a", op.CapReadJob), true},
		{vars("a", "x/*", "read"), at("x/y/z", op.CapList), true},
		{vars("a", "x/*", "write"), at("x/y", op.CapRead), false},
		{vars("a", "*", "read") + vars("a", "x/*", "deny"), at("x/y", op.CapRead), false},
		{vars("*", "*", "read") + ns("a", "deny"), at("x", op.CapRead), true},
		{`node { policy = "write" }`, op.Demand{Scope: op.ScopeNode, Needs: op.CapRead}, true},
		{`node { policy = "read" }`, op.Demand{Scope: op.ScopeNode, Needs: op.CapWrite}, false},
		{`agent { policy = "deny" }`, op.Demand{Scope: op.ScopeAgent, Needs: op.CapRead}, false},
		{`operator { policy = "read" }`, op.Demand{Scope: op.ScopeOperator, Needs: op.CapSnapshotSave}, false},
		{`operator { capabilities = ["snapshot-save"] }`, op.Demand{Scope: op.ScopeOperator, Needs: op.CapRead}, false},
		{`node_pool "*" { policy = "write" }`, op.Demand{Scope: op.ScopeNodePool, Name: "a", Needs: op.CapDelete}, true},
	} {
		test.Eq(t, c.want, compile(t, c.rules).Allow(c.demand), test.Sprint(c.rules, c.demand))
	}
}

func TestATaskReadsExactlyItsOwnVariables(t *testing.T) {
	rights := None.OfWorkload(model.JobACL{Namespace: "a", JobID: "j", Group: "g", Task: "t"})
	for path, want := range map[string]bool{
		"nomad/jobs": true, "nomad/jobs/j": true, "nomad/jobs/j/g": true, "nomad/jobs/j/g/t": true,
		"nomad": false, "nomad/jobs/jj": false, "nomad/jobs/j/h": false, "nomad/jobs/j/g/t/x": false,
	} {
		test.Eq(t, want, rights.OnVariable(model.VariableKey{Namespace: "a", Path: path}, op.CapRead), test.Sprint(path))
		test.False(t, rights.OnVariable(model.VariableKey{Namespace: "a", Path: path}, op.CapWrite))
		test.False(t, rights.OnVariable(model.VariableKey{Namespace: "b", Path: path}, op.CapRead))
	}
}

func TestTheOrderOfPoliciesDoesNotMatter(t *testing.T) {
	block := rapid.Custom(func(t *rapid.T) string {
		policy := rapid.SampledFrom([]string{"read", "write", "scale", "deny"}).Draw(t, "policy")
		return fmt.Sprintf("namespace %q { policy = %q }", rapid.StringMatching(`[ab*]{1,3}`).Draw(t, "label"), policy)
	})
	rapid.Check(t, func(t *rapid.T) {
		texts, name := rapid.SliceOfN(block, 1, 6).Draw(t, "policies"), rapid.StringMatching(`[ab]{1,3}`).Draw(t, "namespace")
		one, other := compile(t, texts...), compile(t, rapid.Permutation(texts).Draw(t, "order")...)
		for _, needs := range []op.Capability{op.CapListJobs, op.CapScaleJob, op.CapSubmitJob} {
			must.Eq(t, one.InNamespace(name, needs), other.InNamespace(name, needs))
			must.True(t, one.InNamespace(name, needs) || !one.InNamespace(op.AllNamespaces, needs))
			must.True(t, one.InSomeNamespace(needs) || !one.InNamespace(name, needs))
		}
	})
}
