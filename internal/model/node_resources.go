package model

import (
	"cmp"
	"encoding/json"
)

// NodeResources is all that a node has, the reserved part included.
type NodeResources struct {
	Cpu            NodeCpuResources // used when Processors has no topology
	Processors     NodeProcessorResources
	Memory         NodeMemoryResources
	Disk           NodeDiskResources
	Devices        []*NodeDeviceResource
	NodeNetworks   []*NodeNetworkResource
	Networks       []*NetworkResource
	MinDynamicPort int
	MaxDynamicPort int
}

// NodeCpuResources is a node's CPU in MHz and cores.
type NodeCpuResources struct {
	CpuShares          int64
	TotalCpuCores      uint16
	ReservableCpuCores []uint16
}

// NodeProcessorResources describes a node's cores one by one.
type NodeProcessorResources struct {
	Topology *Topology
}

// Topology is the layout of a node's cores.
type Topology struct {
	Nodes                  NUMANodes
	Distances              [][]uint8
	Cores                  []Core
	OverrideTotalCompute   uint64
	OverrideWitholdCompute uint64 // spelt as on the wire
}

// NUMANodes lists NUMA node IDs.
type NUMANodes []uint8

// MarshalJSON writes numbers, where a plain byte slice would be base64.
func (n NUMANodes) MarshalJSON() ([]byte, error) {
	ids := make([]int, len(n))
	for i, id := range n {
		ids[i] = int(id)
	}
	return json.Marshal(ids)
}

// Core is one logical processor. Speeds are in MHz.
type Core struct {
	SocketID   uint8
	NodeID     uint8
	ID         uint16
	Grade      bool // true for a performance core
	Disable    bool
	BaseSpeed  uint64
	MaxSpeed   uint64
	GuessSpeed uint64
}

// MHz returns the best known speed of the core.
func (c Core) MHz() uint64 { return cmp.Or(c.BaseSpeed, c.MaxSpeed, c.GuessSpeed) }

// TotalMHz returns the node's CPU capacity.
func (r *NodeResources) TotalMHz() int64 {
	topology := r.Processors.Topology
	if topology == nil || len(topology.Cores) == 0 {
		return r.Cpu.CpuShares
	}
	var sum uint64
	for _, core := range topology.Cores {
		sum += core.MHz()
	}
	return int64(cmp.Or(topology.OverrideTotalCompute, sum))
}

// NodeMemoryResources is an amount of a node's memory.
type NodeMemoryResources struct {
	MemoryMB int64
}

// NodeDiskResources is an amount of a node's disk.
type NodeDiskResources struct {
	DiskMB int64
}

// NodeNetworkResource is one of a node's interfaces, or a network mode that it offers.
type NodeNetworkResource struct {
	Mode       string
	Device     string
	MacAddress string
	Speed      int
	Addresses  []NodeNetworkAddress
}

// NodeNetworkAddress is an address on which ports can be assigned. Alias names its host network.
type NodeNetworkAddress struct {
	Family        string
	Alias         string
	Address       string
	ReservedPorts string
	Gateway       string
}

// HostNetworkInfo is a host_network block of a node's configuration.
type HostNetworkInfo struct {
	Name          string
	CIDR          string
	Interface     string
	ReservedPorts string
}

// NodeDeviceResource is a set of like devices, as a Nomad client reports it.
type NodeDeviceResource struct {
	Vendor     string
	Type       string
	Name       string
	Instances  []*NodeDevice
	Attributes map[string]*DeviceAttribute
}

// NodeDevice is one device.
type NodeDevice struct {
	ID                string
	Healthy           bool
	HealthDescription string
	Locality          *NodeDeviceLocality
}

// NodeDeviceLocality is where a device is attached.
type NodeDeviceLocality struct {
	PciBusID string
}

// DeviceAttribute has one of its four values set.
type DeviceAttribute struct {
	Float  *float64
	Int    *int64
	String *string
	Bool   *bool
	Unit   string
}

// NodeReservedResources is the part of a node that is kept from allocations.
type NodeReservedResources struct {
	Cpu      NodeReservedCpuResources
	Memory   NodeMemoryResources
	Disk     NodeDiskResources
	Networks NodeReservedNetworkResources
}

// NodeReservedCpuResources is reserved CPU, in MHz and in whole cores.
type NodeReservedCpuResources struct {
	CpuShares        int64
	ReservedCpuCores []uint16
}

// NodeReservedNetworkResources lists reserved ports in the form that ParseRanges reads.
type NodeReservedNetworkResources struct {
	ReservedHostPorts string
}
