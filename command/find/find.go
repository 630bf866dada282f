// Package find turns what a user typed, a whole ID or the start of one, into the one object meant.
package find

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/nomad/api"

	"github.com/drover-sched/drover/command/cmd"
)

// Kind says how to search for one kind of object, whose list has entries of type T.
type Kind[T any] struct {
	Noun     string // singular
	NotFound string // a format that takes the prefix
	UUID     bool   // IDs are UUIDs, not names
	List     func(*api.Client, *api.QueryOptions) ([]T, *api.QueryMeta, error)
	ID       func(T) string
	Table    func(*cmd.Env, []T) cmd.Table // shows the candidates for an ambiguous prefix
}

// Matches lists the objects whose ID is prefix or, if there are none, starts with it.
func (k Kind[T]) Matches(ctx context.Context, env *cmd.Env, prefix string) ([]T, error) {
	query := cmd.Query(ctx, "")
	query.Prefix = prefix
	if k.UUID {
		prefix = strings.ToLower(prefix)
		if !CouldBeUUID(prefix) {
			return nil, nil
		}
		// Agents search by whole bytes. The last digit is compared below.
		query.Prefix = strings.TrimRight(prefix, "-")
		if len(strings.ReplaceAll(prefix, "-", ""))%2 == 1 {
			query.Prefix = strings.TrimRight(query.Prefix[:len(query.Prefix)-1], "-")
		}
	}
	listed, _, err := k.List(env.Client, query)
	if err != nil {
		return nil, fmt.Errorf("Error querying %s: %w", k.Noun, err)
	}
	exact := slices.ContainsFunc(listed, func(item T) bool { return k.ID(item) == prefix })
	return slices.DeleteFunc(listed, func(item T) bool {
		return !strings.HasPrefix(k.ID(item), prefix) || exact && k.ID(item) != prefix
	}), nil
}

// One returns the only match for prefix.
func (k Kind[T]) One(ctx context.Context, env *cmd.Env, prefix string) (match T, err error) {
	if k.UUID && len(prefix) < 2 {
		return match, errors.New("Identifier must contain at least two characters.")
	}
	matches, err := k.Matches(ctx, env, prefix)
	switch {
	case err != nil:
		return match, err
	case len(matches) == 0:
		return match, fmt.Errorf(k.NotFound, prefix)
	case len(matches) > 1:
		return match, fmt.Errorf("Prefix %q matched multiple %ss\n\n%s", prefix, k.Noun, k.Table(env, matches))
	}
	return matches[0], nil
}

// CouldBeUUID reports whether text is two or more characters of the start of a lower-case UUID.
func CouldBeUUID(text string) bool {
	const shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"
	if len(text) < 2 || len(text) > len(shape) {
		return false
	}
	for i, r := range text {
		if shape[i] == '-' && r != '-' || shape[i] == 'x' && !strings.ContainsRune("0123456789abcdef", r) {
			return false
		}
	}
	return true
}
