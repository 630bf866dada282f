package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func scalingRoutes() []route {
	return []route{
		put("/v1/job/{id...}/scale", op.ScaleJob, jobScaling, whole),
		get("/v1/job/{id...}/scale", op.JobScaleStatus, namedJob,
			one("job", func(r *op.JobScaleStatusReply) *model.JobScaleStatus { return r.JobScaleStatus })),
		get("/v1/scaling/policies", op.ListScalingPolicies, scalingPolicyQuery,
			list(func(r *op.ScalingPolicyListReply) []*model.ScalingPolicyListStub { return r.Policies })),
		get("/v1/scaling/policy/{id}", op.GetScalingPolicy, namedScalingPolicy,
			one("policy", func(r *op.ScalingPolicyReply) *model.ScalingPolicy { return r.Policy })),
	}
}

func jobScaling(r *request) *op.JobScaleRequest {
	req := body[op.JobScaleRequest](r)
	req.JobID = r.id()
	r.require(req.JobID != "", "missing job ID")
	return req
}

func scalingPolicyQuery(r *request) *op.ScalingPolicyListRequest {
	return &op.ScalingPolicyListRequest{Job: r.param("job"), Type: r.param("type")}
}

func namedScalingPolicy(r *request) *op.ScalingPolicyRequest {
	return &op.ScalingPolicyRequest{ID: r.id()}
}
