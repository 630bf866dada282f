package nomad

import (
	"cmp"
	"context"
	"net/http"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// evalsPerEntry bounds the Raft entries of a deletion by filter.
const evalsPerEntry = 4096

func (s *Server) handleSchedulerConfig() {
	handleRead(s, op.GetSchedulerConfig, func(_ context.Context, now *state.Reader, _ *op.QueryOptions) (*op.SchedulerConfigReply, error) {
		return &op.SchedulerConfigReply{SchedulerConfig: now.SchedulerConfig()}, nil
	})
	op.Handle(&s.handlers, op.SetSchedulerConfig, s.setSchedulerConfig)
	op.Handle(&s.handlers, op.DeleteEvals, s.deleteEvals)
}

func (s *Server) setSchedulerConfig(ctx context.Context, req *op.SchedulerSetRequest) (*op.SchedulerSetReply, error) {
	config := req.Config
	config.SchedulerAlgorithm = cmp.Or(config.SchedulerAlgorithm, model.AlgorithmBinpack)
	if !config.SchedulerAlgorithm.Valid() {
		return nil, op.BadRequest("invalid scheduler algorithm: %s", config.SchedulerAlgorithm)
	}
	updated, index, err := state.Commit(ctx, s.gate, state.SetSchedulerConfig{Config: config, CheckIndex: req.CAS})
	return &op.SchedulerSetReply{WriteMeta: op.WriteMeta{Index: index}, Updated: updated}, err
}

// unlessRejecting guards a handler that brings new work, against all but management tokens.
// It refuses before Raft is involved, as the setting is there to shed load.
func unlessRejecting[Req op.Request, Reply any](s *Server, handle func(context.Context, Req) (*Reply, error)) func(context.Context, Req) (*Reply, error) {
	return func(ctx context.Context, req Req) (*Reply, error) {
		exempt := s.config.ACL.Enabled && rightsOf(ctx).Management()
		if !exempt && s.store.Read().SchedulerConfig().RejectJobRegistration {
			return nil, op.Errorf(http.StatusForbidden, "job registration, dispatch, and scale are disabled by the scheduler configuration")
		}
		return handle(ctx, req)
	}
}

func (s *Server) deleteEvals(ctx context.Context, req *op.EvalDeleteRequest) (*op.EvalDeleteReply, error) {
	if (len(req.EvalIDs) == 0) == (req.Filter == "") {
		return nil, op.BadRequest("evals must be deleted by either ID or filter")
	}
	reply := &op.EvalDeleteReply{}
	remove := func(cmd state.DeleteEvals) error {
		count, index, err := state.Commit(ctx, s.gate, cmd)
		reply.Count, reply.Index = reply.Count+count, index
		return err
	}
	if req.Filter == "" {
		return reply, remove(state.DeleteEvals{IDs: req.EvalIDs})
	}

	now := s.store.Read()
	for q := (&op.QueryOptions{Envelope: req.Envelope, Filter: req.Filter, PerPage: evalsPerEntry}); ; {
		var meta op.QueryMeta
		evals, err := page(now.ListEvals(q), q, &meta, itself)
		if err != nil {
			return nil, err
		}
		cmd := state.DeleteEvals{SkipMissing: true}
		for _, eval := range evals {
			cmd.IDs = append(cmd.IDs, eval.ID)
		}
		if err := remove(cmd); err != nil || meta.NextToken == "" {
			return reply, err
		}
		q.NextToken = meta.NextToken
	}
}
