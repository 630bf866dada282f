package httpapi

import "github.com/drover-sched/drover/internal/op"

func launchRoutes() []route {
	return []route{
		put("/v1/job/{id...}/dispatch", op.DispatchJob, jobDispatch, whole),
		put("/v1/job/{id...}/dispatch/payload", op.DispatchJob, payloadDispatch, whole),
		put("/v1/job/{id...}/periodic/force", op.ForcePeriodic, forcedLaunch, whole),
		put("/v1/system/gc", op.CollectGarbage, optionsOnly, nothing),
		unindexed(put("/v1/system/reconcile/summaries", op.ReconcileSummaries, optionsOnly, nothing)),
	}
}

func jobDispatch(r *request) *op.JobDispatchRequest {
	req := body[op.JobDispatchRequest](r)
	r.require(req.JobID == "" || req.JobID == r.id(), "Job ID does not match")
	req.JobID = r.id()
	return req
}

// payloadDispatch takes the whole body, byte for byte, as the payload.
func payloadDispatch(r *request) *op.JobDispatchRequest {
	return &op.JobDispatchRequest{JobID: r.id(), Payload: r.rawBody()}
}

func forcedLaunch(r *request) *op.PeriodicForceRequest {
	return &op.PeriodicForceRequest{JobID: r.id()}
}
