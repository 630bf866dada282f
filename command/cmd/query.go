package cmd

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/internal/quote"
)

// Query gives the options for a read in a namespace. An empty one is the user's.
// Once an object is found, pass its own namespace: the user's may be *.
func Query(ctx context.Context, namespace string) *api.QueryOptions {
	return (&api.QueryOptions{Namespace: namespace}).WithContext(ctx)
}

// Write is Query for writes.
func Write(ctx context.Context, namespace string) *api.WriteOptions {
	return (&api.WriteOptions{Namespace: namespace}).WithContext(ctx)
}

// Page holds the flags that select part of a list.
type Page struct {
	size          uint
	token, filter string
}

// Page declares -per-page, -page-token and -filter.
func (f *Flags) Page(page *Page) {
	f.UintVar(&page.size, "per-page", 0, "List at most this `number` of results.")
	f.StringVar(&page.token, "page-token", "", "Start at the `token` that the previous page gave.")
	f.StringVar(&page.filter, "filter", "", "List only what matches the `expression`.")
}

// Query gives the options that read the page.
func (p Page) Query(ctx context.Context) *api.QueryOptions {
	query := Query(ctx, "")
	query.PerPage, query.NextToken, query.Filter = int32(min(p.size, math.MaxInt32)), p.token, p.filter
	query.Params = map[string]string{}
	return query
}

// NextPage prints the command for the next page, if there is one. It leaves out an ACL token.
func (e *Env) NextPage(meta *api.QueryMeta) {
	if meta.NextToken == "" {
		return
	}
	var words []string
	for i := 0; i < len(e.commandArgs); i++ {
		switch name, _, hasValue := strings.Cut(e.commandArgs[i], "="); {
		case !slices.Contains([]string{"-page-token", "--page-token", "-token", "--token"}, name):
			words = append(words, e.commandArgs[i])
		case !hasValue:
			i++
		}
	}
	e.Printf("\nResults have been paginated. To get the next page run:\n\nnomad %s %s",
		e.commandName, ShellWords(append(words, "-page-token", meta.NextToken)...))
}

// ShellWords joins arguments so that a shell reads them back unchanged.
func ShellWords(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = quote.Word(word)
	}
	return strings.Join(quoted, " ")
}
