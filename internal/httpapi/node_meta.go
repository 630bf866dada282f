package httpapi

import (
	"cmp"
	"encoding/json"

	"github.com/drover-sched/drover/internal/op"
)

func nodeMetaRoutes() []route {
	return []route{
		get("/v1/client/metadata", op.ReadNodeMeta, onNode, whole),
		put("/v1/client/metadata", op.ApplyNodeMeta, metaChange, whole),
	}
}

// metaChange does without body, which refuses a null: here that unsets a key.
func metaChange(r *request) *op.NodeMetaRequest {
	req := &op.NodeMetaRequest{}
	if err := json.Unmarshal(r.readBody(), req); err != nil {
		r.refuse(op.BadRequest("%v", err))
	}
	if req.NodeID = cmp.Or(r.param("node_id"), req.NodeID); req.NodeID == "" {
		req.NodeID = onNode(r).NodeID
	}
	return req
}
