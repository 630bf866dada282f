package e2e

import (
	"errors"
	"os/exec"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

func TestAShellCompletesWhatTheClusterHas(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // Nomad does not complete tasks
	a := harness.Dev(t)
	alloc := a.RunJob(harness.Service("web", sleeper))
	a.Run("var", "put", "app/db", "a=b")
	deployment, _, err := a.API.Jobs().LatestDeployment("web", nil)
	must.NoError(t, err)
	for line, want := range map[string]string{
		"job status w":                           "web",
		"status we":                              "web",
		"logs -job ":                             "web",
		"alloc status " + alloc.ID[:3]:           alloc.ID,
		"alloc logs " + alloc.ID[:8] + " ":       harness.TaskName,
		"eval status " + alloc.EvalID[:9]:        alloc.EvalID,
		"deployment status ":                     deployment.ID,
		"node drain -enable ":                    alloc.NodeID,
		"node meta read -node-id=":               alloc.NodeID,
		"node pool info d":                       "default",
		"job status -namespace ":                 "default",
		"var get app/":                           "app/db",
		"server force-leave ":                    a.Name + ".global",
		"job status -address=http://[::1]:0 -ve": "-verbose",
	} {
		test.Eq(t, want+"\n", a.CommandWith([]string{"COMP_LINE=nomad " + line}).Expect(0).Stdout(), test.Sprint(line))
	}
}

func TestBashTakesTheInstalledCompletion(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // Nomad would write to the real home directory
	bash := testhost.Program(t, "bash")
	a := harness.New(t, harness.Options{})
	rc := a.WriteFile(".bashrc", "# no line end")
	home := []string{"HOME=" + a.Dir, "ZDOTDIR=", "XDG_CONFIG_HOME="}
	isInstalled := func() bool { return exec.Command(bash, "-c", `. "$0" && complete -p nomad`, rc).Run() == nil }

	a.CommandWith(home, "-autocomplete-install").Expect(0)
	must.True(t, isInstalled())
	a.CommandWith(home, "-autocomplete-uninstall").Expect(0)
	must.False(t, isInstalled())
}

func TestChecksOfAHealthyCluster(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 1, "")
	server, client := c.Servers[0], c.Clients[0]
	server.Run("check")
	must.StrContains(t, client.Run("setup", "vault", "-check"), "is ready to use workload identities")
	server.Command("check", "-min-peers", "1").Expect(2)
	harness.Eventually(t, "the client is healthy", func() error {
		if check := client.Command("check"); check.Wait() != 0 {
			return errors.New(check.Stdout())
		}
		return nil
	})
	client.Command("check", "-min-servers", "2").Expect(2)
	client.Kill()
	client.Command("check").Expect(2)
}

func TestNoTableLetsAJobDriveTheTerminal(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	// Each of these starts a command to a terminal, moves its cursor or turns its text around.
	const controls = "\x1b\u009b\a\b\r\u202e"
	const text = "x" + controls + "[2Jx"
	a := harness.Dev(t)
	a.Run("node", "meta", "apply", "note="+text)
	a.Run("namespace", "apply", "-description", text, "team")
	a.Run("var", "put", "app", "key="+text)
	job := harness.Service("app"+text, sleeper)
	job.Name, job.Meta = new(text), map[string]string{"note": text}
	group := job.TaskGroups[0]
	group.Name, group.Meta = new(text), job.Meta
	group.Services = []*api.Service{{Name: "app", Provider: "nomad", Tags: []string{text}}}
	group.Scaling = &api.ScalingPolicy{Max: new(int64(2))}
	alloc, id := a.RunJob(job), *job.ID
	a.Run("job", "tag", "apply", "-name", "first", "-description", text, id)
	job.Meta["more"] = text
	a.Register(job)
	_, _, err := a.API.Jobs().Scale(id, text, nil, text, false, nil, nil)
	must.NoError(t, err)
	harness.WaitForText(t, "app", func() string { return a.Run("service", "list") })

	for _, args := range [][]string{
		{"status"}, {"status", id}, {"job", "status", "-verbose", id}, {"job", "allocs", id}, {"job", "history", "-p", id},
		{"job", "deployments", id}, {"job", "scaling-events", "-verbose", id}, {"scaling", "policy", "list"},
		{"alloc", "status", "-verbose", alloc.ID}, {"eval", "list"}, {"eval", "status", alloc.EvalID},
		{"deployment", "list"}, {"deployment", "status", alloc.DeploymentID},
		{"node", "status", "-verbose", "-self"}, {"node", "meta", "read"}, {"node", "pool", "jobs", "default"},
		{"service", "list"}, {"service", "info", "app"}, {"namespace", "list"}, {"namespace", "status", "team"},
		{"var", "get", "-out", "table", "app"}, {"job", "stop", "-verbose", id},
	} {
		out := a.Run(args...)
		test.StrContains(t, out, `\x1b`, test.Sprint(args[:min(2, len(args))]))
		test.False(t, strings.ContainsAny(out, controls), test.Sprintf("%q printed %q", args, out))
	}
}
