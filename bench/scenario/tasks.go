package scenario

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/bench/agent"
	"github.com/drover-sched/drover/bench/fleet"
	"github.com/drover-sched/drover/bench/report"
)

// clientConfig claims room for the tasks, which sleep and so use none of it.
const clientConfig = `
plugin "raw_exec" {
  config {
    enabled = true
  }
}
client {
  enabled           = true
  servers           = [%q]
  cpu_total_compute = %d
  memory_total_mb   = %d
  disk_total_mb     = %[4]d
  disk_free_mb      = %[4]d
}
`

// growTasks runs one service on one real client, and measures that client until the server has all tasks as running.
func growTasks(scale float64) plan {
	count := scaled(1000, scale)
	return plan{size: report.Count(count) + " tasks on one client", run: func(ctx context.Context, t *trial) (err error) {
		if err := t.startServer(ctx, ""); err != nil {
			return err
		}
		room := count + 10
		config := fmt.Sprintf(clientConfig, t.server.RPCAddr, room*fleet.TaskCPU, room*fleet.TaskMemory, room*fleet.TaskDisk)
		if t.client, err = agent.Start(t.binary, config, t.path("client.log")); err != nil {
			return err
		}
		if err := t.prepare(ctx, work{doing: "clients ready", want: 1, done: func() int { return t.readyNodes(ctx) }}); err != nil {
			return err
		}
		err = t.measure(ctx, work{
			doing: "tasks running", want: count, done: func() int { return t.summary(ctx, "tasks").Running },
			act: func(ctx context.Context) error { return t.register(ctx, service("tasks", count, false)) },
		})
		// Even after an interrupt: only the client can remove the cgroups that it made.
		return errors.Join(err, t.stopJob(context.WithoutCancel(ctx), "tasks"))
	}}
}

func (t *trial) readyNodes(ctx context.Context) (count int) {
	var nodes []*api.NodeListStub
	_ = t.user.try(ctx, http.MethodGet, "/v1/nodes", nil, &nodes) // it is asked again
	for _, node := range nodes {
		if driver := node.Drivers["raw_exec"]; node.Status == api.NodeStatusReady && driver != nil && driver.Healthy {
			count++
		}
	}
	return count
}

// summary returns the counts of a job's group, or zeros if there are none to be had.
func (t *trial) summary(ctx context.Context, id string) api.TaskGroupSummary {
	var job api.JobSummary
	_ = t.user.try(ctx, http.MethodGet, "/v1/job/"+id+"/summary", nil, &job) // it is asked again
	return job.Summary[groupName]
}

func (t *trial) stopJob(ctx context.Context, id string) error {
	before := t.summary(ctx, id)
	live := before.Running + before.Starting
	return t.prepare(ctx, work{
		doing: "tasks stopped", want: live,
		done: func() int {
			now := t.summary(ctx, id)
			return live - now.Running - now.Starting
		},
		act: func(ctx context.Context) error { return t.user.do(ctx, http.MethodDelete, "/v1/job/"+id, nil, nil) },
	})
}
