package fit

import (
	"fmt"
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// Exhausted is the dimension in which a node lacks room, as placement metrics name it.
type Exhausted string

const (
	CPU          Exhausted = "cpu"
	Cores        Exhausted = "cores"
	Memory       Exhausted = "memory"
	Disk         Exhausted = "disk"
	Allocations  Exhausted = "max allocation exceeded"
	DynamicPorts Exhausted = "network: dynamic port selection failed"
)

func (e Exhausted) Error() string { return string(e) }

// Collision is the dimension of a port that is not free.
func Collision(label string, port int) Exhausted {
	return Exhausted(fmt.Sprintf("network: reserved port collision %s=%d", label, port))
}

// Check returns nil if a fits on n beside u, and an Exhausted otherwise.
func Check(n *model.Node, u Usage, a *model.Allocation) error {
	capacity := CapacityOf(n)
	return capacity.Check(u, DemandOf(a.AllocatedResources))
}

// Capacity is what a node offers to allocations: all that it has, less what is reserved.
type Capacity struct {
	Size
	node *model.Node

	reservedPorts []uint16            // on every address
	reservedOn    map[string][]uint16 // by address
}

// CapacityOf reads a node's capacity. Keep it to check many allocations.
func CapacityOf(n *model.Node) Capacity {
	c := Capacity{node: n}
	has := n.NodeResources
	if has == nil {
		return c
	}
	c.Size = Size{has.TotalMHz(), has.Memory.MemoryMB, has.Disk.DiskMB}
	// A client checks its port ranges when it starts; ones that do not parse reserve nothing.
	if kept := n.ReservedResources; kept != nil {
		c.Size = c.Minus(Size{kept.Cpu.CpuShares, kept.Memory.MemoryMB, kept.Disk.DiskMB})
		c.reservedPorts, _ = model.ParseRanges(kept.Networks.ReservedHostPorts)
	}
	for _, network := range has.NodeNetworks {
		for _, address := range network.Addresses {
			ports, _ := model.ParseRanges(address.ReservedPorts)
			if len(ports) == 0 {
				continue
			}
			if c.reservedOn == nil {
				c.reservedOn = map[string][]uint16{}
			}
			ports = append(ports, c.reservedOn[address.Address]...)
			slices.Sort(ports)
			c.reservedOn[address.Address] = ports
		}
	}
	return c
}

// Check returns nil if d fits beside u, and an Exhausted otherwise.
func (c *Capacity) Check(u Usage, d Demand) error {
	if limit := c.node.NodeMaxAllocs; limit > 0 && u.allocs >= limit {
		return Allocations
	}
	if len(d.Cores) > 0 {
		free := c.FreeCores(u)
		for _, id := range d.Cores {
			if !slices.ContainsFunc(free, func(core Core) bool { return core.ID == id }) {
				return Cores
			}
		}
	}
	switch left := c.Minus(u.size).Minus(d.Size); {
	case left.CPU < 0:
		return CPU
	case left.MemoryMB < 0:
		return Memory
	case left.DiskMB < 0:
		return Disk
	}
	for _, claim := range d.Ports {
		if !claim.Shared && !c.PortFree(u, claim.Port) {
			return Collision(claim.Label, claim.Number)
		}
	}
	return nil
}

// PortFree reports whether a port is neither reserved on the node nor in use.
func (c *Capacity) PortFree(u Usage, port Port) bool {
	_, everywhere := slices.BinarySearch(c.reservedPorts, uint16(port.Number))
	_, here := slices.BinarySearch(c.reservedOn[port.IP], uint16(port.Number))
	return !everywhere && !here && !u.HasPort(port)
}

// Core is a core that a task can reserve, and the CPU time that goes with it.
type Core struct {
	ID  uint16
	MHz int64
}

// FreeCores returns the cores that a task could reserve beside u.
func (c *Capacity) FreeCores(u Usage) []Core {
	has := c.node.NodeResources
	if has == nil {
		return nil
	}
	var cores []Core
	if topology := has.Processors.Topology; topology != nil && len(topology.Cores) > 0 {
		for _, core := range topology.Cores {
			mhz := int64(core.MHz())
			if topology.OverrideTotalCompute > 0 {
				mhz = has.TotalMHz() / int64(len(topology.Cores))
			}
			if !core.Disable {
				cores = append(cores, Core{core.ID, mhz})
			}
		}
	} else {
		for _, id := range has.Cpu.ReservableCpuCores {
			cores = append(cores, Core{id, has.Cpu.CpuShares / int64(max(1, has.Cpu.TotalCpuCores))})
		}
	}
	kept := c.node.ReservedResources
	return slices.DeleteFunc(cores, func(core Core) bool {
		return u.HasCore(core.ID) || kept != nil && slices.Contains(kept.Cpu.ReservedCpuCores, core.ID)
	})
}
