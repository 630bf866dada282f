package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// briskAutopilot promotes and removes servers soon, and does not mind a slow machine.
const briskAutopilot = `
autopilot {
  server_stabilization_time = "100ms"
  last_contact_threshold    = "10s"
}
`

// waitForVoters waits until Raft lists exactly those servers, each at its present address and with a vote.
func waitForVoters(t *testing.T, servers ...*harness.Agent) {
	t.Helper()
	var want []string
	for _, s := range servers {
		want = append(want, fmt.Sprint(s.Name, ".global ", s.RPCAddr, " ", true))
	}
	slices.Sort(want)
	harness.Eventually(t, fmt.Sprint("the voters are ", want), func() error {
		config, err := servers[0].API.Operator().RaftGetConfiguration(nil)
		if err != nil {
			return err
		}
		var got []string
		for _, s := range config.Servers {
			got = append(got, fmt.Sprint(s.Node, " ", s.Address, " ", s.Voter))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("they are %v", got)
		}
		return nil
	})
}

// waitForMember waits until gossip gives a server a status, or with "" does not list it.
func waitForMember(t *testing.T, observer, server *harness.Agent, status string) {
	t.Helper()
	harness.Eventually(t, server.Name+" is "+status, func() error {
		got := observer.Run("server", "members", "-t", `{{range .}}{{if eq .Name "`+server.Name+`.global"}}{{.Status}}{{end}}{{end}}`)
		if strings.TrimSpace(got) != status {
			return fmt.Errorf("it is %q", got)
		}
		return nil
	})
}

// storeJob writes through an agent, and tries again during an election.
func storeJob(t *testing.T, through *harness.Agent, id string) {
	t.Helper()
	harness.Eventually(t, id+" is registered", func() error {
		_, _, err := through.API.Jobs().Register(harness.Batch(id, "true"), nil)
		return err
	})
}

// waitForCopy waits until a server's own state has a job.
func waitForCopy(t *testing.T, server *harness.Agent, id string) {
	t.Helper()
	harness.Eventually(t, server.Name+" has "+id, func() error {
		_, _, err := server.API.Jobs().Info(id, &api.QueryOptions{AllowStale: true})
		return err
	})
}

func without(servers []*harness.Agent, gone *harness.Agent) []*harness.Agent {
	return slices.DeleteFunc(slices.Clone(servers), func(s *harness.Agent) bool { return s == gone })
}

func serverID(t *testing.T, server *harness.Agent) string {
	t.Helper()
	id, err := os.ReadFile(filepath.Join(server.DataDir(), "server", "node-id"))
	must.NoError(t, err)
	return string(id)
}

// moved returns a stopped server's name and data, on other ports.
func moved(t *testing.T, old *harness.Agent) *harness.Agent {
	t.Helper()
	next := harness.New(t, old.Options)
	next.Name = old.Name
	must.NoError(t, os.Rename(old.DataDir(), next.DataDir()))
	return next
}

func TestEveryAgentForwardsWritesAndLogs(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 2, "")
	for _, writer := range slices.Concat(c.Servers, c.Clients) {
		alloc := writer.RunJob(harness.Service(writer.Name, "echo from "+writer.Name+"; exec sleep 600"))
		for _, reader := range slices.Concat(c.Servers, c.Clients) {
			harness.WaitForText(t, "from "+writer.Name, func() string { return reader.Stdout(alloc) })
		}
	}
}

func TestAClientLearnsOfEveryServer(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, `server { min_heartbeat_ttl = "1s" }`)
	client := c.AddClient(harness.Options{Join: []string{c.Servers[0].RPCAddr}})
	for _, server := range c.Servers {
		harness.WaitForText(t, server.RPCAddr, func() string {
			_, list := client.HTTP(http.MethodGet, "/v1/agent/servers", "")
			return list
		})
	}
}

func TestFiveServersOutliveTwoLeadersAndThenServeStaleReads(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 5, 0, `autopilot { cleanup_dead_servers = false }`)
	waitForVoters(t, c.Servers...)
	alive := c.Servers
	for _, id := range []string{"first", "second", "third"} {
		storeJob(t, alive[0], id)
		for _, server := range alive {
			waitForCopy(t, server, id)
		}
		leader := c.Leader()
		leader.Kill()
		alive = without(alive, leader)
	}

	harness.WaitForText(t, "No cluster leader", func() string {
		_, text := alive[0].HTTP(http.MethodGet, "/v1/jobs", "")
		return text
	})
	jobs, meta, err := alive[0].API.Jobs().List(&api.QueryOptions{AllowStale: true})
	must.NoError(t, err)
	must.Len(t, 3, jobs)
	must.False(t, meta.KnownLeader)
	must.StrContains(t, alive[0].Run("operator", "raft", "list-peers", "-stale"), alive[1].RPCAddr)
}

func TestACallLeavesAFrozenLeader(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, "")
	storeJob(t, c.Servers[0], "before")
	frozen := c.Leader()
	follower := without(c.Servers, frozen)[0]
	frozen.Pause()
	harness.WaitForText(t, `"ID":"before"`, func() string {
		_, text := follower.HTTP(http.MethodGet, "/v1/job/before", "")
		return text
	})
	storeJob(t, follower, "after")
	frozen.Resume()
	waitForCopy(t, frozen, "after")
}

func TestServersJoinCatchUpBySnapshotAndLeave(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t) // it reads the log
	first := harness.Start(t, harness.Options{Server: true, Config: briskAutopilot + `
leave_on_interrupt = true
server {
  raft_snapshot_threshold = 2
  raft_snapshot_interval  = "50ms"
  raft_trailing_logs      = 1
}`})
	for i := range 5 {
		storeJob(t, first, fmt.Sprint("job", i))
	}
	harness.WaitForText(t, "compacting logs", first.Log)

	var later []*harness.Agent
	for range 2 {
		server := harness.New(t, harness.Options{Server: true, Expect: 3})
		server.Launch()
		harness.WaitForText(t, "agent started", server.Log)
		must.StrContains(t, server.Run("server", "join", first.SerfAddr), "Joined 1 servers")
		waitForCopy(t, server, "job0")
		harness.WaitForText(t, "Installed remote snapshot", server.Log)
		later = append(later, server)
	}
	waitForVoters(t, first, later[0], later[1])

	must.Zero(t, first.Stop())
	waitForVoters(t, later...)
	waitForMember(t, later[0], first, "left")
	storeJob(t, later[0], "after")
}

func TestADeadServerIsRemovedAndAddedAgainWhenItReturns(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, briskAutopilot)
	waitForVoters(t, c.Servers...)
	dead := c.Servers[2]
	dead.Kill()
	waitForVoters(t, c.Servers[:2]...)
	dead.Start()
	waitForVoters(t, c.Servers...)
}

func TestAnOperatorSteersTheQuorum(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 1, briskAutopilot)
	waitForVoters(t, c.Servers...)
	cli := c.Clients[0]
	cli.Run("operator", "autopilot", "set-config", "-cleanup-dead-servers=false")
	settings := cli.Run("operator", "autopilot", "get-config")
	must.StrContains(t, settings, "CleanupDeadServers = false\nLastContactThreshold = 10s\n")
	_, applied := cli.HTTP(http.MethodPut, "/v1/operator/autopilot/configuration?cas=1", "{}")
	must.StrContains(t, applied, "false")
	harness.WaitForText(t, "FailureTolerance: 1", func() string {
		health := cli.Command("operator", "autopilot", "health")
		health.Wait()
		return health.Stdout()
	})

	old := c.Leader()
	rest := without(c.Servers, old)
	harness.Eventually(t, "the leadership moves", func() error {
		return cli.API.Operator().RaftTransferLeadershipByAddress(rest[0].RPCAddr, nil)
	})
	rest[0].Command("operator", "raft", "transfer-leadership", "-peer-address=127.0.0.1:1").Expect(1)
	must.StrContains(t, rest[0].Run("agent-info"), "\nraft\n  applied_index = ")

	old.Kill()
	waitForMember(t, rest[0], old, "failed")
	harness.WaitForText(t, "Too Many Requests", func() string {
		status, _ := rest[0].HTTP(http.MethodGet, "/v1/operator/autopilot/health", "")
		return http.StatusText(status)
	})
	rest[0].Run("server", "force-leave", "-prune", old.Name+".global")
	waitForVoters(t, rest...)
	waitForMember(t, rest[0], old, "")
	must.StrContains(t, rest[0].Command("operator", "raft", "remove-peer", "-peer-id="+serverID(t, old)).Expect(1).Stderr(), "was not found")
}

func TestServersReturnUnderNewAddresses(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	for _, c := range []struct{ servers, moving int }{{1, 1}, {3, 1}, {3, 3}} {
		t.Run(fmt.Sprint(c.moving, " of ", c.servers), func(t *testing.T) {
			t.Parallel()
			servers := harness.StartCluster(t, c.servers, 0, "").Servers
			waitForVoters(t, servers...)
			storeJob(t, servers[0], "kept")
			for i, old := range servers[:c.moving] {
				old.Kill()
				servers[i] = moved(t, old)
			}
			for _, server := range servers[:c.moving] {
				server.Join = nil
				for _, peer := range servers {
					server.Join = append(server.Join, peer.SerfAddr)
				}
				server.Launch()
			}
			waitForVoters(t, servers...)
			storeJob(t, servers[0], "new")
			waitForCopy(t, servers[0], "kept")
		})
	}
}

func TestAnEmptiedServerReplacesItsFormerSelf(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, briskAutopilot)
	waitForVoters(t, c.Servers...)
	storeJob(t, c.Servers[0], "kept")
	emptied := c.Leader()
	oldID := serverID(t, emptied)
	emptied.Kill()
	must.NoError(t, os.RemoveAll(emptied.DataDir()))
	emptied.Start()
	must.NotEq(t, oldID, serverID(t, emptied))
	harness.WaitForText(t, serverID(t, emptied), func() string {
		_, peers := emptied.HTTP(http.MethodGet, "/v1/operator/raft/configuration", "")
		return peers
	})
	waitForVoters(t, c.Servers...)
	waitForCopy(t, emptied, "kept")
}

func TestPeersFileRecoversALostQuorum(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 3, 0, "")
	survivor := c.Servers[0]
	storeJob(t, survivor, "kept")
	waitForCopy(t, survivor, "kept")
	for _, server := range c.Servers {
		server.Kill()
	}

	const file = "data/server/raft/peers.json"
	survivor.WriteFile(file, `["`+survivor.RPCAddr+`"]`)
	survivor.Launch()
	must.One(t, survivor.Wait())
	must.StrContains(t, survivor.Log(), "peers.json")

	path := survivor.WriteFile(file, fmt.Sprintf(`[{"id": %q, "address": %q, "non_voter": false}]`, serverID(t, survivor), survivor.RPCAddr))
	survivor.Start()
	must.FileNotExists(t, path)
	waitForVoters(t, survivor)
	waitForCopy(t, survivor, "kept")
	storeJob(t, survivor, "new")
}

func TestOnlyServersWithTheGossipKeyJoin(t *testing.T) {
	t.Parallel()
	member, stranger := harness.New(t, harness.Options{Server: true}), harness.New(t, harness.Options{Server: true})
	newKey := func() string { return strings.TrimSpace(member.Run("operator", "gossip", "keyring", "generate")) }
	key, otherKey := newKey(), newKey()
	member.Config = fmt.Sprintf("server { encrypt = %q }", key)
	member.Start()
	stranger.Config = fmt.Sprintf("server { encrypt = %q }", otherKey)
	stranger.Start()
	must.StrContains(t, stranger.Command("server", "join", member.SerfAddr).Expect(1).Stderr(), "Error joining")

	member.Run("operator", "gossip", "keyring", "install", otherKey)
	member.Run("operator", "gossip", "keyring", "use", otherKey)
	member.Run("operator", "gossip", "keyring", "remove", key)
	member.Stop()
	member.Start()
	must.StrNotContains(t, member.Run("operator", "gossip", "keyring", "list"), key)
	stranger.Run("server", "join", member.SerfAddr)

	// Each leads a cluster of its own, whose state the other must not overwrite.
	harness.DroverOnly(t)
	for _, server := range []*harness.Agent{member, stranger} {
		harness.WaitForText(t, "another cluster's state", server.Log)
		waitForVoters(t, server)
	}
}

func TestAServerGivesUpJoiningAsConfigured(t *testing.T) {
	t.Parallel()
	nobody := fmt.Sprint("127.0.0.1:", harness.FreePort(t))
	for _, join := range []string{`start_join = [%q]`, "retry_join = [%q]\nretry_max = 1\nretry_interval = \"10ms\""} {
		server := harness.New(t, harness.Options{Server: true, Expect: 3, Config: "server {\nserver_join {\n" + fmt.Sprintf(join, nobody) + "\n}\n}"})
		server.Launch()
		must.One(t, server.Wait())
		must.StrContains(t, server.Log(), "connection refused")
	}
}
