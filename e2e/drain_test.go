package e2e

import (
	"net/http"
	"syscall"
	"testing"
	"time"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

// nodeOf returns the whole of an agent's node, as the servers see it.
func nodeOf(t *testing.T, a *harness.Agent) *api.Node {
	t.Helper()
	stub, err := a.Node()
	must.NoError(t, err)
	node, _, err := a.API.Nodes().Info(stub.ID, nil)
	must.NoError(t, err)
	return node
}

// movable returns a service that is soon healthy on a new node.
func movable(id, script string) *api.Job {
	job := harness.Service(id, script)
	job.TaskGroups[0].Migrate = &api.MigrateStrategy{MinHealthyTime: new(10 * time.Millisecond)}
	return job
}

func systemJob(id string) *api.Job {
	job := harness.Service(id, "exec sleep 600")
	job.Type, job.TaskGroups[0].ReschedulePolicy = new(api.JobTypeSystem), nil
	return job
}

func TestDrainMovesServicesThenEndsSystemJobs(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 1, "")
	server, old := c.Servers[0], c.Clients[0]
	web := movable("web", "exec sleep 600")
	web.TaskGroups[0].Count = new(2)
	server.Register(web)
	server.WaitForAllocs("web", "running", 2)
	daemon := server.RunJob(systemJob("daemon"))
	fresh := nodeOf(t, c.AddClient(harness.Options{}))

	must.StrContains(t, old.Run("node", "drain", "-enable", "-self", "-m", "new disk"), "have stopped")
	for _, alloc := range server.WaitForAllocs("web", "running", 2) {
		must.Eq(t, fresh.ID, alloc.NodeID)
	}
	ended := server.WaitForAllocs("daemon", "complete", 1)[0]
	must.Eq(t, daemon.ID, ended.ID)
	for _, alloc := range server.WaitForAllocs("web", "complete", 2) {
		must.Less(t, ended.AllocModifyIndex, alloc.AllocModifyIndex)
	}
	node := nodeOf(t, old)
	must.Eq(t, api.NodeSchedulingIneligible, node.SchedulingEligibility)
	must.Eq(t, api.DrainStatusComplete, node.LastDrain.Status)
	must.Eq(t, "new disk", node.LastDrain.Meta["message"])

	server.Run("node", "eligibility", "-enable", node.ID[:8])
	server.WaitForAllocs("daemon", "running", 2)
}

func TestDrainOutlivesItsLeaderAndEndsBatchWorkForGood(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 2, "")
	server := c.Servers[0]
	alloc := server.RunJob(harness.Batch("crunch", "exec sleep 600"))
	server.Run("node", "drain", "-enable", "-no-deadline", "-detach", alloc.NodeID)
	must.StrContains(t, server.Command("node", "eligibility", "-enable", alloc.NodeID).Expect(1).Stderr(), "while it is draining")
	server.Run("node", "drain", "-enable", "-deadline", "1s", "-detach", alloc.NodeID)
	server.Kill()
	server.Start()

	server.WaitForAllocs("crunch", "complete", 1)
	harness.WaitForText(t, "dead", func() string { return server.Run("job", "inspect", "-t", "{{.Status}}", "crunch") })
	all, _, err := server.API.Jobs().Allocations("crunch", true, nil)
	must.NoError(t, err)
	must.Len(t, 1, all)
}

func TestDrainOnShutdown(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 0, "")
	server := c.Servers[0]
	leaver := c.AddClient(harness.Options{Config: "leave_on_terminate = true\nclient {\n drain_on_shutdown {\n deadline = \"1m\"\n ignore_system_jobs = true\n }\n}"})
	alloc := server.RunJob(movable("web", "exec sleep 600"))
	pid, daemon := server.PID(alloc), server.PID(server.RunJob(systemJob("daemon")))

	leaver.Signal(syscall.SIGTERM)
	must.Eq(t, 0, leaver.Wait())
	must.False(t, harness.Alive(pid))
	must.True(t, harness.Alive(daemon))
	c.AddClient(harness.Options{})
	must.NotEq(t, alloc.NodeID, server.WaitForAllocs("web", "running", 1)[0].NodeID)
}

// keeper returns a service that counts its starts on a disk that migrates, and writes once more as it stops.
func keeper() *api.Job {
	job := movable("keeper", `trap 'echo stop >>"$NOMAD_ALLOC_DIR/data/log"; exit' INT
echo start >>"$NOMAD_ALLOC_DIR/data/log"; mkdir -p local/deep; echo x >>local/deep/count
echo $(cat "$NOMAD_ALLOC_DIR/data/log" local/deep/count) .
while :; do sleep 0.1; done`)
	job.TaskGroups[0].EphemeralDisk.Migrate = new(true)
	return job
}

func TestDiskMigratesWithItsAllocation(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 2, "")
	server := c.Servers[0]
	first := server.RunJob(keeper())
	harness.WaitForText(t, "start x .", func() string { return server.Stdout(first) })

	server.Run("node", "drain", "-enable", first.NodeID)
	second := server.WaitForAllocs("keeper", "running", 1)[0]
	must.NotEq(t, first.NodeID, second.NodeID)
	harness.WaitForText(t, "start stop start x x .", func() string { return server.Stdout(second) })
}

func TestPurgedNodeIsReplacedWithoutItsData(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 1, 1, "")
	server := c.Servers[0]
	first := server.RunJob(keeper())
	c.Clients[0].Kill()
	c.AddClient(harness.Options{})

	status, _ := server.HTTP(http.MethodPut, "/v1/node/"+first.NodeID+"/purge", "")
	must.Eq(t, http.StatusOK, status)
	server.WaitForAllocs("keeper", "lost", 1)
	second := server.WaitForAllocs("keeper", "running", 1)[0]
	harness.WaitForText(t, "start x .", func() string { return server.Stdout(second) })
	must.StrContains(t, server.Run("alloc", "status", second.ID), "Disk Migration Failed")
}

func TestDynamicMetaPlacesWorkAndSurvivesARestart(t *testing.T) {
	t.Parallel()
	c := harness.StartCluster(t, 1, 1, "client {\n meta {\n rack = \"r1\"\n spare = \"yes\"\n }\n}")
	server, client := c.Servers[0], c.Clients[0]
	job := harness.Service("picky", `echo "rack $RACK"; exec sleep 600`)
	job.TaskGroups[0].Tasks[0].Env = map[string]string{"RACK": "${meta.rack}"}
	server.Register(job.Constrain(api.NewConstraint("${meta.rack}", "=", "r2")))

	server.Run("node", "meta", "apply", "-node-id", nodeOf(t, client).ID[:8], "-unset", "spare", "rack=r2")
	alloc := server.WaitForAllocs("picky", "running", 1)[0]
	harness.WaitForText(t, "rack r2", func() string { return server.Stdout(alloc) })
	must.StrContains(t, client.Command("node", "meta", "apply", "rack=r3", "a b=c").Expect(1).Stderr(), `"a b" is invalid`)

	client.Kill()
	client.Start()
	const show = `{{.Meta.rack}} {{.Static.rack}} [{{index .Meta "spare"}}]`
	must.Eq(t, "r2 r1 []\n", client.Run("node", "meta", "read", "-t", show))
	must.Eq(t, "r2", nodeOf(t, client).Meta["rack"])
}
