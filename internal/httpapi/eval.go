package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func evalRoutes() []route {
	return []route{
		get("/v1/evaluations", op.ListEvals, evalQuery, evals),
		get("/v1/evaluations/count", op.CountEvals, optionsOnly, whole),
		get("/v1/evaluation/{id}", op.GetEval, namedEval, one("eval", func(r *op.EvalReply) *model.Evaluation { return r.Eval })),
		get("/v1/evaluation/{id}/allocations", op.EvalAllocations, namedEval, allocStubs),
	}
}

func evalQuery(r *request) *op.EvalListRequest {
	return &op.EvalListRequest{FilterJobID: r.param("job"), FilterEvalStatus: model.EvalStatus(r.param("status"))}
}

func namedEval(r *request) *op.EvalRequest {
	return &op.EvalRequest{EvalID: r.id(), IncludeRelated: r.looseFlag("related")}
}

func evals(r *op.EvalListReply) (any, error) { return orEmpty(r.Evaluations), nil }
