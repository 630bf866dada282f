package scenario

import (
	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/bench/fleet"
)

const groupName = "group"

// service returns a job of count allocations, each with one task. If signed, the task is given its identity.
func service(id string, count int, signed bool) *api.Job {
	task := &api.Task{
		Name: fleet.TaskName, Driver: "raw_exec",
		Config:    map[string]any{"command": "/bin/sleep", "args": []string{"3600"}},
		Resources: &api.Resources{CPU: new(fleet.TaskCPU), MemoryMB: new(fleet.TaskMemory)},
	}
	if signed {
		task.Identity = &api.WorkloadIdentity{Env: true}
	}
	group := &api.TaskGroup{
		Name: new(groupName), Count: &count, Tasks: []*api.Task{task}, EphemeralDisk: &api.EphemeralDisk{SizeMB: new(fleet.TaskDisk)},
	}
	return &api.Job{ID: &id, Type: new(api.JobTypeService), TaskGroups: []*api.TaskGroup{group}}
}

// parameterized returns a batch job whose children have one task each.
func parameterized(id string) *api.Job {
	job := service(id, 1, false)
	job.Type, job.ParameterizedJob = new(api.JobTypeBatch), &api.ParameterizedJobConfig{Payload: "required"}
	return job
}
