package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestCommandsOpenTheirPagesInABrowser(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	a := harness.Dev(t)
	alloc := a.RunJob(harness.Service("a/b?c", sleeper))
	spec := a.WriteFile("job.json", `{"ID": "idle", "Type": "batch", "ParameterizedJob": {},
		"TaskGroups": [{"Name": "g", "Count": 0, "Tasks": [{"Name": "t", "Driver": "raw_exec"}]}]}`)
	opened := filepath.Join(a.Dir, "opened")
	for _, opener := range []string{"xdg-open", "open"} {
		must.NoError(t, os.Chmod(a.WriteFile("bin/"+opener, "#!/bin/sh\nprintf %s \"$1\" >"+opened), 0o755))
	}

	const job = "/ui/jobs/a%2Fb%3Fc@default"
	for _, c := range []struct{ args, page string }{
		{"ui", ""},
		{"ui -namespace other", "?namespace=other"},
		{"ui a/b", job},
		{"ui " + alloc.ID[:13], "/ui/allocations/" + alloc.ID},
		{"ui " + alloc.NodeID[:13], "/ui/clients/" + alloc.NodeID},
		{"ui " + alloc.EvalID[:13], "/ui/evaluations?currentEval=" + alloc.EvalID},
		{"status -ui a/b", job},
		{"job status -ui", "/ui/jobs"},
		{"job run -json -ui " + spec, "/ui/jobs/idle@default"},
		{"job dispatch -detach -ui idle", "/ui/jobs/idle%2Fdispatch-*"},
		{"alloc status -ui " + alloc.ID, "/ui/allocations/" + alloc.ID},
		{"deployment status -ui " + alloc.DeploymentID, job + "/deployments"},
		{"eval list -ui", "/ui/evaluations"},
		{"eval status -ui " + alloc.EvalID, "/ui/evaluations?currentEval=" + alloc.EvalID},
		{"node status -ui -self", "/ui/clients/" + alloc.NodeID},
		{"node status -ui", "/ui/clients"},
		{"server members -ui", "/ui/servers"},
		{"var put -ui x/y k=v", "/ui/variables/var/x/y@default"},
		{"var list -ui", "/ui/variables"},
		{"var get -ui -item k x/y", "/ui/variables/var/x/y@default"},
	} {
		must.NoError(t, os.RemoveAll(opened))
		a.CommandWith([]string{"PATH=" + filepath.Join(a.Dir, "bin")}, strings.Fields(c.args)...).Expect(0)
		harness.Eventually(t, c.args+" opens "+c.page, func() error {
			got, err := os.ReadFile(opened)
			start, partial := strings.CutSuffix(a.URL(c.page), "*")
			if err == nil && string(got) != start && (!partial || !strings.HasPrefix(string(got), start)) {
				return fmt.Errorf("it opened %s", got)
			}
			return err
		})
	}

	must.StrContains(t, a.Command("ui", "nothing").Expect(1).Stderr(), `Unable to resolve ID: "nothing"`)
	noBrowser := []string{"PATH=" + t.TempDir()}
	must.StrContains(t, a.CommandWith(noBrowser, "ui").Expect(1).Stderr(), "Error opening URL")
	must.StrContains(t, a.CommandWith(noBrowser, "job", "status", "-ui").Expect(0).Stdout(), "idle")
}

func TestTheAddressOfTheUIHoldsOnlyAOneTimeToken(t *testing.T) {
	t.Parallel()
	a := harness.New(t, harness.Options{Server: true, Config: aclsOn})
	a.Launch()
	a.Bootstrap()
	shown := a.Run("ui", "-show-url", "-authenticate")
	must.StrNotContains(t, shown, a.Token)
	address, err := url.Parse(strings.TrimSpace(strings.TrimPrefix(shown, "URL for web UI: ")))
	must.NoError(t, err)
	token, _, err := a.API.ACLTokens().ExchangeOneTimeToken(address.Query().Get("ott"), &api.WriteOptions{})
	must.NoError(t, err)
	must.Eq(t, a.Token, token.SecretID)
}

func TestTheUICanBeSwitchedOff(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	for config, want := range map[string]int{"": http.StatusOK, "ui { enabled = false }": http.StatusNotFound} {
		status, _ := harness.Start(t, harness.Options{Server: true, Config: config}).HTTP(http.MethodGet, "/ui/jobs", "")
		must.Eq(t, want, status)
	}
}
