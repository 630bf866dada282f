package e2e

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
	"github.com/drover-sched/drover/internal/testhost"
)

func TestAnyAgentReachesTheLogsAndProfilesOfAnother(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 2, 0, `log_level = "warn"`)
	logFile := filepath.Join(t.TempDir(), "client.log")
	client := c.AddClient(harness.Options{Config: "enable_debug = true\nlog_file = \"" + logFile + "\""})
	node, err := client.Node()
	must.NoError(t, err)
	one, two := c.Servers[0], c.Servers[1]

	for _, tc := range []struct {
		via, of *harness.Agent
		flags   []string
	}{
		{client, client, nil},
		{one, client, []string{"-node-id", node.ID[:8]}},
		{two, client, []string{"-node-id", node.ID}},
		{one, two, []string{"-server-id", two.Name + ".global"}},
		{client, c.Leader(), []string{"-server-id", "leader"}},
	} {
		monitor := tc.via.Command(append([]string{"monitor", "-log-level=debug", "-json"}, tc.flags...)...)
		harness.WaitForText(t, `"path":"/v1/marker"`, func() string {
			tc.of.HTTP(http.MethodGet, "/v1/marker", "")
			return monitor.Stdout()
		})
		monitor.Signal(syscall.SIGINT)
		monitor.Expect(0)
	}
	must.StrContains(t, one.Command("monitor", "-server-id=x").Expect(1).Stderr(), "unknown Nomad server x")
	must.StrContains(t, one.Command("monitor", "-log-level=loud").Expect(1).Stderr(), "Unknown log level")

	exported := one.Run("monitor", "export", "-on-disk", "-node-id", node.ID)
	written, err := os.ReadFile(logFile)
	must.NoError(t, err)
	must.NotEq(t, "", exported)
	must.StrHasPrefix(t, exported, string(written))
	must.StrContains(t, one.Command("monitor", "export", "-on-disk").Expect(1).Stderr(), "log_file")

	stacks, err := two.API.Agent().Lookup("goroutine", api.PprofOptions{NodeID: node.ID, Debug: 1}, nil)
	must.NoError(t, err)
	must.StrContains(t, string(stacks), "goroutine profile")
	_, err = client.API.Agent().Lookup("heap", api.PprofOptions{ServerID: "leader"}, nil)
	must.ErrorContains(t, err, "403") // the servers have no enable_debug

	for _, server := range c.Servers {
		pool, err := server.API.Agent().Members()
		must.NoError(t, err)
		must.Eq(t, pool.ServerName+".global", pool.Members[0].Name)
	}

	_, workers := client.HTTP(http.MethodGet, "/v1/agent/schedulers?server_id="+two.Name+".global", "")
	must.StrContains(t, workers, `"server_id":"`+two.Name+`.global"`)
	status, _ := client.HTTP(http.MethodGet, "/v1/agent/schedulers", "")
	must.Eq(t, http.StatusBadRequest, status)
}

func TestSelfShowsDefaultsAndSearchFollowsItsSettings(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Server: true, Config: `
		server {
		  search { fuzzy_enabled = false }
		}
		http_api_response_headers { Access-Control-Allow-Origin = "http://ui.test" }`})
	_, self := a.HTTP(http.MethodGet, "/v1/agent/self", "")
	for _, want := range []string{`"HTTPReadTimeout":"30m"`, `"ServerServiceName":"nomad"`, `"AutoAdvertise":false`, `"LimitResults":100`} {
		test.StrContains(t, self, want)
	}
	_, _, err := a.API.Search().FuzzySearch("web", "all", nil)
	must.ErrorContains(t, err, "fuzzy search is not enabled")

	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, a.URL("/v1/vars"), http.NoBody)
	must.NoError(t, err)
	req.Header.Set("Origin", "http://ui.test")
	resp, err := http.DefaultClient.Do(req)
	must.NoError(t, err)
	must.NoError(t, resp.Body.Close())
	must.Eq(t, []string{"http://ui.test"}, resp.Header.Values("Access-Control-Allow-Origin"))

	check, _, err := a.API.Operator().UpgradeCheckVaultWorkloadIdentity(nil)
	must.NoError(t, err)
	must.True(t, check.Ready())
}

func TestOperatorDebugMakesAnArchive(t *testing.T) {
	t.Parallel()
	harness.Isolated(t, func(t *testing.T) {
		a := harness.New(t, harness.Options{Server: true, Client: true, Config: "enable_debug = true"})
		for _, name := range []string{"hosts", "resolv.conf"} { // in this test's own mount namespace
			own := filepath.Join(a.Dir, name)
			must.NoError(t, os.WriteFile(own, []byte("# the test's "+name+"\n"), 0o644))
			must.NoError(t, exec.CommandContext(t.Context(), testhost.Program(t, "mount"), "--bind", own, "/etc/"+name).Run())
		}
		a.Start()
		alloc := a.RunJob(harness.Service("idle", "exec sleep 600"))
		must.StrContains(t, a.Command("debug", "-node-id=zz").Expect(1).Stderr(), `No node(s) with prefix "zz"`)
		debug := a.Command("operator", "debug", "-duration=2s", "-interval=1s", "-event-topic=Job", "-event-index=1", "-token=hush").Expect(0)
		must.Eq(t, "", debug.Stderr())

		made, err := filepath.Glob(filepath.Join(a.Dir, "nomad-debug-*"))
		must.NoError(t, err)
		must.Len(t, 1, made)
		files := unpackCapture(t, made[0])
		client, server := "client/"+alloc.NodeID, "server/"+a.Name+".global"
		for name, want := range map[string]string{
			"cluster/eventstream.json": "JobRegistered", "cluster/cli-flags.json": "redacted", "interval/0000/allocations.json": alloc.ID,
			client + "/agent-host.json": "the test's hosts", client + "/monitor.log": "request complete", client + "/trace_0000.prof": "go 1.",
			server + "/goroutine-debug2_0000.txt": "goroutine ", server + "/profile_0000.prof": "\x1f\x8b", "index.json": "cluster/members.json",
		} {
			test.True(t, strings.Contains(files[name], want), test.Sprintf("%s lacks %q", name, want))
		}
	})
}

// unpackCapture returns an archive's files by their paths below its one directory.
func unpackCapture(t *testing.T, path string) map[string]string {
	file, err := os.Open(path)
	must.NoError(t, err)
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	must.NoError(t, err)
	files := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if err != nil {
			must.ErrorIs(t, err, io.EOF)
			return files
		}
		content, err := io.ReadAll(archive)
		must.NoError(t, err)
		_, name, _ := strings.Cut(header.Name, "/")
		files[name] = string(content)
	}
}
