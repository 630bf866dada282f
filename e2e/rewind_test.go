package e2e

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// In these tests the servers come back with less than they had.

const rewoundEvent = "Server history was rewound"

func (r *rig) waitForRewind() {
	r.t.Helper()
	harness.WaitForText(r.t, rewoundEvent, r.nodeEvents)
	r.waitForClientHealth(http.StatusOK)
}

func (r *rig) survivesAnOlderDataDirectory() {
	r.run(r.job("kept"), r.job("ended"))
	older := r.copyDataDir()
	r.advanceIndex("kept")
	r.run(r.job("forgotten"))
	r.stop("ended")
	r.restartWith(older)
	r.inTime(func() {
		r.waitForRewind()
		r.run(r.job("new"))
	})
	r.expect("forgotten", 1, 0)
	r.expect("kept", 1, 1)
	r.server.WaitForAllocs("ended", api.AllocClientStatusComplete, 1)
	must.False(r.t, harness.Alive(r.starts("ended")[0]))
}

func TestRewindToAnOlderDataDirectory(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{Config: briskHeartbeats})
	r.survivesAnOlderDataDirectory()
	r.waitFor("ended", 2, 1) // the server wants it again, and replaces it
}

func TestRewindToAnEmptyDataDirectory(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{Config: briskHeartbeats})
	r.run(r.job("first"))
	r.advanceIndex("first")
	r.run(r.job("old"))
	r.restartWith("")
	r.inTime(r.waitForRewind)

	r.client.Kill() // the grace is kept on disk
	r.client.Start()
	r.waitForClientHealth(http.StatusOK)
	r.expect("old", 1, 1)
	r.takesNewWork()
	r.expect("old", 1, 0)
}

func TestRewindToNothingAndThenToASnapshot(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{Config: briskHeartbeats})
	r.run(r.job("first"))
	r.advanceIndex("first")
	r.run(r.job("kept"))
	putSecret := func(value string) {
		_, _, err := r.server.API.Variables().Create(&api.Variable{Path: "secret", Items: api.VariableItems{"k": value}}, nil)
		must.NoError(t, err)
	}
	putSecret("under the old key")
	r.server.Run("operator", "snapshot", "save", "backup.snap")
	r.restartWith("")
	r.waitForRewind()
	putSecret("under the empty cluster's key")
	r.server.Run("operator", "snapshot", "restore", "backup.snap")
	r.takesNewWork()
	r.expect("first", 1, 1)
	r.expect("kept", 1, 1)
	secret, _, err := r.server.API.Variables().Read("secret", nil)
	must.NoError(t, err)
	must.Eq(t, "under the old key", secret.Items["k"])
	putSecret("after the restore")
}

func TestRewindOfALiveServerToASnapshot(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{Config: briskHeartbeats})
	r.run(r.job("kept"), r.job("ended"))
	r.server.Run("operator", "snapshot", "save", "backup.snap")
	r.run(r.job("forgotten"))
	r.stop("ended")
	r.server.Run("operator", "snapshot", "restore", "backup.snap")
	r.takesNewWork()
	r.expect("forgotten", 1, 0)
	r.expect("kept", 1, 1)
	r.server.WaitForAllocs("ended", api.AllocClientStatusComplete, 1)
	r.waitFor("ended", 2, 1)
}

// Here the node's list of allocations is the same before and after the restore.
func TestRewindPastTheEndOfABatchTask(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{})
	batch := r.job("batch")
	batch.Type, batch.TaskGroups[0].Update = new(api.JobTypeBatch), nil
	batch.TaskGroups[0].ReschedulePolicy = &api.ReschedulePolicy{Attempts: new(0), Unlimited: new(false)}
	r.run(batch)
	r.server.Run("operator", "snapshot", "save", "backup.snap")
	must.NoError(t, syscall.Kill(r.starts("batch")[0], syscall.SIGKILL))
	r.server.WaitForAllocs("batch", api.AllocClientStatusFailed, 1)
	r.server.Run("operator", "snapshot", "restore", "backup.snap")
	r.inTime(func() { r.server.WaitForAllocs("batch", api.AllocClientStatusFailed, 1) })
	r.expect("batch", 1, 0)
}

func TestRewindOfANomadServerUnderOurClient(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{Config: briskHeartbeats, Binary: harness.Stock(t)})
	talker := r.server.RunJob(harness.Service("talker", "echo hello; exec sleep 600"))
	harness.WaitForText(t, "hello\n", func() string { return r.server.Stdout(talker) })
	r.survivesAnOlderDataDirectory()

	r.client.Run("operator", "snapshot", "save", "backup.snap")
	must.StrContains(t, r.client.Run("operator", "snapshot", "inspect", "backup.snap"), "JobVersion")
	r.client.Run("operator", "snapshot", "restore", "backup.snap")
	r.inTime(func() { r.run(r.job("later")) })
	r.expect("kept", 1, 1)
}
