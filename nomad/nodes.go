package nomad

import (
	"context"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleNodes() {
	handleRead(s, op.ListNodes, listNodes)
	handleRead(s, op.GetNode, getNode)
	handleRead(s, op.NodeAllocations, nodeAllocations)
	op.Handle(&s.handlers, op.EvaluateNode, s.evaluateNode)
	op.Handle(&s.handlers, op.PurgeNode, func(ctx context.Context, req *op.NodeWriteRequest) (*op.NodeUpdateReply, error) {
		return s.commitNode(ctx, state.PurgeNode{NodeID: req.NodeID})
	})
}

func listNodes(_ context.Context, now *state.Reader, req *op.NodeListRequest) (reply *op.NodeListReply, err error) {
	if err := checkIDPrefix(req.Prefix); err != nil {
		return nil, err
	}
	reply = &op.NodeListReply{}
	reply.Nodes, err = page(now.ListNodes(req.Options()), req.Options(), &reply.QueryMeta, nodeStubs(req.Fields))
	return reply, err
}

func nodeStubs(fields *op.NodeFields) func(*model.Node) *model.NodeListStub {
	return func(node *model.Node) *model.NodeListStub {
		stub := node.Stub()
		if fields != nil && fields.Resources {
			stub.NodeResources, stub.ReservedResources = node.NodeResources, node.ReservedResources
		}
		if fields != nil && fields.OS {
			stub.Attributes = map[string]string{"os.name": node.Attributes["os.name"]}
		}
		return stub
	}
}

func getNode(_ context.Context, now *state.Reader, req *op.NodeRequest) (*op.NodeReply, error) {
	if err := checkID("node", req.NodeID); err != nil {
		return nil, err
	}
	reply := &op.NodeReply{}
	if node, ok := now.Node(req.NodeID); ok {
		reply.Node, reply.Index = node.WithoutSecret(), node.ModifyIndex
	}
	return reply, nil
}

func nodeAllocations(ctx context.Context, now *state.Reader, req *op.NodeRequest) (reply *op.AllocsReply, err error) {
	reply = &op.AllocsReply{}
	list := state.ListAmong(now.NodeAllocs(req.NodeID), req.Options(), allocID).Where(readable(ctx, op.CapReadJob, allocNamespace))
	reply.Allocs, err = page(list, req.Options(), &reply.QueryMeta, (*model.Allocation).WithOlderResources)
	return reply, err
}

// evaluateNode describes the cluster as the reply to a heartbeat does, but is no sign of life.
func (s *Server) evaluateNode(ctx context.Context, req *op.NodeWriteRequest) (*op.NodeUpdateReply, error) {
	reply, err := s.commitNode(ctx, state.EvaluateNode{NodeID: req.NodeID})
	if err != nil {
		return nil, err
	}
	reply.NodeModifyIndex, reply.LeaderRPCAddr, reply.Servers = 0, s.RPCAddr(), s.liveServers()
	for node := range s.store.Read().ListNodes(&op.QueryOptions{}).Rows {
		if reply.NumNodes++; node.ID == req.NodeID {
			reply.SchedulingEligibility = node.SchedulingEligibility
		}
	}
	return reply, nil
}

// commitNode applies a command on a node.
func (s *Server) commitNode(ctx context.Context, cmd state.Command[state.NodeWritten]) (*op.NodeUpdateReply, error) {
	written, index, err := state.Commit(ctx, s.gate, cmd)
	reply := &op.NodeUpdateReply{QueryMeta: op.QueryMeta{Index: index}, NodeModifyIndex: index, EvalIDs: written.EvalIDs}
	if len(written.EvalIDs) > 0 {
		reply.EvalCreateIndex = index
	}
	if written.Registered != nil {
		reply.Description = descriptionOf(written.Registered)
	}
	return reply, err
}
