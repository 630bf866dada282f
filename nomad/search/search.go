// Package search finds objects by the start of their IDs, or by a part of their
// names. It shows a caller only what the lists of those objects would.
package search

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/state"
)

// prefixLimit is how many IDs of one kind a search by prefix returns.
const prefixLimit = 20

// Config bounds fuzzy searches.
type Config struct {
	FuzzyEnabled  bool
	LimitQuery    int // objects of one kind that may match
	LimitResults  int // matches of one kind
	MinTermLength int
}

// DefaultConfig returns Nomad's limits.
func DefaultConfig() Config {
	return Config{FuzzyEnabled: true, LimitQuery: 20, LimitResults: 100, MinTermLength: 2}
}

// chosen returns the kinds that a request asks for, less those of which its caller can see nothing.
func chosen(now *state.Reader, rights *acl.Rights, namespace string, context op.SearchContext) ([]kind, error) {
	all := kinds(now, rights, namespace)
	asked := slices.DeleteFunc(slices.Clone(all), func(k kind) bool { return context != op.SearchAll && k.context != context })
	if len(asked) == 0 {
		var names []op.SearchContext
		for _, k := range all {
			names = append(names, k.context)
		}
		return nil, fmt.Errorf("context must be one of %v or 'all' for all contexts; got %q", names, context)
	}
	if asked = slices.DeleteFunc(asked, func(k kind) bool { return !k.open }); len(asked) == 0 {
		return nil, op.ErrPermissionDenied
	}
	return asked, nil
}

// ByPrefix answers op.PrefixSearch.
func ByPrefix(now *state.Reader, rights *acl.Rights, req *op.SearchRequest) (*op.SearchReply, error) {
	asked, err := chosen(now, rights, req.Namespace, req.Context)
	if err != nil {
		return nil, err
	}
	reply := &op.SearchReply{Matches: map[op.SearchContext][]string{}, Truncations: map[op.SearchContext]bool{}}
	for _, k := range asked {
		if !k.hasUUIDs || uuid.ValidPrefix(strings.ToLower(req.Prefix)) {
			reply.Matches[k.context], reply.Truncations[k.context] = k.idsWith(req.Prefix)
		}
	}
	return reply, nil
}

func (k kind) idsWith(prefix string) (ids []string, truncated bool) {
	if k.hasUUIDs {
		prefix = strings.ToLower(prefix)
	}
	for found := range k.objects(prefix) {
		if len(ids) == prefixLimit {
			return ids, true
		}
		ids = append(ids, found.id)
	}
	return ids, false
}

// Fuzzy answers op.FuzzySearch. Kinds that have no names are searched by prefix.
func (c Config) Fuzzy(now *state.Reader, rights *acl.Rights, req *op.FuzzySearchRequest) (*op.FuzzySearchReply, error) {
	asked, err := chosen(now, rights, req.Namespace, req.Context)
	switch length := utf8.RuneCountInString(req.Text); {
	case err != nil:
		return nil, err
	case !c.FuzzyEnabled:
		return nil, errors.New("fuzzy search is not enabled")
	case length < c.MinTermLength:
		return nil, fmt.Errorf("fuzzy search query must be at least %d characters, got %d", c.MinTermLength, length)
	}
	reply := &op.FuzzySearchReply{Matches: map[op.SearchContext][]op.FuzzyMatch{}, Truncations: map[op.SearchContext]bool{}}
	for _, k := range asked {
		if k.named {
			c.addNames(reply, k, strings.ToLower(req.Text))
			continue
		}
		ids, truncated := k.idsWith(req.Text)
		matches := make([]op.FuzzyMatch, len(ids))
		for i, id := range ids {
			matches[i].ID = id
		}
		reply.Matches[k.context], reply.Truncations[k.context] = matches, truncated
	}
	return reply, nil
}

// addNames puts first the names that have the text earliest, and of those the shortest.
func (c Config) addNames(reply *op.FuzzySearchReply, k kind, text string) {
	position := func(m op.FuzzyMatch) int { return strings.Index(strings.ToLower(m.ID), text) }
	found, objects, truncated := map[op.SearchContext][]op.FuzzyMatch{}, 0, false
	for candidate := range k.objects("") {
		matches := slices.DeleteFunc(candidate.names(), func(n name) bool { return position(n.FuzzyMatch) < 0 })
		if len(matches) == 0 {
			continue
		}
		if objects++; objects > c.LimitQuery {
			truncated = true
			break
		}
		for _, match := range matches {
			found[match.context] = append(found[match.context], match.FuzzyMatch)
		}
	}
	for context, matches := range found {
		slices.SortStableFunc(matches, func(a, b op.FuzzyMatch) int {
			return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(len(a.ID), len(b.ID)), cmp.Compare(a.ID, b.ID))
		})
		reply.Matches[context] = matches[:min(len(matches), c.LimitResults)]
		truncated = truncated || len(matches) > c.LimitResults
	}
	reply.Truncations[k.context] = truncated
}
