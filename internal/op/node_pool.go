package op

import "github.com/drover-sched/drover/internal/model"

// Node pools.
var (
	ListNodePools   = read[*QueryOptions, NodePoolListReply]("NodePool.List", known.filtered())
	GetNodePool     = read[*NodePoolRequest, NodePoolReply]("NodePool.GetNodePool", inNodePool(CapRead))
	NodePoolJobs    = read[*NodePoolJobsRequest, JobListReply]("NodePool.ListJobs", inNodePool(CapRead).filtered())
	NodePoolNodes   = read[*NodePoolNodesRequest, NodeListReply]("NodePool.ListNodes", inNodePool(CapRead))
	UpsertNodePools = write[*NodePoolUpsertRequest, WriteMeta]("NodePool.UpsertNodePools", inNodePool(CapWrite))
	DeleteNodePools = write[*NodePoolDeleteRequest, WriteMeta]("NodePool.DeleteNodePools", inNodePool(CapDelete))
)

// CapDelete is the capability to delete a node pool.
const CapDelete Capability = "delete"

func inNodePool(needs Capability) Access { return Access{Scope: ScopeNodePool, Needs: needs} }

type NodePoolListReply struct {
	QueryMeta
	NodePools []*model.NodePool
}

type NodePoolRequest struct {
	QueryOptions
	Name string
}

type NodePoolReply struct {
	QueryMeta
	NodePool *model.NodePool
}

type NodePoolJobsRequest struct {
	JobListRequest
	Name string
}

type NodePoolNodesRequest struct {
	NodeListRequest
	Name string
}

type NodePoolUpsertRequest struct {
	WriteRequest
	NodePools []*model.NodePool
}

type NodePoolDeleteRequest struct {
	WriteRequest
	Names []string
}
