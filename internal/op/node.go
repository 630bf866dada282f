package op

import "github.com/drover-sched/drover/internal/model"

// Nodes, as users see them.
var (
	ListNodes       = read[*NodeListRequest, NodeListReply]("Node.List", nodeRead)
	GetNode         = read[*NodeRequest, NodeReply]("Node.GetNode", nodeRead.orNode())
	NodeAllocations = read[*NodeRequest, AllocsReply]("Node.GetAllocs", nodeRead.filtered())
	EvaluateNode    = write[*NodeWriteRequest, NodeUpdateReply]("Node.Evaluate", nodeWrite)
	PurgeNode       = write[*NodeWriteRequest, NodeUpdateReply]("Node.Deregister", nodeWrite)
)

// OnNode is embedded in the requests that go to a client.
type OnNode struct {
	QueryOptions
	NodeID string
}

// Target implements NodeBound.
func (r *OnNode) Target() Target { return Target{NodeID: r.NodeID} }

type NodeListRequest struct {
	QueryOptions
	Fields *NodeFields
}

// NodeFields adds optional fields to a list of nodes.
type NodeFields struct {
	Resources bool
	OS        bool
}

type NodeListReply struct {
	QueryMeta
	Nodes []*model.NodeListStub
}

// NodeRequest names a node. Only the node itself sends SecretID.
type NodeRequest struct {
	QueryOptions
	NodeID   string
	SecretID model.Credential
	// OnlyChanges lets WatchAllocs answer with a Partial list. Nomad has no such field.
	OnlyChanges bool `codec:",omitempty"`
}

type NodeReply struct {
	QueryMeta
	Node *model.Node
}

type NodeWriteRequest struct {
	WriteRequest
	NodeID string
}
