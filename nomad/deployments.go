package nomad

import (
	"context"
	"errors"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleDeployments() {
	handleRead(s, op.ListDeployments, listDeployments)
	handleRead(s, op.GetDeployment, getDeployment)
	handleRead(s, op.DeploymentAllocations, deploymentAllocations)
	handleRead(s, op.JobDeployments, jobDeployments)
	handleRead(s, op.LatestDeployment, latestDeployment)
	op.Handle(&s.handlers, op.FailDeployment, s.failDeployment)
	op.Handle(&s.handlers, op.PauseDeployment, s.pauseDeployment)
	op.Handle(&s.handlers, op.PromoteDeployment, s.promoteDeployment)
	op.Handle(&s.handlers, op.SetAllocHealth, s.setAllocHealth)
}

func listDeployments(ctx context.Context, now *state.Reader, req *op.QueryOptions) (reply *op.DeploymentListReply, err error) {
	if err := checkIDPrefix(req.Prefix); err != nil {
		return nil, err
	}
	reply = &op.DeploymentListReply{}
	list := now.ListDeployments(req).Where(readable(ctx, op.CapReadJob, func(d *model.Deployment) string { return d.Namespace }))
	reply.Deployments, err = page(list, req, &reply.QueryMeta, itself)
	return reply, err
}

func getDeployment(_ context.Context, now *state.Reader, req *op.DeploymentRequest) (*op.DeploymentReply, error) {
	if err := checkID("deployment", req.DeploymentID); err != nil {
		return nil, err
	}
	reply := &op.DeploymentReply{}
	if d, ok := now.Deployment(req.DeploymentID); ok {
		reply.Deployment, reply.Index = d, d.ModifyIndex
	}
	return reply, nil
}

func deploymentAllocations(_ context.Context, now *state.Reader, req *op.DeploymentRequest) (reply *op.AllocListReply, err error) {
	if err := checkID("deployment", req.DeploymentID); err != nil {
		return nil, err
	}
	reply = &op.AllocListReply{}
	if d, ok := now.Deployment(req.DeploymentID); ok {
		list := state.ListAmong(now.DeploymentAllocs(d), req.Options(), allocID)
		reply.Allocations, err = page(list, req.Options(), &reply.QueryMeta, (*model.Allocation).Stub)
	}
	return reply, err
}

func jobDeployments(_ context.Context, now *state.Reader, req *op.JobRequest) (reply *op.DeploymentListReply, err error) {
	id := jobNamed(req, req.JobID)
	shown := incarnations(now, id, req.All)
	reply = &op.DeploymentListReply{}
	list := state.ListAmong(now.JobDeployments(id), req.Options(), func(d *model.Deployment) string { return d.ID })
	reply.Deployments, err = page(list, req.Options(), &reply.QueryMeta, func(d *model.Deployment) *model.Deployment {
		if !shown(d.JobCreateIndex) {
			return nil
		}
		return d
	})
	return reply, err
}

func latestDeployment(_ context.Context, now *state.Reader, req *op.JobRequest) (*op.DeploymentReply, error) {
	id := jobNamed(req, req.JobID)
	reply := &op.DeploymentReply{}
	if d, ok := now.LatestDeployment(id); ok && incarnations(now, id, req.All)(d.JobCreateIndex) {
		reply.Deployment = d
	}
	return reply, nil
}

func (s *Server) failDeployment(ctx context.Context, req *op.DeploymentWriteRequest) (*op.DeploymentUpdateReply, error) {
	return s.commitDeployment(ctx, req.DeploymentID, state.FailDeployment{ID: req.DeploymentID})
}

func (s *Server) pauseDeployment(ctx context.Context, req *op.DeploymentPauseRequest) (*op.DeploymentUpdateReply, error) {
	return s.commitDeployment(ctx, req.DeploymentID, state.PauseDeployment{ID: req.DeploymentID, Pause: req.Pause})
}

func (s *Server) promoteDeployment(ctx context.Context, req *op.DeploymentPromoteRequest) (*op.DeploymentUpdateReply, error) {
	cmd := state.PromoteDeployment{ID: req.DeploymentID, Groups: req.Groups}
	if req.All {
		cmd.Groups = nil
	} else if len(req.Groups) == 0 {
		return nil, errors.New("no canaries to promote: name the groups, or set All")
	}
	return s.commitDeployment(ctx, req.DeploymentID, cmd)
}

func (s *Server) setAllocHealth(ctx context.Context, req *op.AllocHealthRequest) (*op.DeploymentUpdateReply, error) {
	if len(req.HealthyAllocationIDs)+len(req.UnhealthyAllocationIDs) == 0 {
		return nil, errors.New("must specify at least one healthy/unhealthy allocation ID")
	}
	return s.commitDeployment(ctx, req.DeploymentID, state.JudgeAllocs{
		DeploymentID: req.DeploymentID, Healthy: req.HealthyAllocationIDs, Unhealthy: req.UnhealthyAllocationIDs,
	})
}

func (s *Server) commitDeployment(ctx context.Context, id string, cmd state.Command[state.DeploymentWritten]) (*op.DeploymentUpdateReply, error) {
	if err := checkID("deployment", id); err != nil {
		return nil, err
	}
	written, index, err := state.Commit(ctx, s.gate, cmd)
	return &op.DeploymentUpdateReply{
		WriteMeta: op.WriteMeta{Index: index}, DeploymentModifyIndex: index, RevertedJobVersion: written.RevertedTo,
		EvalID: written.EvalID, EvalCreateIndex: evalIndex(written.EvalID, index),
	}, err
}
