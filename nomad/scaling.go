package nomad

import (
	"cmp"
	"context"
	"strings"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleScaling() {
	op.Handle(&s.handlers, op.ScaleJob, unlessRejecting(s, s.scaleJob))
	handleRead(s, op.JobScaleStatus, jobScaleStatus)
	handleRead(s, op.ListScalingPolicies, listScalingPolicies)
	handleRead(s, op.GetScalingPolicy, getScalingPolicy)
}

func (s *Server) scaleJob(ctx context.Context, req *op.JobScaleRequest) (*op.JobRegisterReply, error) {
	cmd := state.ScaleJob{
		Job: jobNamed(req, req.JobID), Group: req.Target[model.TargetGroup], Count: req.Count,
		Message: req.Message, Error: req.Error, Meta: req.Meta, MaxCount: s.config.Jobs.MaxCount,
	}
	switch {
	case cmp.Or(req.Target[model.TargetNamespace], cmd.Job.Namespace) != cmd.Job.Namespace:
		return nil, op.BadRequest("namespace in payload did not match header")
	case cmp.Or(req.Target[model.TargetJob], cmd.Job.ID) != cmd.Job.ID:
		return nil, op.BadRequest("job ID in payload did not match URL")
	case cmd.Group == "":
		return nil, op.BadRequest("missing task group name for scaling action")
	case req.Count != nil && req.Error:
		return nil, op.BadRequest("scaling action should not contain count if error is true")
	case req.Count != nil && *req.Count < 0:
		return nil, op.BadRequest("scaling action count can't be negative")
	}
	if err := s.refuseUnsupportedJob(cmd.Job); err != nil {
		return nil, err
	}
	if req.JobModifyIndex != 0 {
		cmd.IfIndex = &req.JobModifyIndex
	}
	reply, err := s.commitJob(ctx, cmd)
	s.describeFreshness(&reply.QueryMeta)
	return reply, err
}

func jobScaleStatus(_ context.Context, now *state.Reader, req *op.JobRequest) (*op.JobScaleStatusReply, error) {
	job, ok := now.Job(jobNamed(req, req.JobID))
	if !ok {
		return &op.JobScaleStatusReply{}, nil
	}
	groups := map[string]*model.TaskGroupScaleStatus{}
	for _, group := range job.TaskGroups {
		groups[group.Name] = &model.TaskGroupScaleStatus{Desired: group.Count, Events: now.ScalingEvents(job.Key(), group.Name)}
	}
	for alloc := range now.LiveJobAllocs(job.Key()) {
		if group, ok := groups[alloc.TaskGroup]; ok {
			group.Count(alloc)
		}
	}
	return &op.JobScaleStatusReply{JobScaleStatus: &model.JobScaleStatus{
		JobID: job.ID, Namespace: job.Namespace, JobStopped: job.Stop, TaskGroups: groups,
		JobCreateIndex: job.CreateIndex, JobModifyIndex: job.ModifyIndex,
	}}, nil
}

func listScalingPolicies(ctx context.Context, now *state.Reader, req *op.ScalingPolicyListRequest) (reply *op.ScalingPolicyListReply, err error) {
	reply = &op.ScalingPolicyListReply{}
	list := now.ListScalingPolicies(req.Options()).
		Where(readable(ctx, op.CapListScalingPolicies, func(policy *model.ScalingPolicy) string { return policy.JobKey().Namespace }))
	reply.Policies, err = page(list, req.Options(), &reply.QueryMeta, func(policy *model.ScalingPolicy) *model.ScalingPolicyListStub {
		if req.Job != "" && policy.JobKey().ID != req.Job || !strings.HasPrefix(policy.Type, req.Type) {
			return nil
		}
		return policy.Stub()
	})
	reply.Index = max(now.IndexOfReads(), 1)
	return reply, err
}

func getScalingPolicy(_ context.Context, now *state.Reader, req *op.ScalingPolicyRequest) (*op.ScalingPolicyReply, error) {
	reply := &op.ScalingPolicyReply{}
	if policy, ok := now.ScalingPolicy(req.ID); ok {
		reply.Policy, reply.Index = policy, policy.ModifyIndex
	}
	return reply, nil
}
