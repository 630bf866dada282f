package op

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// What a client calls to take part in a cluster. Its AuthToken is its identity
// or its secret, except in a first RegisterNode, which proves itself by the node's secret.
var (
	RegisterNode   = write[*NodeRegisterRequest, NodeUpdateReply]("Node.Register", anyone)
	Heartbeat      = write[*HeartbeatRequest, NodeUpdateReply]("Node.UpdateStatus", nodeItself)
	WatchAllocs    = read[*NodeRequest, ClientAllocsReply]("Node.GetClientAllocs", nodeItself)
	FetchAllocs    = read[*AllocsRequest, AllocsReply]("Alloc.GetAllocs", nodeItself)
	ReportAllocs   = write[*AllocReportRequest, WriteMeta]("Node.UpdateAlloc", nodeItself)
	EmitNodeEvents = write[*NodeEventsRequest, WriteMeta]("Node.EmitEvents", nodeItself)
)

type NodeRegisterRequest struct {
	WriteRequest
	Node *model.Node
}

type HeartbeatRequest struct {
	WriteRequest
	NodeID               string
	Status               model.NodeStatus
	ForceIdentityRenewal bool
}

// NodeUpdateReply answers a registration or a heartbeat. Index is 0 unless something was written.
type NodeUpdateReply struct {
	QueryMeta
	HeartbeatTTL          time.Duration
	EvalIDs               []string
	EvalCreateIndex       uint64
	NodeModifyIndex       uint64
	LeaderRPCAddr         string
	NumNodes              int32
	Servers               []*ServerInfo
	SchedulingEligibility model.Eligibility
	SignedIdentity        *model.Credential // nil unless one was issued
	// AllocsIndex is the index of the node's allocation list on the leader, if the server that was asked is behind it. Nomad has no such field.
	AllocsIndex uint64 `codec:",omitempty" json:"-"`
	// Description is a checksum of the node as it is registered. Nomad has no such field.
	Description uint32 `codec:",omitempty" json:"-"`
	// Features are those of Nomad Enterprise: none.
	Features uint64 `codec:",omitempty"`
}

// ServerInfo is where a client can reach a server.
type ServerInfo struct {
	RPCMajorVersion, RPCMinorVersion int32 `codec:",omitempty"` // unused, and always 0
	RPCAdvertiseAddr                 string
	Datacenter                       string
}

// ClientAllocsReply lists all of a node's allocations, ended ones too.
type ClientAllocsReply struct {
	QueryMeta
	Allocs        map[string]uint64 // ID to AllocModifyIndex
	MigrateTokens map[string]model.Credential
	// RestoreIndex is that of the last restored snapshot, which may lack statuses that the node has sent. Nomad has no such field.
	RestoreIndex uint64 `codec:",omitempty"`
	// Partial says that the list has only what changed after MinQueryIndex. If that and the
	// caller's own list make more than Total together, some are gone, and it must ask for the whole.
	Partial bool `codec:",omitempty"`
	Total   int  `codec:",omitempty"`
}

// AllocsRequest fetches whole allocations. If one is unknown, the reply has none.
type AllocsRequest struct {
	QueryOptions
	AllocIDs []string
}

type AllocsReply struct {
	QueryMeta
	Allocs []*model.Allocation
}

// AllocReportRequest tells the servers what allocations are doing. Each has
// only ID, NodeID, ClientStatus, ClientDescription, TaskStates,
// DeploymentStatus and NetworkStatus.
type AllocReportRequest struct {
	WriteRequest
	Alloc []*model.Allocation
}

type NodeEventsRequest struct {
	WriteRequest
	NodeEvents map[string][]*model.NodeEvent // by node ID
}
