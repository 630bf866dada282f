package httpapi

import "github.com/drover-sched/drover/internal/op"

// view picks the response from an operation's reply, which it must not change.
type view[Reply any] func(*Reply) (any, error)

// whole sends the reply as it is.
func whole[Reply any](reply *Reply) (any, error) { return reply, nil }

// nothing sends an empty body.
func nothing[Reply any](*Reply) (any, error) { return nil, nil }

// one sends an object, or "<noun> not found" with status 404.
func one[Reply, T any](noun string, pick func(*Reply) *T) view[Reply] {
	return func(reply *Reply) (any, error) {
		if object := pick(reply); object != nil {
			return object, nil
		}
		return nil, notFound(noun)
	}
}

// list sends a list, which is [] and not null when it is empty.
func list[Reply, T any](pick func(*Reply) []T) view[Reply] {
	return func(reply *Reply) (any, error) { return orEmpty(pick(reply)), nil }
}

func notFound(noun string) error { return op.NotFound("%s not found", noun) }

func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// each returns a new list of the converted items.
func each[T any](items []T, convert func(T) (T, error)) (converted []T, err error) {
	converted = make([]T, len(items))
	for i, item := range items {
		if converted[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return converted, nil
}
