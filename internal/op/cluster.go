package op

import (
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// The servers' quorum.
var (
	GetRaftConfig      = read[*QueryOptions, RaftConfigReply]("Operator.RaftGetConfiguration", management)
	RemoveRaftPeer     = write[*RaftPeerRequest, Empty]("Operator.RaftRemovePeerByID", management)
	TransferLeadership = write[*RaftPeerRequest, TransferReply]("Operator.TransferLeadershipToPeer", management)

	GetAutopilot = read[*QueryOptions, model.AutopilotConfig]("Operator.AutopilotGetConfiguration", operatorRead)
	SetAutopilot = write[*AutopilotRequest, bool]("Operator.AutopilotSetConfiguration", operatorWrite)
	// GetClusterHealth changes nothing, but only the leader has the answer.
	GetClusterHealth = write[*QueryOptions, ClusterHealthReply]("Operator.ServerHealth", operatorRead)
)

// What servers ask each other.
var (
	GetRaftStats = local[*QueryOptions, RaftStats]("Status.RaftStats", serverItself)
	HasNodeConn  = local[*NodeConnRequest, NodeConnReply]("Status.HasNodeConn", serverItself)
)

// RaftPeer names a member of the quorum.
type RaftPeer struct {
	ID      string
	Address string
}

// RaftPeerRequest names one by ID, or else by address.
type RaftPeerRequest struct {
	WriteRequest
	RaftPeer
}

type RaftConfigReply struct {
	Servers []*RaftServer
	Index   uint64
}

type RaftServer struct {
	RaftPeer
	Node         string
	Leader       bool
	Voter        bool
	RaftProtocol string
}

type TransferReply struct {
	From, To RaftPeer
	Noop     bool
}

type AutopilotRequest struct {
	WriteRequest
	Config model.AutopilotConfig
	CAS    bool
}

type ClusterHealthReply struct {
	Healthy          bool
	FailureTolerance int
	Leader           string
	Voters           []string
	Servers          []ServerHealth
}

type ServerHealth struct {
	RaftPeer
	Name        string
	SerfStatus  SerfStatus
	Version     string
	Leader      bool
	Voter       bool
	Healthy     bool
	LastContact time.Duration
	LastTerm    uint64
	LastIndex   uint64
	StableSince time.Time
}

// SerfStatus is a server's status in gossip, by Serf's numbers.
type SerfStatus int

const (
	SerfAlive  SerfStatus = 1
	SerfLeft   SerfStatus = 3
	SerfFailed SerfStatus = 4
)

func (s SerfStatus) String() string {
	if names := []string{"none", "alive", "leaving", "left", "failed"}; s >= 0 && int(s) < len(names) {
		return names[s]
	}
	return "unknown"
}

// RaftStats is where one server stands in Raft.
type RaftStats struct {
	HasState    bool          // it is, or was, part of a cluster
	ClusterID   string        // empty until it has applied a cluster's first entries
	LeaderID    string        // empty if it knows none
	LastContact time.Duration // with the leader; negative if there never was any
	LastTerm    uint64
	LastIndex   uint64
}

// NodeConnRequest asks a server whether it holds the session of a client.
type NodeConnRequest struct {
	QueryOptions
	Target
}

type NodeConnReply struct {
	Connected bool
}
