package e2e

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// killLeader kills the leader, and returns the one that follows it.
func killLeader(c *harness.Cluster) *harness.Agent {
	c.Leader().Kill()
	return c.Leader()
}

func TestHeldWorkStaysDownUnderANewLeaderUntilAsked(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 3, 1, briskAutopilot)
	waitForVoters(t, c.Servers...)
	old := c.Leader()
	follower := c.Servers[slices.IndexFunc(c.Servers, func(s *harness.Agent) bool { return s != old })]
	j := hold(t, follower, harness.Service("app", sleeper))

	killLeader(c)
	j.Run("job", "eval", "-detach", "app")
	j.expectStarts(1)
	j.force()
	j.expectRevived()
}

// For up to half a second a leader cannot tell that it has lost its peers, who may have a new one.
func TestALeaderWithoutItsPeersAnswersNothingFromMemory(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 3, 0, briskAutopilot)
	waitForVoters(t, c.Servers...)
	leader := c.Leader()
	leader.Run("operator", "snapshot", "save", "empty.snap")
	archive, err := os.ReadFile(filepath.Join(leader.Dir, "empty.snap"))
	must.NoError(t, err)
	variables := leader.API.Variables()
	lock, _, err := variables.AcquireLock(&api.Variable{Path: "lock", Lock: &api.VariableLock{TTL: "1h", LockDelay: "1s"}}, nil)
	must.NoError(t, err)

	for _, server := range c.Servers {
		if server != leader {
			server.Pause()
		}
	}
	var calls sync.WaitGroup
	for name, call := range map[string]func() error{
		"a read":    func() error { _, _, err := variables.Read("lock", nil); return err },
		"a renewal": func() error { _, _, err := variables.RenewLock(lock, nil); return err },
		"a restore": func() error {
			_, err := leader.API.Operator().SnapshotRestore(bytes.NewReader(archive), nil)
			return err
		},
	} {
		calls.Go(func() { test.Error(t, call(), test.Sprint(name)) })
	}
	calls.Wait()
	_, _, err = variables.Read("lock", &api.QueryOptions{AllowStale: true})
	must.NoError(t, err)
}

func TestANewLeaderFinishesADrain(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 1, briskAutopilot)
	waitForVoters(t, c.Servers...)
	server, drained := c.Leader(), c.Clients[0]
	web := movable("web", sleeper)
	web.TaskGroups[0].Count = new(2)
	server.Register(web)
	nodeID := server.WaitForAllocs("web", api.AllocClientStatusRunning, 2)[0].NodeID

	// With nowhere to go, the first allocation stops and the second has to wait.
	server.Run("node", "drain", "-enable", "-no-deadline", "-detach", nodeID)
	server.WaitForAllocs("web", api.AllocClientStatusComplete, 1)
	server = killLeader(c)
	fresh := nodeOf(t, c.AddClient(harness.Options{}))

	server.WaitForAllocs("web", api.AllocClientStatusComplete, 2)
	for _, alloc := range server.WaitForAllocs("web", api.AllocClientStatusRunning, 2) {
		must.Eq(t, fresh.ID, alloc.NodeID)
	}
	harness.WaitForText(t, string(api.DrainStatusComplete), func() string { return string(nodeOf(t, drained).LastDrain.Status) })
}
