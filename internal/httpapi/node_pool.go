package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func nodePoolRoutes() []route {
	return []route{
		get("/v1/node/pools", op.ListNodePools, optionsOnly, list(func(r *op.NodePoolListReply) []*model.NodePool { return r.NodePools })),
		get("/v1/node/pool/{name}", op.GetNodePool, namedPool, one("node pool", func(r *op.NodePoolReply) *model.NodePool { return r.NodePool })),
		get("/v1/node/pool/{name}/jobs", op.NodePoolJobs, poolJobQuery, jobStubs),
		get("/v1/node/pool/{name}/nodes", op.NodePoolNodes, poolNodeQuery, nodeStubs),
		put("/v1/node/pools", op.UpsertNodePools, poolUpsert, nothing),
		put("/v1/node/pool/{name}", op.UpsertNodePools, namedPoolUpsert, nothing),
		del("/v1/node/pool/{name}", op.DeleteNodePools, poolDeletion, nothing),
	}
}

func namedPool(r *request) *op.NodePoolRequest { return &op.NodePoolRequest{Name: r.path("name")} }

func poolJobQuery(r *request) *op.NodePoolJobsRequest {
	return &op.NodePoolJobsRequest{JobListRequest: *jobQuery(r), Name: r.path("name")}
}

func poolNodeQuery(r *request) *op.NodePoolNodesRequest {
	return &op.NodePoolNodesRequest{NodeListRequest: *nodeQuery(r), Name: r.path("name")}
}

func poolUpsert(r *request) *op.NodePoolUpsertRequest {
	return &op.NodePoolUpsertRequest{NodePools: []*model.NodePool{body[model.NodePool](r)}}
}

func namedPoolUpsert(r *request) *op.NodePoolUpsertRequest {
	req := poolUpsert(r)
	r.require(req.NodePools[0].Name == r.path("name"), "Node pool name does not match request path")
	return req
}

func poolDeletion(r *request) *op.NodePoolDeleteRequest {
	return &op.NodePoolDeleteRequest{Names: []string{r.path("name")}}
}
