package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

const (
	// comeback is the promise under test: the time from a reachable leader to a new task's start.
	comeback = 15 * time.Second

	briskHeartbeats = "server {\n min_heartbeat_ttl = \"1s\"\n}\n"
	shortGrace      = briskHeartbeats + "server {\n heartbeat_grace = \"4s\"\n}\n"

	lostLine     = "out of touch with the servers"
	resyncedLine = "in touch with the servers again"
)

// rig is one client, and a server to send jobs to. It knows tasks by their processes, whatever the servers say.
type rig struct {
	t              *testing.T
	server, client *harness.Agent
}

func newRig(t *testing.T, server harness.Options) *rig {
	server.Server = true
	r := &rig{t: t, server: harness.Start(t, server)}
	r.addClient(r.server.RPCAddr)
	return r
}

// newBalancedRig has a client that is told only the address of a balancer, which the server may advertise.
func newBalancedRig(t *testing.T, advertised bool) (*rig, *harness.Proxy) {
	r := &rig{t: t, server: harness.New(t, harness.Options{Server: true, Config: briskHeartbeats})}
	balancer := harness.NewProxy(t, r.server.RPCAddr)
	if advertised {
		r.server.Config += advertiseRPC(balancer.Addr)
	}
	r.server.Start()
	r.addClient(balancer.Addr)
	return r, balancer
}

// newRigOfThree has a client that is told only the address of the leader, or of one follower, which it returns.
// The rig's server is another. The proxy is that through which the chosen one is reached by its peers.
func newRigOfThree(t *testing.T, leader bool) (*rig, *harness.Agent, *harness.Proxy) {
	var servers []*harness.Agent
	var links []*harness.Proxy
	for i := range 3 {
		server := harness.New(t, harness.Options{Server: true, Expect: 3})
		servers, links = append(servers, server), append(links, harness.NewProxy(t, server.RPCAddr))
		server.Config = briskHeartbeats + advertiseRPC(links[i].Addr)
		if i > 0 {
			server.Join = []string{servers[0].SerfAddr}
		}
		server.Launch()
	}
	var chosen int
	harness.Eventually(t, "three servers vote", func() error {
		raft, err := servers[0].API.Operator().RaftGetConfiguration(nil)
		if err != nil {
			return err
		}
		voters := slices.DeleteFunc(raft.Servers, func(s *api.RaftServer) bool { return !s.Voter })
		leads := slices.IndexFunc(voters, func(s *api.RaftServer) bool { return s.Leader })
		if len(voters) != 3 || leads < 0 {
			return fmt.Errorf("%d do", len(voters))
		}
		chosen = slices.IndexFunc(links, func(link *harness.Proxy) bool { return (link.Addr == voters[leads].Address) == leader })
		return nil
	})
	r := &rig{t: t, server: servers[(chosen+1)%3]}
	r.addClient(servers[chosen].RPCAddr)
	harness.Eventually(t, "the client has heard of all servers", func() error {
		known, err := r.client.API.Agent().Servers()
		if err == nil && slices.ContainsFunc(links, func(link *harness.Proxy) bool { return !slices.Contains(known, link.Addr) }) {
			return fmt.Errorf("it knows %v", known)
		}
		return err
	})
	return r, servers[chosen], links[chosen]
}

func advertiseRPC(addr string) string { return fmt.Sprintf("advertise {\n rpc = %q\n}\n", addr) }

func (r *rig) addClient(server string) {
	r.client = harness.Start(r.t, harness.Options{Client: true, Join: []string{server}})
}

// job returns a service that notes each of its starts. It has no deployment, whose writes would wake the client by accident.
func (r *rig) job(id string) *api.Job {
	job := harness.Service(id, fmt.Sprintf("echo $$ >>%q; exec sleep 600", r.startsFile(id)))
	job.TaskGroups[0].Update, job.TaskGroups[0].ReschedulePolicy = &api.UpdateStrategy{MaxParallel: new(0)}, nil
	return job
}

func (r *rig) startsFile(id string) string { return filepath.Join(r.client.Dir, id+".starts") }

// starts returns the pid of each start of a job's tasks.
func (r *rig) starts(id string) (pids []int) {
	text, _ := os.ReadFile(r.startsFile(id)) // there is none before the first start
	for word := range strings.FieldsSeq(string(text)) {
		pid, err := strconv.Atoi(word)
		must.NoError(r.t, err)
		pids = append(pids, pid)
	}
	return pids
}

// waitFor waits until a job's tasks have started that often, and that many live, as the server also says.
func (r *rig) waitFor(id string, starts, alive int) {
	r.t.Helper()
	r.waitForProcesses(id, starts, alive)
	r.server.WaitForAllocs(id, api.AllocClientStatusRunning, alive)
}

func (r *rig) waitForProcesses(id string, starts, alive int) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprintf("%d of %d starts of %s live", alive, starts, id), func() error {
		if gotStarts, gotAlive := r.count(id); gotStarts != starts || gotAlive != alive {
			return fmt.Errorf("%d of %d do", gotAlive, gotStarts)
		}
		return nil
	})
}

func (r *rig) count(id string) (starts, alive int) {
	for _, pid := range r.starts(id) {
		if starts++; harness.Alive(pid) {
			alive++
		}
	}
	return starts, alive
}

// expect asserts at once what waitForProcesses waits for. One start that lives is a task that nothing has touched.
func (r *rig) expect(id string, starts, alive int) {
	r.t.Helper()
	gotStarts, gotAlive := r.count(id)
	must.Eq(r.t, [2]int{starts, alive}, [2]int{gotStarts, gotAlive}, must.Sprintf("starts and live processes of %s", id))
}

// run starts one task of each job.
func (r *rig) run(jobs ...*api.Job) {
	r.t.Helper()
	for _, job := range jobs {
		r.server.Register(job)
		r.waitFor(*job.ID, 1, 1)
	}
}

// inTime holds what follows the return of a leader, which is now, to the promise.
func (r *rig) inTime(recovery func()) {
	r.t.Helper()
	began := time.Now()
	recovery()
	took := time.Since(began)
	r.t.Logf("back at work after %v", took.Round(time.Millisecond))
	must.Less(r.t, comeback, took)
}

func (r *rig) takesNewWork() {
	r.t.Helper()
	r.inTime(func() { r.run(r.job("new")) })
}

// waitForNewLeader waits until the rig's server names a leader at another address than old.
func (r *rig) waitForNewLeader(old string) {
	harness.Eventually(r.t, "another server leads", func() error {
		leader, err := r.server.API.Status().Leader()
		if err == nil && (leader == "" || leader == old) {
			return fmt.Errorf("the leader is %q", leader)
		}
		return err
	})
}

// advanceIndex makes more writes than a server does by starting.
func (r *rig) advanceIndex(jobID string) {
	for range 30 {
		_, _, err := r.server.API.Jobs().ForceEvaluate(jobID, nil)
		must.NoError(r.t, err)
	}
}

// stop ends a job, and waits until the server knows.
func (r *rig) stop(id string) {
	_, _, err := r.server.API.Jobs().Deregister(id, false, nil)
	must.NoError(r.t, err)
	r.waitFor(id, 1, 0)
}

// restartWith kills the server, and starts it on the contents of dir, or on nothing if that is "".
func (r *rig) restartWith(dir string) {
	r.server.Kill()
	must.NoError(r.t, os.RemoveAll(r.server.DataDir()))
	if dir != "" {
		must.NoError(r.t, os.Rename(dir, r.server.DataDir()))
	}
	r.server.Start()
}

func (r *rig) copyDataDir() string {
	dir := filepath.Join(r.server.Dir, "copy")
	r.server.Kill()
	must.NoError(r.t, os.CopyFS(dir, os.DirFS(r.server.DataDir())))
	r.server.Start()
	return dir
}

// waitForNode waits until the server shows the one node with a status, and returns it.
func (r *rig) waitForNode(status string) (node *api.Node) {
	r.t.Helper()
	harness.Eventually(r.t, "the node is "+status, func() error {
		nodes, _, err := r.server.API.Nodes().List(nil)
		if err != nil || len(nodes) != 1 {
			return fmt.Errorf("%d nodes: %w", len(nodes), err)
		}
		if node, _, err = r.server.API.Nodes().Info(nodes[0].ID, nil); err == nil && node.Status != status {
			return fmt.Errorf("it is %s", node.Status)
		}
		return err
	})
	return node
}

func (r *rig) nodeEvents() (messages string) {
	for _, event := range r.waitForNode(api.NodeStatusReady).Events {
		messages += event.Message + "\n"
	}
	return messages
}

func (r *rig) waitForClientHealth(want int) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprint("the client's health is ", want), func() error {
		if status, body := r.client.HTTP(http.MethodGet, "/v1/agent/health", ""); status != want {
			return fmt.Errorf("it is %d: %s", status, body)
		}
		return nil
	})
}
