package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// describeTree tells of each file below a directory all that a write would change.
func describeTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must.NoError(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		var content []byte
		if info.Mode().IsRegular() {
			content, err = os.ReadFile(path)
		}
		files[path] = fmt.Sprint(info.Mode(), info.ModTime(), sha256.Sum256(content))
		return err
	}))
	return files
}

func TestANodeKeepsItselfFromNomadToDroverAndBack(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	harness.Isolated(t, func(t *testing.T) {
		c := newSecureCluster(t, harness.Stock(t), 1, "")
		server := c.servers[0]
		const staticMeta = "client {\n meta { spare = \"yes\" }\n}\n"
		client := c.addClient(harness.Stock(t), staticMeta)
		id, theirs, ours := nodeOf(t, client).ID, client.DataDir(), filepath.Join(client.Dir, "drover")
		refused := func(cause string, args ...string) {
			t.Helper()
			must.StrContains(t, client.Command(append([]string{"operator", "migrate", "client"}, args...)...).Expect(1).Stderr(), cause)
		}

		client.Run("node", "meta", "apply", "-unset", "spare", "rack=r1")
		client.Pipe(dataVolume, "volume", "create", "-detach", "-").Expect(0)
		client.Pipe(fmt.Sprintf("type = \"host\"\nname = \"old\"\nnode_id = %q\nhost_path = %q", id, t.TempDir()), "volume", "register", "-").Expect(0)
		client.Pipe(strings.Replace(dataVolume, "data", "scratch", 1), "volume", "create", "-detach", "-").Expect(0)
		runs := filepath.Join(client.Dir, "runs")
		server.Register(harness.Batch("once", "echo run >>"+runs))
		server.WaitForAllocs("once", "complete", 1)
		daemon := server.PID(server.RunJob(systemJob("daemon")))
		made, registered := waitForVolume(t, server, "data"), waitForVolume(t, server, "old")
		must.NoError(t, os.WriteFile(filepath.Join(made.HostPath, "kept"), nil, 0o600))

		refused("Nomad's agent is still running", theirs, ours)
		client.Stop()
		refused(`task "task" of job "daemon"`, theirs, ours)
		must.DirNotExists(t, ours)
		client.Start()
		client.Run("node", "drain", "-self", "-enable", "-force", "-yes", "-detach")
		server.WaitForAllocs("daemon", "complete", 1)
		harness.WaitForExit(t, daemon)
		client.Stop()

		before := describeTree(t, theirs)
		client.Binary = ""
		expectNoStart(t, client, "docs/migrating.md")
		must.NoError(t, os.Symlink(filepath.Join(theirs, "alloc"), filepath.Join(client.Dir, "link")))
		for _, within := range []string{theirs, "data/new/deeper", "link/new"} {
			refused("is to stay as it is", theirs, within)
		}
		refused("not the state directory of a Nomad client", ours, theirs)
		client.Run("operator", "migrate", "client", "-old-state-dir", "data/client", "-new-state-dir", "apart", t.TempDir(), ours)
		must.FileContains(t, filepath.Join(client.Dir, "apart", "client-id"), id)
		must.StrContains(t, client.Run("operator", "migrate", "client", theirs, ours), "data stays in "+made.HostPath)
		refused("it is not empty", theirs, ours)

		client.Config += fmt.Sprintf("data_dir = %q\n", ours)
		client.Start()
		waitForProduct(t, client, true)
		client.Run("node", "eligibility", "-self", "-enable")
		node := nodeOf(t, client)
		must.Eq(t, id, node.ID)
		must.Eq(t, "r1", node.Meta["rack"])
		must.MapNotContainsKey(t, node.Meta, "spare")
		must.Eq(t, registered.ID, node.HostVolumes["old"].ID)
		must.Eq(t, made.HostPath, node.HostVolumes["data"].Path)
		server.RunJob(withVolume(harness.Service("db", "exec sleep 600"), api.VolumeRequest{Source: "data"}))
		server.WaitForAllocs("daemon", "running", 1)
		must.Eq(t, before, describeTree(t, theirs))

		// Nomad has no record of a volume that Drover made, until it is registered.
		client.Pipe("type = \"host\"\nname = \"later\"\nplugin_id = \"mkdir\"", "volume", "create", "-detach", "-").Expect(0)
		later, scratch := waitForVolume(t, server, "later"), waitForVolume(t, server, "scratch")
		client.Run("volume", "delete", "-type=host", scratch.ID)
		must.DirNotExists(t, scratch.HostPath)
		client.Run("node", "drain", "-self", "-enable", "-force", "-yes", "-detach")
		server.WaitForAllocs("db", "complete", 1)
		server.WaitForAllocs("daemon", "complete", 2)
		client.Stop()
		client.Binary, client.Config = harness.Stock(t), aclsOn+staticMeta
		client.Start()
		waitForProduct(t, client, false)
		client.Run("node", "eligibility", "-self", "-enable")
		must.Eq(t, id, server.WaitForAllocs("db", "running", 1)[0].NodeID)
		must.FileExists(t, filepath.Join(made.HostPath, "kept"))
		spec := fmt.Sprintf("type = \"host\"\nname = \"later\"\nid = %q\nnode_id = %q\nhost_path = %q\n", later.ID, id, later.HostPath)
		spec += "capability {\n access_mode = \"single-node-writer\"\n attachment_mode = \"file-system\"\n}"
		client.Pipe(spec, "volume", "register", "-").Expect(0)
		server.RunJob(withVolume(harness.Service("cache", "exec sleep 600"), api.VolumeRequest{Source: "later"}))
		must.MapContainsKey(t, nodeOf(t, client).HostVolumes, "scratch")
		must.DirExists(t, scratch.HostPath)
		ran, err := os.ReadFile(runs)
		must.NoError(t, err)
		must.Eq(t, "run\n", string(ran))
	})
}
