package nomad

import (
	"context"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleEvals() {
	handleRead(s, op.ListEvals, listEvals)
	handleRead(s, op.CountEvals, countEvals)
	handleRead(s, op.GetEval, getEval)
	handleRead(s, op.EvalAllocations, evalAllocations)
}

func readableEvals(ctx context.Context, now *state.Reader, q *op.QueryOptions) state.Listing[model.Evaluation] {
	return now.ListEvals(q).Where(readable(ctx, op.CapReadJob, func(eval *model.Evaluation) string { return eval.Namespace }))
}

func listEvals(ctx context.Context, now *state.Reader, req *op.EvalListRequest) (reply *op.EvalListReply, err error) {
	if req.Filter != "" && (req.FilterJobID != "" || req.FilterEvalStatus != "") {
		return nil, op.BadRequest("Filter expression cannot be used with other filter parameters")
	}
	if err := checkIDPrefix(req.Prefix); err != nil {
		return nil, err
	}
	reply = &op.EvalListReply{}
	reply.Evaluations, err = page(readableEvals(ctx, now, req.Options()), req.Options(), &reply.QueryMeta, func(eval *model.Evaluation) *model.Evaluation {
		if req.FilterJobID != "" && eval.JobID != req.FilterJobID || req.FilterEvalStatus != "" && eval.Status != req.FilterEvalStatus {
			return nil
		}
		return eval
	})
	return reply, err
}

func countEvals(ctx context.Context, now *state.Reader, req *op.QueryOptions) (*op.EvalCountReply, error) {
	all := *req
	all.PerPage, all.NextToken = 0, ""
	reply := &op.EvalCountReply{}
	evals, err := page(readableEvals(ctx, now, &all), &all, &reply.QueryMeta, itself)
	reply.Count = len(evals)
	return reply, err
}

func getEval(_ context.Context, now *state.Reader, req *op.EvalRequest) (*op.EvalReply, error) {
	if err := checkID("eval", req.EvalID); err != nil {
		return nil, err
	}
	reply := &op.EvalReply{}
	if eval, ok := now.Eval(req.EvalID); ok {
		reply.Eval, reply.Index = eval, eval.ModifyIndex
		if req.IncludeRelated {
			reply.Eval = new(*eval)
			reply.Eval.RelatedEvals = relatedEvals(now, eval)
		}
	}
	return reply, nil
}

// relatedEvals returns the evaluations that are linked to one, directly or not, nearest first.
func relatedEvals(now *state.Reader, eval *model.Evaluation) []*model.EvaluationStub {
	var related []*model.EvaluationStub
	seen := map[string]bool{eval.ID: true}
	for queue := []*model.Evaluation{eval}; len(queue) > 0; queue = queue[1:] {
		for _, id := range []string{queue[0].NextEval, queue[0].PreviousEval, queue[0].BlockedEval} {
			if linked, ok := now.Eval(id); ok && !seen[id] {
				seen[id] = true
				related, queue = append(related, linked.Stub()), append(queue, linked)
			}
		}
	}
	return related
}

func evalAllocations(_ context.Context, now *state.Reader, req *op.EvalRequest) (reply *op.AllocListReply, err error) {
	if err := checkID("eval", req.EvalID); err != nil {
		return nil, err
	}
	reply = &op.AllocListReply{Allocations: []*model.AllocListStub{}}
	if eval, ok := now.Eval(req.EvalID); ok {
		list := state.ListAmong(now.EvalAllocs(eval), req.Options(), allocID)
		reply.Allocations, err = page(list, req.Options(), &reply.QueryMeta, (*model.Allocation).Stub)
	}
	return reply, err
}
