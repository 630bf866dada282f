package place

import (
	"cmp"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// shape is what a group's allocations need, before cores and ports are chosen.
type shape struct {
	group *model.TaskGroup
	base  *model.AllocatedResources // shared by all the allocations, as far as they are alike
	size  fit.Size                  // without the CPU time of reserved cores
	cores int
	ports []portAsk
}

// portAsk is a port that a group or a task asks for.
type portAsk struct {
	model.Port
	static bool
	pinned bool // of a task's network, which has one address for all its ports
}

func shapeOf(group *model.TaskGroup, oversubscribe bool) shape {
	s := shape{group: group, ports: portsOf(group), base: &model.AllocatedResources{
		Tasks:          map[string]*model.AllocatedTaskResources{},
		TaskLifecycles: map[string]*model.TaskLifecycle{},
	}}
	if group.EphemeralDisk != nil {
		s.base.Shared.DiskMB = int64(group.EphemeralDisk.SizeMB)
	}
	for _, task := range group.Tasks {
		asked, given := task.Resources, &model.AllocatedTaskResources{}
		given.Memory.MemoryMB = int64(asked.MemoryMB + asked.SecretsMB)
		if oversubscribe {
			given.Memory.MemoryMaxMB = int64(asked.MemoryMaxMB)
		}
		if asked.Cores == 0 {
			given.Cpu.CpuShares = int64(asked.CPU)
		}
		s.cores += asked.Cores
		s.base.Tasks[task.Name], s.base.TaskLifecycles[task.Name] = given, task.Lifecycle
	}
	s.size = fit.DemandOf(s.base).Size
	return s
}

// portsOf lists a group's ports, in the order in which shape.resources hands them out.
func portsOf(group *model.TaskGroup) []portAsk {
	var ports []portAsk
	collect := func(networks []*model.NetworkResource, pinned bool) {
		for _, network := range networks {
			for i, port := range slices.Concat(network.ReservedPorts, network.DynamicPorts) {
				ports = append(ports, portAsk{port, i < len(network.ReservedPorts), pinned})
			}
		}
	}
	collect(group.Networks, false)
	for _, task := range group.Tasks {
		collect(task.Resources.Networks, true)
	}
	return ports
}

func (p portAsk) hostNetwork() string { return cmp.Or(p.HostNetwork, model.DefaultHostNetwork) }

// addresses yields the addresses of a node on which the port may be.
func (p portAsk) addresses(n *model.Node) iter.Seq[string] {
	return func(yield func(string) bool) {
		alias, _ := resolve(p.hostNetwork(), n)
		if p.pinned {
			alias = model.DefaultHostNetwork
		}
		for _, network := range n.NodeResources.NodeNetworks {
			for _, address := range network.Addresses {
				if address.Alias == alias && (!yield(address.Address) || p.pinned) {
					return
				}
			}
		}
	}
}

// demandOn chooses cores and ports on a host, and checks that the whole fits
// beside usage. An error is a fit.Exhausted.
func (s *shape) demandOn(h *host, usage fit.Usage, random *rand.Rand) (fit.Demand, error) {
	d := fit.Demand{Size: s.size}
	if s.cores > 0 {
		free := h.capacity.FreeCores(usage)
		if len(free) < s.cores {
			return d, fit.Cores
		}
		for _, core := range free[:s.cores] {
			d.Cores, d.CPU = append(d.Cores, core.ID), d.CPU+core.MHz
		}
	}
	if len(s.ports) > 0 {
		d.Ports = make([]fit.Claim, len(s.ports))
	}
	// Static ports go first, so that no dynamic one takes their number.
	for _, static := range []bool{true, false} {
		for i, port := range s.ports {
			if port.static != static {
				continue
			}
			claim, err := port.claim(h, usage, d.Ports, random)
			if err != nil {
				return d, err
			}
			d.Ports[i] = claim
		}
	}
	return d, h.capacity.Check(usage, d)
}

// claim finds the port on the first address that has it free.
func (p portAsk) claim(h *host, usage fit.Usage, own []fit.Claim, random *rand.Rand) (fit.Claim, error) {
	low, high := p.Value, p.Value
	if !p.static {
		low = cmp.Or(h.NodeResources.MinDynamicPort, model.DefaultMinDynamicPort)
		high = cmp.Or(h.NodeResources.MaxDynamicPort, model.DefaultMaxDynamicPort)
	}
	span := high - low + 1
	start := random.IntN(max(1, span))
	for ip := range p.addresses(h.Node) {
		for i := range span {
			port := fit.Port{IP: ip, Number: low + (start+i)%span}
			shared := p.static && p.IgnoreCollision
			if shared || h.capacity.PortFree(usage, port) && !slices.ContainsFunc(own, func(c fit.Claim) bool { return c.Port == port }) {
				return fit.Claim{Port: port, Label: p.Label, Shared: shared}, nil
			}
		}
	}
	if p.static {
		return fit.Claim{}, fit.Collision(p.Label, p.Value)
	}
	return fit.Claim{}, fit.DynamicPorts
}

// resources writes out a demand that demandOn returned for that host and usage.
func (s *shape) resources(h *host, usage fit.Usage, d fit.Demand) *model.AllocatedResources {
	if s.cores == 0 && len(s.ports) == 0 && len(s.group.Networks) == 0 {
		return s.base
	}
	r, claims := new(*s.base), d.Ports
	r.Shared.Networks, claims = assignNetworks(s.group.Networks, claims)
	for _, network := range r.Shared.Networks {
		for _, port := range slices.Concat(network.ReservedPorts, network.DynamicPorts) {
			r.Shared.Ports = append(r.Shared.Ports, model.AllocatedPortMapping{
				Label: port.Label, Value: port.Value, To: port.To,
				HostIP: d.Ports[len(r.Shared.Ports)].IP, IgnoreCollision: port.IgnoreCollision,
			})
		}
	}
	if s.cores == 0 && len(claims) == 0 {
		return r
	}

	r.Tasks = maps.Clone(r.Tasks)
	free := h.capacity.FreeCores(usage)
	for _, task := range s.group.Tasks {
		given := new(*r.Tasks[task.Name])
		for _, core := range free[:task.Resources.Cores] {
			given.Cpu.ReservedCores = append(given.Cpu.ReservedCores, core.ID)
			given.Cpu.CpuShares += core.MHz
		}
		free = free[task.Resources.Cores:]
		given.Networks, claims = assignNetworks(task.Resources.Networks, claims)
		r.Tasks[task.Name] = given
	}
	return r
}

// assignNetworks fills the first claims into copies of the networks, and returns the rest.
func assignNetworks(asked []*model.NetworkResource, claims []fit.Claim) (given []*model.NetworkResource, rest []fit.Claim) {
	for _, ask := range asked {
		network := new(*ask)
		network.ReservedPorts, network.DynamicPorts = slices.Clone(ask.ReservedPorts), slices.Clone(ask.DynamicPorts)
		if len(ask.ReservedPorts)+len(ask.DynamicPorts) > 0 {
			network.IP = claims[0].IP
		}
		for _, ports := range [][]model.Port{network.ReservedPorts, network.DynamicPorts} {
			for i := range ports {
				ports[i].Value, claims = claims[0].Number, claims[1:]
				if ports[i].To == -1 { // the same inside as outside
					ports[i].To = ports[i].Value
				}
			}
		}
		given = append(given, network)
	}
	return given, claims
}
