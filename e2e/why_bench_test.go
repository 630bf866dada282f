package e2e

import (
	"fmt"
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	simulated "github.com/drover-sched/drover/bench/fleet"
	"github.com/drover-sched/drover/bench/trouble"
	"github.com/drover-sched/drover/e2e/harness"
)

// BenchmarkWhy times `job why`, from the start of the process to its end, against a server with 5,000 simulated nodes.
func BenchmarkWhy(b *testing.B) {
	harness.DroverOnly(b)
	const nodes, slots, joining = 5000, 10, 64
	server := harness.Start(b, harness.Options{Server: true, Config: `
log_level = "warn"
limits { rpc_max_conns_per_client = 0 }`})
	cluster := simulated.New(simulated.Config{Server: server.RPCAddr, Slots: slots, Trouble: new(trouble.Log)}, nodes)
	defer cluster.Stop()
	must.NoError(b, cluster.Start(b.Context(), joining))
	allReady := func() error {
		ready, _, err := server.API.Nodes().List(&api.QueryOptions{Filter: `Status == "ready"`})
		if err == nil && len(ready) < nodes {
			return fmt.Errorf("%d are", len(ready))
		}
		return err
	}
	harness.Eventually(b, "all nodes are ready", allReady)

	for _, c := range []struct {
		name                  string
		groups, count, memory int
		version, says         string
	}{
		{"healthy", 1, nodes, simulated.TaskMemory, ">= 1.0", "5000 of 5000 allocations running"},
		{"constraint", 1, 1, simulated.TaskMemory, ">= 99.0", "rules out all 5000 available nodes"},
		{"memory", 1, 1, 2 * slots * simulated.TaskMemory, ">= 1.0", "too little memory on all 5000 available nodes"},
		{"100-groups", 100, 1, 2 * slots * simulated.TaskMemory, ">= 1.0", "It is not examined further"},
	} {
		job := &api.Job{ID: &c.name, Constraints: []*api.Constraint{api.NewConstraint("${attr.kernel.version}", "version", c.version)}}
		for i := range c.groups {
			group := api.NewTaskGroup(fmt.Sprint("group", i), c.count).AddTask(&api.Task{
				Name: simulated.TaskName, Driver: "raw_exec", Config: map[string]any{"command": "/bin/true"},
				Resources: &api.Resources{CPU: new(simulated.TaskCPU), MemoryMB: &c.memory},
			})
			group.Update = &api.UpdateStrategy{MaxParallel: new(0)}
			job.AddTaskGroup(group)
		}
		server.Register(job)
		harness.Eventually(b, "the scheduler has seen "+c.name, func() error {
			pending, _, err := server.API.Evaluations().List(&api.QueryOptions{Filter: `Status == "pending"`})
			if err == nil && len(pending) > 0 {
				return fmt.Errorf("%d evaluations are pending", len(pending))
			}
			return err
		})
		why := func() string { return server.Run("job", "why", c.name) }
		harness.WaitForText(b, c.says, why)
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				must.StrContains(b, why(), c.says)
			}
			b.ReportMetric(b.Elapsed().Seconds()*1000/float64(b.N), "ms/answer")
		})
	}
	must.NoError(b, allReady())
}
