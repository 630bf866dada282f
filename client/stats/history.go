package stats

import (
	"context"
	"maps"
	"sync"
	"time"
)

// A rate is measured over a span of time between these two.
const (
	minSpan = 200 * time.Millisecond
	maxSpan = 10 * time.Second
)

type reading[T any] struct {
	value T
	at    time.Time
}

// span is two readings of the same counters.
type span[T any] struct{ before, after reading[T] }

func (s span[T]) length() time.Duration { return s.after.at.Sub(s.before.at) }

// history remembers recent readings, so that only the first of a series of questions has to wait for a second one.
type history[T any] struct {
	mu     sync.Mutex // guards latest
	latest map[string]span[T]
}

// measure returns a span of the counters called key that ends about now.
func (h *history[T]) measure(ctx context.Context, key string, read func() (T, error)) (s span[T], err error) {
	take := func() (reading[T], error) {
		value, err := read()
		return reading[T]{value, time.Now()}, err
	}
	last, ok := h.recall(key)
	if ok && time.Since(last.after.at) < minSpan {
		return last, nil
	}
	if s.before = last.after; !ok {
		if s.before, err = take(); err != nil {
			return s, err
		}
		select {
		case <-time.After(minSpan):
		case <-ctx.Done():
			return s, ctx.Err()
		}
	}
	if s.after, err = take(); err == nil {
		h.remember(key, s)
	}
	return s, err
}

func (h *history[T]) recall(key string) (span[T], bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.latest, func(_ string, s span[T]) bool { return time.Since(s.after.at) > maxSpan })
	s, ok := h.latest[key]
	return s, ok
}

func (h *history[T]) remember(key string, s span[T]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.latest == nil {
		h.latest = map[string]span[T]{}
	}
	h.latest[key] = s
}
