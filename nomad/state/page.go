package state

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/op"
)

// Listing is the rows of a list, in order, from where a request's NextToken points.
type Listing[T any] struct {
	Rows iter.Seq[*T]
	// Token returns the NextToken that starts a page at this row.
	Token func(*T) string
}

// Where leaves out the rows that keep refuses.
func (l Listing[T]) Where(keep func(*T) bool) Listing[T] {
	return Listing[T]{Rows: where(l.Rows, keep), Token: l.Token}
}

// inNamespace reports whether a list asked for that namespace.
func inNamespace(q *op.QueryOptions, namespace string) bool {
	return q.Namespace == op.AllNamespaces || q.Namespace == namespace
}

// listByName lists a table whose ID is one name. That is the token too.
func listByName[T any](r *Reader, t *table[T], q *op.QueryOptions, name func(*T) string) Listing[T] {
	var from key
	if q.NextToken != "" {
		from = keyOf(q.NextToken)
	}
	return Listing[T]{Rows: t.scanFrom(r, keyOf().prefix(q.Prefix), from, q.Reverse), Token: name}
}

// listByNamespace lists a table whose ID is a namespace and a name. Tokens are "<namespace>.<name>".
func listByNamespace[T any](r *Reader, t *table[T], q *op.QueryOptions, id func(*T) (namespace, name string)) Listing[T] {
	var from key
	if namespace, name, ok := strings.Cut(q.NextToken, "."); ok {
		from = keyOf(namespace, name)
	}
	prefix := keyOf(q.Namespace).prefix(q.Prefix)
	if q.Namespace == op.AllNamespaces {
		prefix = keyOf()
	}
	return Listing[T]{
		Rows: where(t.scanFrom(r, prefix, from, q.Reverse), func(row *T) bool {
			_, name := id(row)
			return strings.HasPrefix(name, q.Prefix)
		}),
		Token: func(row *T) string {
			namespace, name := id(row)
			return namespace + "." + name
		},
	}
}

// birth identifies a row of a table that is listed by age.
type birth struct {
	namespace, id string
	index         uint64
}

func (b birth) key() key { return keyOf().number(b.index).prefix(b.id) }

// listByAge lists a table whose ID is a UUID, oldest first. Tokens are "<create index>.<id>".
func listByAge[T any](r *Reader, t *table[T], byAge *index[T], q *op.QueryOptions, birthOf func(*T) birth) Listing[T] {
	var from key
	digits, id, _ := strings.Cut(q.NextToken, ".")
	if index, err := strconv.ParseUint(digits, 10, 64); err == nil {
		from = birth{id: id, index: index}.key()
	}
	rows := byAge.scanFrom(r, keyOf(), from, q.Reverse)
	if q.Prefix != "" { // few rows match, and their IDs find them without a scan of all
		rows = sortedFrom(t.scan(r, keyOf().prefix(q.Prefix)), byAge.keyOf, from, q.Reverse)
	}
	return Listing[T]{
		Rows: where(rows, func(row *T) bool { return inNamespace(q, birthOf(row).namespace) }),
		Token: func(row *T) string {
			b := birthOf(row)
			return strconv.FormatUint(b.index, 10) + "." + b.id
		},
	}
}

// ListAmong lists a few rows in the order of their IDs, which are the tokens too.
func ListAmong[T any](rows iter.Seq[*T], q *op.QueryOptions, id func(*T) string) Listing[T] {
	var from key
	if q.NextToken != "" {
		from = key(q.NextToken)
	}
	matching := where(rows, func(row *T) bool { return strings.HasPrefix(id(row), q.Prefix) })
	return Listing[T]{Rows: sortedFrom(matching, func(row *T) key { return key(id(row)) }, from, q.Reverse), Token: id}
}

func sortedFrom[T any](rows iter.Seq[*T], keyOf func(*T) key, from key, reverse bool) iter.Seq[*T] {
	direction := 1
	if reverse {
		direction = -1
	}
	rest := where(rows, func(row *T) bool { return from == nil || direction*slices.Compare(keyOf(row), from) >= 0 })
	return slices.Values(slices.SortedFunc(rest, func(a, b *T) int { return direction * slices.Compare(keyOf(a), keyOf(b)) }))
}
