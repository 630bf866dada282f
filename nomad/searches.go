package nomad

import (
	"context"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/search"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleSearches() {
	handleRead(s, op.PrefixSearch, func(ctx context.Context, now *state.Reader, req *op.SearchRequest) (*op.SearchReply, error) {
		return search.ByPrefix(now, rightsOf(ctx), req)
	})
	handleRead(s, op.FuzzySearch, func(ctx context.Context, now *state.Reader, req *op.FuzzySearchRequest) (*op.FuzzySearchReply, error) {
		return s.config.Search.Fuzzy(now, rightsOf(ctx), req)
	})
}
