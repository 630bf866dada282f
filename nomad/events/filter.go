package events

import (
	"iter"

	"github.com/drover-sched/drover/internal/op"
)

// Filter is what a subscriber asks for.
type Filter struct {
	Namespace string // or op.AllNamespaces
	Topics    map[op.Topic][]string
}

// route is a topic and a key, of which either may be the wildcard.
type route struct {
	topic op.Topic
	key   string
}

func (f Filter) routes() map[route]struct{} {
	routes := map[route]struct{}{}
	for topic, keys := range f.Topics {
		for _, key := range keys {
			routes[route{topic, key}] = struct{}{}
		}
	}
	return routes
}

// routes yields all under which the event can be asked for.
func (e *Event) routes() iter.Seq[route] {
	return func(yield func(route) bool) {
		for _, topic := range [...]op.Topic{e.Topic, op.AllTopics} {
			if !yield(route{topic, op.AllKeys}) || !yield(route{topic, e.Key}) {
				return
			}
			for _, key := range e.FilterKeys {
				if !yield(route{topic, key}) {
					return
				}
			}
		}
	}
}

func (e *Event) within(namespace string) bool {
	return e.Namespace == "" || e.Namespace == namespace || namespace == op.AllNamespaces
}
