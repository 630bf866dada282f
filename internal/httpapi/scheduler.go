package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func schedulerRoutes() []route {
	return []route{
		get("/v1/operator/scheduler/configuration", op.GetSchedulerConfig, optionsOnly, whole),
		put("/v1/operator/scheduler/configuration", op.SetSchedulerConfig, schedulerChange, whole),
		del("/v1/evaluations", op.DeleteEvals, body[op.EvalDeleteRequest], whole),
	}
}

func schedulerChange(r *request) *op.SchedulerSetRequest {
	req := &op.SchedulerSetRequest{Config: *body[model.SchedulerConfiguration](r), CAS: r.query.Has("cas")}
	req.Config.ModifyIndex = option(r, "cas", parseUint64, "Error parsing cas value")
	return req
}
