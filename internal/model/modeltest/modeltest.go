// Package modeltest builds valid objects for tests. Every call returns a fresh
// value with a new ID, which the caller may change before storing it.
package modeltest

import (
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/uuid"
)

// The names of the one group and the one task of the jobs built here.
const (
	GroupName = "web"
	TaskName  = "server"
)

// The size of a Node.
const (
	NodeCores    = 4
	NodeCoreMHz  = 1000
	NodeMemoryMB = 8192
	NodeDiskMB   = 100 * 1024
)

// Epoch is the time at which everything built here was made.
var Epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

// APIJob returns a job as a user submits it: one group with one raw_exec task, and no defaults filled in.
func APIJob(jobType model.JobType) *api.Job {
	return &api.Job{
		ID:   new(string(jobType) + "-" + uuid.Short(uuid.New())),
		Type: new(string(jobType)),
		TaskGroups: []*api.TaskGroup{{
			Name: new(GroupName),
			Tasks: []*api.Task{{
				Name:   TaskName,
				Driver: "raw_exec",
				Config: map[string]any{"command": "/bin/sleep", "args": []any{"3600"}},
			}},
		}},
	}
}

// Resolve returns a job as a server would store it. It panics if a server would refuse it as invalid.
func Resolve(submitted *api.Job) *model.Job {
	job, err := model.JobFromAPI(submitted)
	if err == nil {
		err = job.Normalize()
	}
	if err == nil {
		err = job.Validate()
	}
	if err != nil {
		panic(err)
	}
	return job
}

// Job returns APIJob with the defaults of its type: a count of 1, 100 MHz, and 300 MB each of memory and disk.
func Job(jobType model.JobType) *model.Job { return Resolve(APIJob(jobType)) }

// ServiceJob returns a Job of the type service.
func ServiceJob() *model.Job { return Job(model.JobTypeService) }

// BatchJob returns a Job of the type batch.
func BatchJob() *model.Job { return Job(model.JobTypeBatch) }

// SystemJob returns a Job of the type system.
func SystemJob() *model.Job { return Job(model.JobTypeSystem) }

// SysBatchJob returns a Job of the type sysbatch.
func SysBatchJob() *model.Job { return Job(model.JobTypeSysBatch) }

// PeriodicJob returns a batch job that launches a child on a schedule in UTC.
func PeriodicJob(crons ...string) *model.Job {
	job := APIJob(model.JobTypeBatch)
	job.Periodic = &api.PeriodicConfig{Specs: crons}
	return Resolve(job)
}

// ParameterizedJob returns a batch job that can be dispatched, with or without a payload.
func ParameterizedJob() *model.Job {
	job := APIJob(model.JobTypeBatch)
	job.ParameterizedJob = &api.ParameterizedJobConfig{}
	return Resolve(job)
}

// Node returns a ready Linux node in dc1 and the default pool, with raw_exec, a
// default host network, and nothing reserved.
func Node() *model.Node {
	id := uuid.New()
	return &model.Node{
		ID: id, SecretID: model.Credential(uuid.New()), Name: "node-" + uuid.Short(id),
		Datacenter: "dc1", NodePool: model.NodePoolDefault, HTTPAddr: "127.0.0.1:4646",
		Attributes: map[string]string{
			"kernel.name":     "linux",
			"cpu.arch":        "amd64",
			"nomad.version":   "1.11.3",
			"driver.raw_exec": "1",
			"os.signals":      "SIGHUP,SIGINT,SIGKILL,SIGQUIT,SIGTERM,SIGUSR1,SIGUSR2",
		},
		Meta:                  map[string]string{},
		Drivers:               map[string]*model.DriverInfo{"raw_exec": {Detected: true, Healthy: true}},
		NodeResources:         nodeResources(),
		ReservedResources:     &model.NodeReservedResources{},
		Status:                model.NodeReady,
		SchedulingEligibility: model.Eligible,
	}
}

func nodeResources() *model.NodeResources {
	cpu := model.NodeCpuResources{CpuShares: NodeCores * NodeCoreMHz, TotalCpuCores: NodeCores}
	topology := &model.Topology{Nodes: model.NUMANodes{0}}
	for id := range uint16(NodeCores) {
		cpu.ReservableCpuCores = append(cpu.ReservableCpuCores, id)
		topology.Cores = append(topology.Cores, model.Core{ID: id, Grade: true, BaseSpeed: NodeCoreMHz})
	}
	return &model.NodeResources{
		Cpu:        cpu,
		Processors: model.NodeProcessorResources{Topology: topology},
		Memory:     model.NodeMemoryResources{MemoryMB: NodeMemoryMB},
		Disk:       model.NodeDiskResources{DiskMB: NodeDiskMB},
		Networks: []*model.NetworkResource{
			{Mode: model.NetworkModeHost, Device: "lo", CIDR: "127.0.0.1/32", IP: "127.0.0.1", MBits: 1000},
		},
		NodeNetworks: []*model.NodeNetworkResource{{
			Mode: model.NetworkModeHost, Device: "lo", Speed: 1000,
			Addresses: []model.NodeNetworkAddress{{Family: "ipv4", Alias: model.DefaultHostNetwork, Address: "127.0.0.1"}},
		}},
		MinDynamicPort: model.DefaultMinDynamicPort,
		MaxDynamicPort: model.DefaultMaxDynamicPort,
	}
}

// Alloc returns a pending allocation of the job's first group on node. It holds
// the CPU, memory and disk that the group asks for, but no ports or cores.
func Alloc(job *model.Job, node *model.Node, index int) *model.Allocation {
	group := job.TaskGroups[0]
	resources := &model.AllocatedResources{
		Tasks:          map[string]*model.AllocatedTaskResources{},
		TaskLifecycles: map[string]*model.TaskLifecycle{},
		Shared:         model.AllocatedSharedResources{DiskMB: int64(group.EphemeralDisk.SizeMB)},
	}
	for _, task := range group.Tasks {
		asked := task.Resources
		resources.Tasks[task.Name] = &model.AllocatedTaskResources{
			Cpu:    model.AllocatedCpuResources{CpuShares: int64(asked.CPU)},
			Memory: model.AllocatedMemoryResources{MemoryMB: int64(asked.MemoryMB), MemoryMaxMB: int64(asked.MemoryMaxMB)},
		}
		resources.TaskLifecycles[task.Name] = task.Lifecycle
	}
	return &model.Allocation{
		ID: uuid.New(), EvalID: uuid.New(), Name: model.AllocName(job.ID, group.Name, index),
		Namespace: job.Namespace, JobID: job.ID, Job: job, TaskGroup: group.Name,
		NodeID: node.ID, NodeName: node.Name, AllocatedResources: resources,
		DesiredStatus: model.DesiredRun, ClientStatus: model.ClientPending,
		CreateTime: Epoch.UnixNano(), ModifyTime: Epoch.UnixNano(),
	}
}

// Eval returns the pending evaluation that registering job makes.
func Eval(job *model.Job) *model.Evaluation {
	return model.NewEvaluation(uuid.New(), job, model.TriggerJobRegister, Epoch)
}
