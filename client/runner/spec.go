package runner

import (
	"slices"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/client/taskenv"
	"github.com/drover-sched/drover/internal/model"
)

func (r *Runner) rootOf(task *model.Task) driver.Root {
	if d, ok := r.host.Drivers[task.Driver]; ok {
		return d.Traits().Root
	}
	return driver.HostRoot
}

// resolve turns a task that has been through its set-up into what a driver starts.
func resolve(start *setup.Start, task *model.Task, env taskenv.Env) (driver.Spec, error) {
	config, err := env.Config(task.Config)
	if err != nil {
		return driver.Spec{}, &driver.ConfigError{Err: err}
	}
	alloc := start.Alloc
	spec := driver.Spec{
		Config: config, Env: env.Vars, Inherited: env.Inherited, User: env.Expand(task.User),
		Resources: resourcesOf(alloc, task), Network: start.Network, Mounts: start.Mounts,
		Owner: start.Owner(),
	}
	spec.Network.Ports = portsOf(alloc, task)
	if logs := task.LogConfig; logs != nil {
		spec.Logs = driver.Logs{Disabled: logs.Disabled, MaxFiles: logs.MaxFiles, MaxFileBytes: int64(logs.MaxFileSizeMB) << 20}
	}
	return spec, nil
}

func resourcesOf(alloc *model.Allocation, task *model.Task) driver.Resources {
	if alloc.AllocatedResources == nil || alloc.AllocatedResources.Tasks[task.Name] == nil {
		return driver.Resources{}
	}
	own := alloc.AllocatedResources.Tasks[task.Name]
	return driver.Resources{
		CPUMHz: own.Cpu.CpuShares, Cores: own.Cpu.ReservedCores,
		MemoryMB: own.Memory.MemoryMB, MemoryMaxMB: own.Memory.MemoryMaxMB,
	}
}

func portsOf(alloc *model.Allocation, task *model.Task) (ports []driver.Port) {
	given := alloc.AllocatedResources
	if given == nil {
		return nil
	}
	for _, port := range given.Shared.Ports {
		ports = append(ports, driver.Port{Label: port.Label, HostIP: port.HostIP, Value: port.Value, To: max(port.To, 0)})
	}
	if own := given.Tasks[task.Name]; own != nil {
		for _, network := range own.Networks {
			for _, port := range slices.Concat(network.ReservedPorts, network.DynamicPorts) {
				ports = append(ports, driver.Port{Label: port.Label, HostIP: network.IP, Value: port.Value, To: max(port.To, 0), OfTask: true})
			}
		}
	}
	return ports
}
