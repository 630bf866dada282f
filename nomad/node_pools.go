package nomad

import (
	"context"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleNodePools() {
	handleRead(s, op.ListNodePools, listNodePools)
	handleRead(s, op.GetNodePool, getNodePool)
	handleRead(s, op.NodePoolJobs, nodePoolJobs)
	handleRead(s, op.NodePoolNodes, nodePoolNodes)
	op.Handle(&s.handlers, op.UpsertNodePools, s.upsertNodePools)
	op.Handle(&s.handlers, op.DeleteNodePools, func(ctx context.Context, req *op.NodePoolDeleteRequest) (*op.WriteMeta, error) {
		return commit(ctx, s, state.DeleteNodePools{Names: req.Names})
	})
}

func listNodePools(ctx context.Context, now *state.Reader, req *op.QueryOptions) (reply *op.NodePoolListReply, err error) {
	reply = &op.NodePoolListReply{}
	rights := rightsOf(ctx)
	pools := now.ListNodePools(req).Where(func(pool *model.NodePool) bool { return rights.InNodePool(pool.Name, op.CapRead) })
	reply.NodePools, err = page(pools, req, &reply.QueryMeta, itself)
	return reply, err
}

func getNodePool(_ context.Context, now *state.Reader, req *op.NodePoolRequest) (*op.NodePoolReply, error) {
	reply := &op.NodePoolReply{}
	if pool, ok := now.NodePool(req.Name); ok {
		reply.NodePool, reply.Index = pool, pool.ModifyIndex
	}
	return reply, nil
}

func nodePoolJobs(ctx context.Context, now *state.Reader, req *op.NodePoolJobsRequest) (reply *op.JobListReply, err error) {
	reply = &op.JobListReply{}
	now.WatchSummaries()
	jobs := listableJobs(ctx, now, req.Options()).Where(func(job *model.Job) bool { return job.NodePool == req.Name })
	reply.Jobs, err = page(jobs, req.Options(), &reply.QueryMeta, jobStubs(now.Unwatched(), req.Fields))
	return reply, err
}

func nodePoolNodes(_ context.Context, now *state.Reader, req *op.NodePoolNodesRequest) (reply *op.NodeListReply, err error) {
	reply = &op.NodeListReply{}
	nodes := now.ListNodes(req.Options()).Where(func(node *model.Node) bool { return req.Name == model.NodePoolAll || node.NodePool == req.Name })
	reply.Nodes, err = page(nodes, req.Options(), &reply.QueryMeta, nodeStubs(req.Fields))
	return reply, err
}

func (s *Server) upsertNodePools(ctx context.Context, req *op.NodePoolUpsertRequest) (*op.WriteMeta, error) {
	if len(req.NodePools) == 0 || slices.Contains(req.NodePools, nil) {
		return nil, op.BadRequest("must specify at least one node pool")
	}
	for _, pool := range req.NodePools {
		if pool.BuiltIn() {
			return nil, op.BadRequest("modifying node pool %q is not allowed", pool.Name)
		}
		if err := pool.Validate(); err != nil {
			return nil, op.BadRequest("invalid node pool %q: %v", pool.Name, err)
		}
	}
	return commit(ctx, s, state.UpsertNodePools{Pools: req.NodePools})
}
