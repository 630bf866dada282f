package e2e

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const dataVolume = "type = \"host\"\nname = \"data\"\nplugin_id = \"mkdir\"\nparameters { mode = \"0750\" }\n"

func withVolume(job *api.Job, request api.VolumeRequest) *api.Job {
	request.Name, request.Type = "v", "host"
	job.TaskGroups[0].Volumes = map[string]*api.VolumeRequest{"v": &request}
	return job
}

func waitForVolume(t *testing.T, a *harness.Agent, name string) (volume *api.HostVolume) {
	t.Helper()
	harness.Eventually(t, "a ready volume "+name, func() error {
		all, _, err := a.API.HostVolumes().List(nil, nil)
		for _, stub := range all {
			if stub.Name == name && stub.State == api.HostVolumeStateReady {
				volume, _, err = a.API.HostVolumes().Get(stub.ID, nil)
				return err
			}
		}
		return fmt.Errorf("there are %d volumes, and the error %w", len(all), err)
	})
	return volume
}

// expectVolumesToWork sends every command through the client, so that each crosses the wire.
func expectVolumesToWork(t *testing.T, server, client *harness.Agent) {
	client.Register(withVolume(harness.Service("db", "exec sleep 600"), api.VolumeRequest{Source: "data", Sticky: true}))
	must.StrContains(t, client.Run("volume", "create", client.WriteFile("data.vol", dataVolume)), `Volume "data" ready`)
	made := waitForVolume(t, server, "data")
	must.FileMode(t, made.HostPath, fs.ModeDir|0o750)
	must.StrContains(t, client.Command("volume", "create", "data.vol").Expect(1).Stderr(), "1 nodes had existing volume")

	alloc := server.WaitForAllocs("db", "running", 1)[0]
	must.StrContains(t, client.Run("volume", "status", made.ID[:6]), alloc.ID[:8])
	must.StrContains(t, client.Run("status", made.ID[:8]), made.HostPath) // through search
	must.StrContains(t, client.Command("volume", "delete", "-type=host", made.ID).Expect(1).Stderr(), "in use by allocations")
	must.StrContains(t, client.Run("volume", "claim", "list", "-job=other"), "No task group")
	claim := client.Run("volume", "claim", "list", "-job=db", "-group=group", "-volume-name=data", "-t", "{{range .}}{{.ID}}{{end}}")
	client.Run("volume", "claim", "delete", "-y", claim[:8])
	must.StrContains(t, client.Run("volume", "claim", "list"), "No task group")
	client.Run("job", "stop", "-detach", "db")
	server.WaitForAllocs("db", "complete", 1)

	dir := t.TempDir()
	client.Pipe(fmt.Sprintf("type = \"host\"\nname = \"old\"\nnode_id = %q\nhost_path = %q", made.NodeID, dir), "volume", "register", "-").Expect(0)
	registered := waitForVolume(t, server, "old")
	client.Run("volume", "delete", "-type=host", made.ID)
	client.Run("volume", "delete", "-type=host", registered.ID)
	must.DirNotExists(t, made.HostPath)
	must.DirExists(t, dir)
	must.Eq(t, "Dynamic Host Volumes\nNo dynamic host volumes\n\nContainer Storage Interface\nNo CSI volumes\n", client.Run("volume", "status"))
	must.StrContains(t, client.Run("plugin", "status"), "No CSI plugins")
}

func TestDynamicVolumes(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, "")
	leader, follower := c.Leader(), c.Servers[0]
	if follower == leader {
		follower = c.Servers[1]
	}
	expectVolumesToWork(t, leader, c.AddClient(harness.Options{Join: []string{follower.RPCAddr}}))
}

func TestDynamicVolumesOnANomadClient(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 0, "")
	expectVolumesToWork(t, c.Servers[0], c.AddClient(harness.Options{Binary: harness.Stock(t)}))
}

func TestDynamicVolumesUnderANomadServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Options{Binary: harness.Stock(t)})
	expectVolumesToWork(t, r.server, r.client)
}

func TestADynamicVolumeSurvivesARestart(t *testing.T) {
	t.Parallel()
	a := harness.Single(t)
	a.Run("volume", "init", "-type=host", "example.vol")
	a.Run("volume", "create", "example.vol")
	volume := waitForVolume(t, a, "database")
	file := filepath.Join(volume.HostPath, "kept")
	must.NoError(t, os.WriteFile(file, nil, 0o600))
	a.Kill()
	a.Start()
	a.RunJob(withVolume(harness.Service("db", "exec sleep 600"), api.VolumeRequest{Source: "database"}))
	must.FileExists(t, file)
	must.StrContains(t, a.Run("node", "status", "-verbose", volume.NodeID), volume.HostPath)
}

func TestAVolumeOnALostNodeIsDeletedOnlyByForce(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 1, "")
	server := c.Servers[0]
	server.Pipe(dataVolume, "volume", "create", "-").Expect(0)
	volume := waitForVolume(t, server, "data")
	c.Clients[0].Kill()
	server.Command("volume", "delete", "-type=host", volume.ID).Expect(1)
	server.Run("volume", "delete", "-type=host", "-force", volume.ID)
	status, _ := server.HTTP(http.MethodGet, "/v1/volume/host/"+volume.ID, "")
	must.Eq(t, http.StatusNotFound, status)
	must.DirExists(t, volume.HostPath)
}

func TestRawExecCannotMountAVolume(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Config: fmt.Sprintf("client {\n host_volume \"data\" { path = %q }\n}", t.TempDir())})
	job := withVolume(harness.Service("db", "exec sleep 600"), api.VolumeRequest{Source: "data"})
	job.TaskGroups[0].Tasks[0].VolumeMounts = []*api.VolumeMount{{Volume: new("v"), Destination: new("/data")}}
	a.Register(job)
	status := a.Run("alloc", "status", a.WaitForAllocs("db", "failed", 1)[0].ID)
	must.StrContains(t, status, `volumes: task driver "raw_exec" for "task" does not support host volumes`)
	must.StrContains(t, status, "Host Volumes:")
}

func TestATaskWritesOnlyToTheVolumesThatItMay(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must.NoError(t, os.Chmod(dir, 0o777))
	a := isolating(t, fmt.Sprintf("client {\n host_volume \"data\" { path = %q }\n}", dir))
	job := withVolume(harness.Batch("db", "touch /rw/file && test -f /ro/task/file && ! touch /ro/task/other"), api.VolumeRequest{Source: "data"})
	underExec(job).VolumeMounts = []*api.VolumeMount{
		{Volume: new("v"), Destination: new("/rw")},
		{Volume: new("v"), Destination: new("ro/${NOMAD_TASK_NAME}"), ReadOnly: new(true)},
	}
	a.Register(job)
	awaitNoRoot(t, a.WaitForAllocs("db", "complete", 1)[0])
	a.Run("job", "stop", "-purge", "-detach", "db")
	a.Run("system", "gc")
	must.FileExists(t, filepath.Join(dir, "file"))
}

func TestEachAllocationGetsItsOwnVolume(t *testing.T) {
	t.Parallel()
	var config string
	dirs := []string{t.TempDir(), t.TempDir()}
	for i, dir := range dirs {
		must.NoError(t, os.Chmod(dir, 0o777))
		config += fmt.Sprintf("host_volume \"data[%d]\" { path = %q }\n", i, dir)
	}
	a := isolating(t, "client {\n"+config+"}")
	job := withVolume(harness.Batch("db", "touch /data/$NOMAD_ALLOC_INDEX"), api.VolumeRequest{Source: "data", PerAlloc: true})
	job.TaskGroups[0].Count = new(len(dirs))
	underExec(job).VolumeMounts = []*api.VolumeMount{{Volume: new("v"), Destination: new("/data")}}
	a.Register(job)
	a.WaitForAllocs("db", "complete", len(dirs))
	for i, dir := range dirs {
		must.FileExists(t, filepath.Join(dir, fmt.Sprint(i)))
	}
}
