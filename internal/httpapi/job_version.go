package httpapi

import (
	"net/http"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func jobVersionRoutes() []route {
	return []route{
		{http.MethodPut, "/v1/job/{id...}/revert", revertJob},
		put("/v1/job/{id...}/stable", op.SetJobStability, jobStability, whole),
		unindexed(put("/v1/job/{id...}/versions/{tag}/tag", op.TagJobVersion, jobTag, whole)),
		unindexed(del("/v1/job/{id...}/versions/{tag}/tag", op.TagJobVersion, jobUntag, whole)),
	}
}

// revertJob answers with the headers of a read, as Nomad does.
func revertJob(r *request) (any, error) {
	req := body[op.JobRevertRequest](r)
	r.requireSameJob(req.JobID)
	reply, err := call(r, op.RevertJob, req)
	if err == nil {
		setMetaHeaders(r.out.Header(), op.GetJob.Answerer, reply)
	}
	return reply, err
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
