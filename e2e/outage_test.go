package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// In these tests the servers keep their state, and the client loses its way to them.

func TestOutageOfAServerThatRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Options{})
	r.run(r.job("kept"))
	r.server.Kill()
	r.server.Start()
	r.takesNewWork()
	r.expect("kept", 1, 1)
}

func TestOutageOfAClientThatRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Options{})
	r.run(r.job("kept"))
	r.client.Kill()
	r.client.Launch()
	r.takesNewWork()
	r.expect("kept", 1, 1)
}

func TestOutageOfALeaderThatDies(t *testing.T) {
	t.Parallel()
	r, leader, link := newRigOfThree(t, true)
	r.run(r.job("kept"))
	leader.Kill()
	r.waitForNewLeader(link.Addr)
	r.takesNewWork()
	r.expect("kept", 1, 1)
}

func TestOutageOfALeaderThatFreezes(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r, leader, link := newRigOfThree(t, true)
	r.run(r.job("kept"))
	leader.Pause()
	r.waitForNewLeader(link.Addr)
	r.takesNewWork()
	r.expect("kept", 1, 1)
}

func TestOutageOfAFollowerThatIsCutOff(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r, _, link := newRigOfThree(t, false)
	r.run(r.job("kept"))
	link.Cut()
	r.takesNewWork()
	r.expect("kept", 1, 1)
}

// moveServer restarts the server on another port, which the balancer follows.
func (r *rig) moveServer(balancer *harness.Proxy, advertise bool) {
	r.server.Kill()
	port := harness.FreePort(r.t)
	addr := fmt.Sprintf("127.0.0.1:%d", port)
	r.server.Config += fmt.Sprintf("ports {\n rpc = %d\n}\n", port)
	if advertise {
		r.server.Config += advertiseRPC(addr)
	}
	balancer.Retarget(addr)
	r.server.Start()
}

func TestOutageOfAServerThatMovesBehindItsBalancer(t *testing.T) {
	t.Parallel()
	r, balancer := newBalancedRig(t, true)
	r.run(r.job("kept"))
	r.moveServer(balancer, false)
	r.takesNewWork()
	r.expect("kept", 1, 1)
}

func TestOutageOfAServerThatAdvertisesANewAddress(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r, balancer := newBalancedRig(t, false)
	r.run(r.job("kept"))
	r.moveServer(balancer, true)
	r.takesNewWork()
	r.expect("kept", 1, 1)
}

func TestOutageOfAConnectionThatGoesSilent(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r, balancer := newBalancedRig(t, true)
	r.run(r.job("kept"))
	balancer.SilenceOpen()
	r.takesNewWork()
	r.expect("kept", 1, 1)
	must.StrNotContains(t, r.nodeEvents(), "Node heartbeat missed")
}

func TestOutageOfAClientThatSleepsUntilItIsDown(t *testing.T) {
	t.Parallel()
	for name, purge := range map[string]bool{"and stays known": false, "and is collected": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, harness.Options{Config: shortGrace})
			r.run(r.job("replaced"))
			r.client.Pause()
			node := r.waitForNode(api.NodeStatusDown)
			r.server.WaitForAllocs("replaced", api.AllocClientStatusLost, 1)
			if purge {
				_, _, err := r.server.API.Nodes().Purge(node.ID, nil)
				must.NoError(t, err)
			}
			r.client.Resume()
			r.takesNewWork()
			r.waitFor("replaced", 2, 1)
			must.False(t, harness.Alive(r.starts("replaced")[0]))
			must.Eq(t, node.ID, r.waitForNode(api.NodeStatusReady).ID)
		})
	}
}

func TestOutageOfAClientThatSleepsWithinLostAfter(t *testing.T) {
	t.Parallel()
	r := newRig(t, harness.Options{Config: shortGrace})
	kept := r.job("kept")
	kept.TaskGroups[0].Disconnect = &api.DisconnectStrategy{LostAfter: new(time.Hour)}
	r.run(kept)
	r.client.Pause()
	r.waitForNode(api.NodeStatusDisconnected)
	r.server.WaitForAllocs("kept", api.AllocClientStatusUnknown, 1)
	r.client.Resume()
	r.takesNewWork()
	r.waitFor("kept", 1, 1)
}

func TestOutageThatOutlastsStopOnClientAfter(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r := newRig(t, harness.Options{Config: briskHeartbeats})
	fenced := r.job("fenced")
	fenced.TaskGroups[0].Count = new(3)
	fenced.TaskGroups[0].Disconnect = &api.DisconnectStrategy{StopOnClientAfter: new(3 * time.Second)}
	r.run(r.job("kept"))
	r.server.Register(fenced)
	r.waitFor("fenced", 3, 3)
	r.server.Kill()
	r.waitForProcesses("fenced", 3, 0)
	r.server.Start()
	r.inTime(func() {
		r.run(r.job("new"))
		r.waitFor("fenced", 6, 3)
	})
	r.expect("kept", 1, 1)
}

// The outage starts before the test turns parallel, so that it passes while the others run.
func TestOutageThatOutlastsTheNodesIdentity(t *testing.T) {
	harness.DroverOnly(t)
	const ttl, leeway = 3 * time.Second, time.Minute
	r := &rig{t: t, server: harness.Start(t, harness.Options{Server: true, Config: briskHeartbeats})}
	_, err := r.server.API.NodePools().Register(&api.NodePool{Name: "brief", NodeIdentityTTL: ttl}, nil)
	must.NoError(t, err)
	r.client = harness.Start(t, harness.Options{Client: true, Join: []string{r.server.RPCAddr}, Config: `client { node_pool = "brief" }`})
	kept, next := r.job("kept"), r.job("new")
	kept.NodePool, next.NodePool = new("brief"), new("brief")
	r.run(kept)
	expiry := func() time.Time {
		identity, err := r.client.API.Nodes().Identity().Get(&api.NodeIdentityGetRequest{}, nil)
		must.NoError(t, err)
		return time.Unix(int64(identity.Claims["exp"].(float64)), 0)
	}
	expiry() // waits for the first identity, which follows the first key
	r.server.Kill()
	r.waitForClientHealth(http.StatusInternalServerError)
	expired := expiry()

	t.Parallel()
	time.Sleep(time.Until(expired.Add(leeway + 2*time.Second)))
	r.server.Start()
	r.inTime(func() { r.run(next) })
	r.expect("kept", 1, 1)
	must.True(t, expiry().After(expired.Add(leeway)))
}

func TestOutageShowsInTheLogAndInHealth(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	r, link := newBalancedRig(t, true)
	r.waitForClientHealth(http.StatusOK)
	before := len(r.client.Log())
	link.Cut()
	r.waitForClientHealth(http.StatusInternalServerError)
	_, _, err := r.client.API.Jobs().List(nil) // spends seconds on attempts, none of which may add a line
	must.Error(t, err)
	link.Heal()
	r.waitForClientHealth(http.StatusOK)
	harness.WaitForText(t, resyncedLine, func() string { return r.client.Log()[before:] })

	var lines []string
	for line := range strings.Lines(r.client.Log()[before:]) {
		if strings.Contains(line, "touch with the servers") {
			must.StrContains(t, line, "cause=")
			lines = append(lines, line)
		}
	}
	must.Len(t, 2, lines)
	must.StrContains(t, lines[0], lostLine)
	must.StrNotContains(t, r.nodeEvents(), rewoundEvent)
}
