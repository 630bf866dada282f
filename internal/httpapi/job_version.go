package httpapi

import (
	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func jobVersionRoutes() []route {
	return []route{
		put("/v1/job/{id...}/revert", op.RevertJob, jobRevert, whole),
		put("/v1/job/{id...}/stable", op.SetJobStability, jobStability, whole),
		put("/v1/job/{id...}/versions/{tag}/tag", op.TagJobVersion, jobTag, whole),
		del("/v1/job/{id...}/versions/{tag}/tag", op.TagJobVersion, jobUntag, whole),
	}
}

func jobRevert(r *request) *op.JobRevertRequest {
	req := body[op.JobRevertRequest](r)
	r.requireSameJob(req.JobID)
	return req
}

func jobStability(r *request) *op.JobStabilityRequest {
	req := body[op.JobStabilityRequest](r)
	r.requireSameJob(req.JobID)
	return req
}

// requireSameJob checks that a body names the path's job.
func (r *request) requireSameJob(id string) {
	r.require(id != "", "JobID must be specified")
	r.require(id == r.id(), "Job ID does not match")
}

func jobTag(r *request) *op.JobTagRequest {
	in, req := body[api.TagVersionRequest](r), jobUntag(r)
	req.Version, req.Tag = in.Version, &model.JobVersionTag{Name: req.Name, Description: in.Description}
	return req
}

func jobUntag(r *request) *op.JobTagRequest {
	return &op.JobTagRequest{JobID: r.id(), Name: r.path("tag")}
}
