package e2e

import (
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestAPoolsSchedulerSettingsOverrideTheClusters(t *testing.T) {
	t.Parallel()
	harness.DroverOnly(t)
	c := harness.StartCluster(t, 1, 0, "")
	server := c.Servers[0]
	for range 2 {
		c.AddClient(harness.Options{Config: "client {\n node_pool = \"pair\"\n memory_total_mb = 1000\n}"})
	}
	place := func(id string) (nodeID string, memoryMax int64) {
		job := harness.Service(id, sleeper)
		job.NodePool = new("pair")
		task := job.TaskGroups[0].Tasks[0]
		task.Resources = &api.Resources{CPU: new(10), MemoryMB: new(200), MemoryMaxMB: new(400)}
		alloc := server.RunJob(job)
		return alloc.NodeID, alloc.AllocatedResources.Tasks[task.Name].Memory.MemoryMaxMB
	}
	packed, _ := place("first")
	nodeID, memoryMax := place("second")
	must.Eq(t, packed, nodeID)
	must.Zero(t, memoryMax)

	const pool = "node_pool \"pair\" {\n scheduler_config {\n scheduler_algorithm = \"spread\"\n memory_oversubscription_enabled = true\n }\n}"
	server.Run("node", "pool", "apply", server.WriteFile("pair.hcl", pool))
	nodeID, memoryMax = place("third")
	must.NotEq(t, packed, nodeID)
	must.Eq(t, 400, memoryMax)
}
