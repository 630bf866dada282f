package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// cutOff runs a service on a client, adds another client, and freezes the first until its allocation is unknown.
func cutOff(t *testing.T, disconnect *api.DisconnectStrategy) (server, frozen *harness.Agent, original *api.Allocation) {
	t.Helper()
	c := harness.StartCluster(t, 1, 1, "server {\n min_heartbeat_ttl = \"2s\"\n heartbeat_grace = \"5s\"\n}")
	server, frozen = c.Servers[0], c.Clients[0]
	job := harness.Service("edge", "exec sleep 600")
	job.TaskGroups[0].Disconnect = disconnect
	job.TaskGroups[0].ReschedulePolicy = &api.ReschedulePolicy{Unlimited: new(true), Delay: new(5 * time.Second), DelayFunction: new("constant")}
	original = server.RunJob(job)
	harness.WaitForText(t, "successful", func() string { return server.Run("job", "deployments", "edge") })
	c.AddClient(harness.Options{})
	frozen.Pause()
	return server, frozen, original
}

func TestReconnectKeepsOneOfThePair(t *testing.T) {
	t.Parallel()
	for strategy, keepsOriginal := range map[string]bool{"keep_original": true, "keep_replacement": false, "longest_running": true, "best_score": true} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			server, frozen, original := cutOff(t, &api.DisconnectStrategy{LostAfter: new(time.Hour), Reconcile: &strategy})
			server.WaitForAllocs("edge", "unknown", 1)
			server.WaitForAllocs("edge", "running", 1)
			frozen.Resume()
			server.WaitForAllocs("edge", "complete", 1)
			must.Eq(t, keepsOriginal, server.WaitForAllocs("edge", "running", 1)[0].ID == original.ID)
		})
	}
}

func TestDisconnectedWorkIsLostInTheEnd(t *testing.T) {
	t.Parallel()
	server, _, original := cutOff(t, &api.DisconnectStrategy{LostAfter: new(time.Second)})
	must.Eq(t, original.ID, server.WaitForAllocs("edge", "lost", 1)[0].ID)
	server.WaitForAllocs("edge", "running", 1)
}

func TestWorkThatMustNotRunTwiceWaitsForItsNode(t *testing.T) {
	t.Parallel()
	server, frozen, original := cutOff(t, &api.DisconnectStrategy{LostAfter: new(time.Hour), Replace: new(false)})
	server.WaitForAllocs("edge", "unknown", 1)
	frozen.Resume()
	server.WaitForAllocs("edge", "running", 1)
	must.Eq(t, fmt.Sprintln(original.ID), server.Run("job", "allocs", "-t", "{{range .}}{{.ID}}{{end}}", "edge"))
}
