package op

import "github.com/drover-sched/drover/internal/model"

// Evaluations.
var (
	ListEvals       = read[*EvalListRequest, EvalListReply]("Eval.List", inNamespace(CapReadJob).filtered())
	CountEvals      = read[*QueryOptions, EvalCountReply]("Eval.Count", inNamespace(CapReadJob).filtered())
	GetEval         = read[*EvalRequest, EvalReply]("Eval.GetEval", inNamespace(CapReadJob))
	EvalAllocations = read[*EvalRequest, AllocListReply]("Eval.Allocations", inNamespace(CapReadJob))
)

type EvalListRequest struct {
	QueryOptions
	FilterJobID      string
	FilterEvalStatus model.EvalStatus
}

type EvalListReply struct {
	QueryMeta
	Evaluations []*model.Evaluation
}

type EvalCountReply struct {
	QueryMeta
	Count int
}

type EvalRequest struct {
	QueryOptions
	EvalID         string
	IncludeRelated bool
}

type EvalReply struct {
	QueryMeta
	Eval *model.Evaluation
}
