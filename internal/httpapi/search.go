package httpapi

import "github.com/drover-sched/drover/internal/op"

func searchRoutes() []route {
	return []route{
		put("/v1/search", op.PrefixSearch, prefixSearch, whole),
		put("/v1/search/fuzzy", op.FuzzySearch, fuzzySearch, whole),
	}
}

type searchBody struct {
	Region, Namespace string
	Context           op.SearchContext
	Prefix, Text      string
}

func (b *searchBody) options() op.QueryOptions {
	return op.QueryOptions{Envelope: op.Envelope{Region: b.Region, Namespace: b.Namespace}}
}

func prefixSearch(r *request) *op.SearchRequest {
	asked := body[searchBody](r)
	r.query.Set("prefix", asked.Prefix) // the options are read from there
	return &op.SearchRequest{QueryOptions: asked.options(), Context: asked.Context}
}

func fuzzySearch(r *request) *op.FuzzySearchRequest {
	asked := body[searchBody](r)
	return &op.FuzzySearchRequest{QueryOptions: asked.options(), Context: asked.Context, Text: asked.Text}
}
