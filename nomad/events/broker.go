package events

import (
	"errors"
	"sync"

	"github.com/drover-sched/drover/nomad/state"
)

// DefaultBufferSize is how many transactions a broker remembers unless it is told otherwise.
const DefaultBufferSize = 100

// ErrTooSlow ends a subscription whose reader has fallen further behind than the buffer reaches.
var ErrTooSlow = errors.New("the reader of the event stream fell too far behind")

// Broker remembers the events of the latest transactions, and queues new ones for subscribers.
//
// It runs within each write, so it never waits, and finds an event's subscribers
// by lookup: those who follow something else cost that write nothing.
type Broker struct {
	store *state.Store
	size  int

	mu       sync.Mutex      // guards the rest, and the subscriptions
	recent   [][]*Event      // by transaction, oldest first
	replaced <-chan struct{} // of the state that recent is about
	byRoute  map[route]map[*Subscription]struct{}
	open     int
}

// NewBroker follows store for good, and remembers size transactions.
func NewBroker(store *state.Store, size int) *Broker {
	b := &Broker{store: store, size: size, byRoute: map[route]map[*Subscription]struct{}{}}
	store.Subscribe(func(*state.Reader) {}, func(changes *state.Changes) { b.publish(Derive(changes)) })
	return b
}

// Subscribers counts the subscriptions that are open.
func (b *Broker) Subscribers() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.open
}

// followRestore forgets the history of a state that a snapshot has replaced.
func (b *Broker) followRestore() {
	if now := b.store.Replaced(); now != b.replaced {
		b.recent, b.replaced = nil, now
	}
}

func (b *Broker) publish(events []*Event) {
	if len(events) == 0 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.followRestore()
	if b.recent = append(b.recent, events); len(b.recent) > b.size {
		b.recent[0] = nil
		b.recent = b.recent[1:]
	}
	if b.open == 0 {
		return
	}
	for _, e := range events {
		for r := range e.routes() {
			for s := range b.byRoute[r] {
				s.offer(e)
			}
		}
	}
}

// Subscription is one reader's queue.
type Subscription struct {
	broker    *Broker
	namespace string
	routes    map[route]struct{}
	replaced  <-chan struct{}
	ready     chan struct{} // capacity 1: Take has something to say

	queue   []*Event
	backlog int // transactions that were queued since the last Take
	cutOff  bool
}

// Subscribe starts with the remembered events from that index on. Close must follow.
func (b *Broker) Subscribe(filter Filter, from uint64) *Subscription {
	s := &Subscription{broker: b, namespace: filter.Namespace, routes: filter.routes(), ready: make(chan struct{}, 1)}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.followRestore()
	s.replaced = b.replaced
	for _, events := range b.recent {
		for _, e := range events {
			if e.Index >= from && s.follows(e) {
				s.offer(e)
			}
		}
	}
	s.backlog = 0
	for r := range s.routes {
		if b.byRoute[r] == nil {
			b.byRoute[r] = map[*Subscription]struct{}{}
		}
		b.byRoute[r][s] = struct{}{}
	}
	b.open++
	return s
}

func (s *Subscription) follows(e *Event) bool {
	for r := range e.routes() {
		if _, ok := s.routes[r]; ok {
			return true
		}
	}
	return false
}

// offer queues an event once, by however many routes it comes.
func (s *Subscription) offer(e *Event) {
	n := len(s.queue)
	if s.cutOff || s.replaced != s.broker.replaced || !e.within(s.namespace) || n > 0 && s.queue[n-1] == e {
		return
	}
	if n == 0 || s.queue[n-1].Index != e.Index {
		s.backlog++
	}
	s.queue = append(s.queue, e)
	// A small buffer is no reason to drop a reader that keeps up, but for a burst.
	if s.backlog > max(s.broker.size, DefaultBufferSize) {
		s.queue, s.cutOff = nil, true
	}
	select {
	case s.ready <- struct{}{}:
	default:
	}
}

// Ready delivers when Take may have something.
func (s *Subscription) Ready() <-chan struct{} { return s.ready }

// Replaced is closed when a snapshot has replaced the state. No event tells of that, and none follows.
func (s *Subscription) Replaced() <-chan struct{} { return s.replaced }

// Take empties the queue, which holds whole transactions. Its error is ErrTooSlow.
func (s *Subscription) Take() ([]*Event, error) {
	s.broker.mu.Lock()
	defer s.broker.mu.Unlock()
	if s.cutOff {
		return nil, ErrTooSlow
	}
	events := s.queue
	s.queue, s.backlog = nil, 0
	return events, nil
}

// Close ends the subscription. Call it once.
func (s *Subscription) Close() {
	b := s.broker
	b.mu.Lock()
	defer b.mu.Unlock()
	for r := range s.routes {
		if delete(b.byRoute[r], s); len(b.byRoute[r]) == 0 {
			delete(b.byRoute, r)
		}
	}
	b.open--
}
