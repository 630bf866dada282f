package scenario

import (
	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/bench/fleet"
)

// workload is the program that every task runs.
const workload = "sleep"

// service returns a job of count allocations, each with one task. If signed, the task is given its identity.
func service(id string, count int, signed bool) *api.Job {
	task := &api.Task{
		Name: fleet.TaskName, Driver: "raw_exec",
		Config:    map[string]any{"command": "/bin/" + workload, "args": []string{"3600"}},
		Resources: &api.Resources{CPU: new(fleet.TaskCPU), MemoryMB: new(fleet.TaskMemory)},
	}
	if signed {
		task.Identity = &api.WorkloadIdentity{Env: true}
	}
	group := &api.TaskGroup{
		Name: new("group"), Count: &count, Tasks: []*api.Task{task}, EphemeralDisk: &api.EphemeralDisk{SizeMB: new(fleet.TaskDisk)},
	}
	return &api.Job{ID: &id, Type: new(api.JobTypeService), TaskGroups: []*api.TaskGroup{group}}
}
