package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func allocRoutes() []route {
	return []route{
		get("/v1/allocations", op.ListAllocs, allocQuery, allocStubs),
		get("/v1/allocation/{id}", op.GetAlloc, namedAlloc, wholeAlloc),
		put("/v1/allocation/{id}/stop", op.StopAlloc, allocStop, whole),

		put("/v1/client/allocation/{id}/signal", op.SignalAlloc, allocSignal, whole),
		put("/v1/client/allocation/{id}/restart", op.RestartAlloc, allocRestart, whole),
		on(anyMethod, "/v1/client/allocation/{id}/gc", op.CollectAlloc, onAlloc, nothing),
		on(anyMethod, "/v1/client/gc", op.CollectAllAllocs, onNode, nothing),
	}
}

func allocQuery(r *request) *op.AllocListRequest {
	return &op.AllocListRequest{Fields: &op.AllocFields{Resources: r.flag("resources"), TaskStates: r.flagOr("task_states", true)}}
}

func namedAlloc(r *request) *op.AllocRequest { return &op.AllocRequest{AllocID: r.id()} }

func allocStop(r *request) *op.AllocStopRequest {
	return &op.AllocStopRequest{AllocID: r.id(), NoShutdownDelay: r.flag("no_shutdown_delay"), Reschedule: r.flag("reschedule")}
}

func allocSignal(r *request) *op.AllocSignalRequest {
	req := body[op.AllocSignalRequest](r)
	req.OnAlloc = *onAlloc(r)
	return req
}

func allocRestart(r *request) *op.AllocRestartRequest {
	req := optionalBody[op.AllocRestartRequest](r)
	req.OnAlloc = *onAlloc(r)
	return req
}

func allocStubs(r *op.AllocListReply) (any, error) { return orEmpty(r.Allocations), nil }

func wholeAlloc(r *op.AllocReply) (any, error) {
	if r.Alloc == nil {
		return nil, notFound("alloc")
	}
	return plainAlloc(r.Alloc)
}

func wholeAllocs(r *op.AllocsReply) (any, error) { return each(r.Allocs, plainAlloc) }

// plainAlloc returns an allocation as HTTP shows it.
func plainAlloc(stored *model.Allocation) (_ *model.Allocation, err error) {
	alloc := *stored.WithOlderResources()
	alloc.Job, err = plainJob(alloc.Job)
	return &alloc, err
}
