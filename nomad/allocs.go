package nomad

import (
	"context"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleAllocs() {
	handleRead(s, op.ListAllocs, listAllocs)
	handleRead(s, op.GetAlloc, getAlloc)
	op.Handle(&s.handlers, op.StopAlloc, s.stopAlloc)
}

func (s *Server) stopAlloc(ctx context.Context, req *op.AllocStopRequest) (*op.AllocStopReply, error) {
	if err := checkID("alloc", req.AllocID); err != nil {
		return nil, err
	}
	cmd := state.StopAlloc{ID: req.AllocID, NoShutdownDelay: req.NoShutdownDelay, Reschedule: req.Reschedule}
	written, index, err := state.Commit(ctx, s.gate, cmd)
	return &op.AllocStopReply{WriteMeta: op.WriteMeta{Index: index}, EvalID: written.EvalID}, err
}

func allocID(alloc *model.Allocation) string { return alloc.ID }

func allocNamespace(alloc *model.Allocation) string { return alloc.Namespace }

func listAllocs(ctx context.Context, now *state.Reader, req *op.AllocListRequest) (reply *op.AllocListReply, err error) {
	if err := checkIDPrefix(req.Prefix); err != nil {
		return nil, err
	}
	fields := op.AllocFields{TaskStates: true}
	if req.Fields != nil {
		fields = *req.Fields
	}
	reply = &op.AllocListReply{}
	allocs := now.ListAllocs(req.Options()).Where(readable(ctx, op.CapReadJob, allocNamespace))
	reply.Allocations, err = page(allocs, req.Options(), &reply.QueryMeta, func(alloc *model.Allocation) *model.AllocListStub {
		stub := alloc.Stub()
		if fields.Resources {
			stub.AllocatedResources = alloc.AllocatedResources
		}
		if !fields.TaskStates {
			stub.TaskStates = nil
		}
		return stub
	})
	return reply, err
}

func getAlloc(ctx context.Context, now *state.Reader, req *op.AllocRequest) (*op.AllocReply, error) {
	if err := checkID("alloc", req.AllocID); err != nil {
		return nil, err
	}
	reply := &op.AllocReply{}
	alloc, ok := now.Alloc(req.AllocID)
	if !ok {
		return reply, nil
	}
	if nodeID := principalOf(ctx).nodeID; nodeID != "" && !concernsNode(now.Unwatched(), alloc, nodeID) {
		return nil, op.ErrPermissionDenied
	}
	reply.Alloc, reply.Index = alloc.WithOlderResources(), alloc.ModifyIndex
	return reply, nil
}

// concernsNode reports whether an allocation is the node's own, or the predecessor of one that is.
func concernsNode(now *state.Reader, alloc *model.Allocation, nodeID string) bool {
	if alloc.NodeID == nodeID {
		return true
	}
	for own := range now.NodeAllocs(nodeID) {
		if own.PreviousAllocation == alloc.ID {
			return true
		}
	}
	return false
}
