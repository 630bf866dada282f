package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// eachPath runs a test with the CLI reaching the node itself, and with it going through a server.
func eachPath(t *testing.T, test func(t *testing.T, server, client *harness.Agent)) {
	for name, config := range map[string]string{"direct": "", "through a server": outOfReach(t)} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.StartCluster(t, 1, 0, "")
			test(t, c.Servers[0], c.AddClient(harness.Options{Config: config}))
		})
	}
}

// printer is a task that prints the files that it is given, and a CLI that follows it.
type printer struct {
	t       *testing.T
	client  *harness.Agent
	alloc   *api.Allocation
	follow  *harness.Command
	given   int
	printed string
}

func startPrinter(t *testing.T, server, client *harness.Agent) *printer {
	job := harness.Service("printer", `while :; do for f in "$IN"/*.go; do [ -e "$f" ] && mv "$f" taken && cat taken; done; sleep 0.05; done`)
	task := job.TaskGroups[0].Tasks[0]
	task.Env, task.LogConfig = map[string]string{"IN": client.Dir}, &api.LogConfig{MaxFiles: new(4), MaxFileSizeMB: new(1)}
	p := &printer{t: t, client: client, alloc: server.RunJob(job)}
	p.follow = server.Command("alloc", "logs", "-f", "-stdout", p.alloc.ID)
	p.print(1)
	p.expect()
	return p
}

// print has the task print lines of 16 bytes that differ from all others.
func (p *printer) print(lines int) {
	p.given++
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "%03d %011d\n", p.given, i)
	}
	path := p.client.WriteFile(fmt.Sprintf("%03d", p.given), text.String())
	must.NoError(p.t, os.Rename(path, path+".go"))
	p.printed += text.String()
}

// expect waits until the CLI has shown all that was printed, once and in order.
func (p *printer) expect() {
	p.t.Helper()
	harness.Eventually(p.t, "the log is followed", func() error {
		if shown := p.follow.Stdout(); shown != p.printed {
			must.True(p.t, strings.HasPrefix(p.printed, shown), must.Sprint("the CLI has lost or repeated output"))
			must.False(p.t, p.follow.Exited(), must.Sprint(p.follow.Stderr()))
			return fmt.Errorf("%d of %d bytes are shown", len(shown), len(p.printed))
		}
		return nil
	})
}

const linesPerFile = 1 << 20 / 16

func TestLogsAreFollowedAcrossRotationsAndTaskRestarts(t *testing.T) {
	t.Parallel()
	eachPath(t, func(t *testing.T, server, client *harness.Agent) {
		p := startPrinter(t, server, client)
		for range 3 {
			p.print(linesPerFile * 3 / 2)
			p.expect()
		}
		pid := server.PID(p.alloc)
		server.Run("alloc", "restart", p.alloc.ID)
		harness.WaitForExit(t, pid)
		p.print(2)
		p.expect()

		last := p.printed[len(p.printed)-32:]
		must.Eq(t, last, server.Run("alloc", "logs", "-tail", "-n", "2", p.alloc.ID))
		must.Eq(t, last, server.Run("alloc", "fs", "-tail", "-c", "32", p.alloc.ID, "alloc/logs/task.stdout.4"))
		must.StrNotContains(t, server.Run("alloc", "fs", p.alloc.ID, "alloc/logs"), "task.stdout.0")
	})
}

func TestLogsAreFollowedAcrossAgentRestarts(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	eachPath(t, func(t *testing.T, server, client *harness.Agent) {
		p := startPrinter(t, server, client)
		for _, away := range []struct {
			agent *harness.Agent
			end   func()
		}{{server, server.Kill}, {client, client.Kill}, {client, func() { client.Stop() }}} {
			away.end()
			p.print(linesPerFile / 2)
			away.agent.Start()
			p.expect()
		}
		server.Run("job", "stop", "-detach", "printer")
		p.follow.Expect(0)
		p.expect()
	})
}

func TestFilesAreReadAndSecretsAreNot(t *testing.T) {
	t.Parallel()
	eachPath(t, func(t *testing.T, server, _ *harness.Agent) {
		alloc := server.RunJob(harness.Service("files", `echo key > secrets/key; echo one > 'local/a b'; echo ready; exec sleep 600`))
		harness.WaitForText(t, "ready", func() string { return server.Stdout(alloc) })
		must.Eq(t, "one\n", server.Run("alloc", "fs", alloc.ID, "task/local/a b"))
		must.StrContains(t, server.Run("alloc", "fs", "-stat", alloc.ID, "task/local/a b"), "text/plain")

		follow := server.Command("alloc", "fs", "-f", alloc.ID, "task/local/a b")
		harness.WaitForText(t, "one\n", follow.Stdout)
		server.Run("alloc", "exec", alloc.ID, "sh", "-c", "echo two >> 'local/a b'")
		harness.WaitForText(t, "one\ntwo\n", follow.Stdout)

		harness.DroverOnly(t)
		server.Command("alloc", "fs", alloc.ID, "task/secrets/key").Expect(1)
		server.Command("alloc", "fs", alloc.ID, "../").Expect(1)
		status, _ := server.HTTP(http.MethodGet, "/v1/client/fs/cat/"+alloc.ID+"?path=absent", "")
		must.Eq(t, http.StatusNotFound, status)
	})
}
