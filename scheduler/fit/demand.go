package fit

import (
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// Demand is what one allocation takes from its node.
type Demand struct {
	Size
	Cores []uint16
	Ports []Claim
}

// Claim is an allocation's hold on a port.
type Claim struct {
	Port
	Label  string
	Shared bool // the job accepts that others hold the port too
}

// DemandOf adds up an allocation's resources, which may be nil. Tasks that never
// run at the same time share CPU and memory, but never cores or ports.
func DemandOf(r *model.AllocatedResources) Demand {
	var d Demand
	if r == nil {
		return d
	}
	var prestart, main, poststop Size
	for name, task := range r.Tasks {
		own := Size{CPU: task.Cpu.CpuShares, MemoryMB: task.Memory.MemoryMB}
		if len(task.Cpu.ReservedCores) > 0 {
			d.Cores = append(d.Cores, task.Cpu.ReservedCores...)
			d.CPU, own.CPU = d.CPU+own.CPU, 0
		}
		d.claim(task.Networks)

		switch lifecycle := r.TaskLifecycles[name]; lifecycle.Phase() {
		case model.HookPrestart:
			prestart = prestart.Plus(own)
			if lifecycle.IsSidecar() {
				main = main.Plus(own)
			}
		case model.HookPoststop:
			poststop = poststop.Plus(own)
		default:
			main = main.Plus(own)
		}
	}
	d.CPU += max(prestart.CPU, main.CPU, poststop.CPU)
	d.MemoryMB = max(prestart.MemoryMB, main.MemoryMB, poststop.MemoryMB)
	d.DiskMB = r.Shared.DiskMB

	// Shared.Networks repeats Shared.Ports, without the address of each.
	for _, p := range r.Shared.Ports {
		d.Ports = append(d.Ports, Claim{Port{p.HostIP, p.Value}, p.Label, p.IgnoreCollision})
	}
	if len(r.Shared.Ports) == 0 {
		d.claim(r.Shared.Networks)
	}
	// Map order must not decide which collision is reported.
	slices.SortFunc(d.Ports, func(a, b Claim) int { return comparePorts(a.Port, b.Port) })
	return d
}

func (d *Demand) claim(networks []*model.NetworkResource) {
	for _, network := range networks {
		for _, p := range slices.Concat(network.ReservedPorts, network.DynamicPorts) {
			d.Ports = append(d.Ports, Claim{Port{network.IP, p.Value}, p.Label, p.IgnoreCollision})
		}
	}
}
