package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func nodeRoutes() []route {
	return []route{
		get("/v1/nodes", op.ListNodes, nodeQuery, nodeStubs),
		get("/v1/node/{id}", op.GetNode, namedNode, one("node", func(r *op.NodeReply) *model.Node { return r.Node })),
		get("/v1/node/{id}/allocations", op.NodeAllocations, namedNode, wholeAllocs),
		put("/v1/node/{id}/evaluate", op.EvaluateNode, nodeToChange, whole),
		put("/v1/node/{id}/purge", op.PurgeNode, nodeToChange, whole),
	}
}

func nodeQuery(r *request) *op.NodeListRequest {
	return &op.NodeListRequest{Fields: &op.NodeFields{Resources: r.strictFlag("resources"), OS: r.strictFlag("os")}}
}

func namedNode(r *request) *op.NodeRequest { return &op.NodeRequest{NodeID: r.id()} }

func nodeToChange(r *request) *op.NodeWriteRequest { return &op.NodeWriteRequest{NodeID: r.id()} }

func nodeStubs(r *op.NodeListReply) (any, error) { return orEmpty(r.Nodes), nil }
