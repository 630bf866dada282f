package httpapi

import (
	"cmp"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func jobStatusRoutes() []route {
	overviews := list(func(r *op.JobStatusesReply) []*op.JobOverview { return r.Jobs })
	return []route{
		get("/v1/jobs/statuses", op.JobStatuses, jobStatuses, overviews),
		put("/v1/jobs/statuses", op.JobStatuses, jobStatuses, overviews),
	}
}

func jobStatuses(r *request) *op.JobStatusesRequest {
	req := &op.JobStatusesRequest{IncludeChildren: r.strictFlag("include_children"), Standing: r.flag("standing")}
	data := r.readBody()
	if len(data) == 0 {
		return req
	}
	req.Jobs = decode[struct{ Jobs []model.NamespacedID }](r, data).Jobs
	r.require(len(req.Jobs) > 0, "no jobs in request")

	// The request acts in the namespace of its jobs, or in all if they have several.
	fallback := cmp.Or(r.param("namespace"), model.DefaultNamespace)
	if fallback == op.AllNamespaces {
		fallback = model.DefaultNamespace
	}
	for i := range req.Jobs {
		job := &req.Jobs[i]
		if job.Namespace = cmp.Or(job.Namespace, fallback); i == 0 {
			r.query.Set("namespace", job.Namespace)
		} else if job.Namespace != req.Jobs[0].Namespace {
			r.query.Set("namespace", op.AllNamespaces)
		}
	}
	return req
}
