package model

import (
	"encoding/json"
	"net"
	"time"
)

// NodeStatus is what the servers know of a node's liveness.
type NodeStatus string

const (
	NodeInitializing NodeStatus = "initializing"
	NodeReady        NodeStatus = "ready"
	NodeDown         NodeStatus = "down"
	NodeDisconnected NodeStatus = "disconnected"
)

// Eligibility says whether new allocations may be placed on a node.
type Eligibility string

const (
	Eligible   Eligibility = "eligible"
	Ineligible Eligibility = "ineligible"
)

// MaxNodeEvents is how many events a node keeps.
const MaxNodeEvents = 10

// Node is a machine that runs allocations.
type Node struct {
	ID                   string
	SecretID             Credential `bexpr:"-"` // a filter must not be able to probe it
	Datacenter           string
	Name                 string
	CgroupParent         string
	HTTPAddr             string
	TLSEnabled           bool
	Attributes           map[string]string
	NodeResources        *NodeResources
	ReservedResources    *NodeReservedResources
	Links                map[string]string
	Meta                 map[string]string
	NodeClass            string
	NodePool             string
	Drivers              map[string]*DriverInfo
	CSIControllerPlugins map[string]*CSIInfo
	CSINodePlugins       map[string]*CSIInfo
	HostVolumes          map[string]*HostVolumeInfo
	GCVolumesOnNodeGC    bool
	HostNetworks         map[string]*HostNetworkInfo
	NodeMaxAllocs        int

	// The servers own the rest.

	ComputedClass            string
	Status                   NodeStatus
	StatusDescription        string
	StatusUpdatedAt          int64 // Unix seconds
	SchedulingEligibility    Eligibility
	DrainStrategy            *DrainStrategy
	LastDrain                *DrainMetadata
	Events                   []*NodeEvent
	IdentitySigningKeyID     string
	LastMissedHeartbeatIndex uint64
	LastAllocUpdateIndex     uint64
	CreateIndex              uint64
	ModifyIndex              uint64
}

// MarshalJSON adds Drain, which HTTP has and the wire has not, and writes {} for no CSI plugins.
func (n *Node) MarshalJSON() ([]byte, error) {
	orEmpty := func(plugins map[string]*CSIInfo) map[string]*CSIInfo {
		if plugins == nil {
			return map[string]*CSIInfo{}
		}
		return plugins
	}
	type plain Node
	return json.Marshal(struct {
		*plain
		Drain                                bool
		CSIControllerPlugins, CSINodePlugins map[string]*CSIInfo
	}{(*plain)(n), n.DrainStrategy != nil, orEmpty(n.CSIControllerPlugins), orEmpty(n.CSINodePlugins)})
}

// Schedulable reports whether new allocations may be placed on the node now.
func (n *Node) Schedulable() bool {
	return n.Status == NodeReady && n.SchedulingEligibility == Eligible && n.DrainStrategy == nil
}

// WithoutSecret returns the node as anyone but itself may see it.
func (n *Node) WithoutSecret() *Node {
	public := *n
	public.SecretID = ""
	return &public
}

// DriverInfo is a driver's state on a node.
type DriverInfo struct {
	Attributes        map[string]string
	Detected          bool
	Healthy           bool
	HealthDescription string
	UpdateTime        time.Time
}

// Subsystems of node events.
const (
	SubsystemCluster = "Cluster"
	SubsystemDrain   = "Drain"
	SubsystemDriver  = "Driver"
)

// NodeEvent is one line of a node's history.
type NodeEvent struct {
	Message     string
	Subsystem   string
	Details     map[string]string
	Timestamp   time.Time
	CreateIndex uint64
}

// DrainSpec is how a user asks for a drain. A Deadline of 0 is none; a negative one has passed.
type DrainSpec struct {
	Deadline         time.Duration
	IgnoreSystemJobs bool
}

// DrainStrategy is a drain in progress.
type DrainStrategy struct {
	DrainSpec
	ForceDeadline time.Time
	StartedAt     time.Time
}

// DrainStatus is how a node's latest drain stands.
type DrainStatus string

const (
	DrainDraining DrainStatus = "draining"
	DrainComplete DrainStatus = "complete"
	DrainCanceled DrainStatus = "canceled"
)

// DrainMetadata describes a node's latest drain.
type DrainMetadata struct {
	StartedAt  time.Time
	UpdatedAt  time.Time
	Status     DrainStatus
	AccessorID string
	Meta       map[string]string
}

// NodeListStub is a node as lists show it.
type NodeListStub struct {
	Address               string
	ID                    string
	Attributes            map[string]string `json:",omitempty"`
	Datacenter            string
	Name                  string
	NodePool              string
	NodeClass             string
	Version               string
	Drain                 bool
	SchedulingEligibility Eligibility
	Status                NodeStatus
	StatusDescription     string
	Drivers               map[string]*DriverInfo
	HostVolumes           map[string]*HostVolumeInfo
	NodeResources         *NodeResources         `json:",omitempty"`
	ReservedResources     *NodeReservedResources `json:",omitempty"`
	LastDrain             *DrainMetadata
	CreateIndex           uint64
	ModifyIndex           uint64
}

// Stub returns the node's list form, without its attributes and resources.
func (n *Node) Stub() *NodeListStub {
	host, _, _ := net.SplitHostPort(n.HTTPAddr) // empty for a node that advertises none
	return &NodeListStub{
		Address: host, ID: n.ID, Datacenter: n.Datacenter, Name: n.Name,
		NodePool: n.NodePool, NodeClass: n.NodeClass, Version: n.Attributes["nomad.version"],
		Drain: n.DrainStrategy != nil, SchedulingEligibility: n.SchedulingEligibility,
		Status: n.Status, StatusDescription: n.StatusDescription,
		Drivers: n.Drivers, HostVolumes: n.HostVolumes, LastDrain: n.LastDrain,
		CreateIndex: n.CreateIndex, ModifyIndex: n.ModifyIndex,
	}
}
