// Package alarm is the loop of a leader duty that acts at times which follow from the state.
package alarm

import (
	"context"
	"sync"
	"time"
)

// retryPause is the rest before an alarm whose action failed rings again.
const retryPause = time.Second

// Clock holds at most one alarm for each key. An alarm costs nothing until it rings.
type Clock[K comparable] struct {
	wake chan struct{} // capacity 1: rung is not empty

	mu     sync.Mutex // guards the rest
	alarms map[K]*alarm
	rung   []K
}

type alarm struct {
	at    time.Time
	timer *time.Timer
}

// New returns a clock with no alarms.
func New[K comparable]() *Clock[K] {
	return &Clock[K]{wake: make(chan struct{}, 1), alarms: map[K]*alarm{}}
}

// Set replaces the key's alarm. The zero time clears it. Set never blocks, so a store's subscriber may call it.
func (c *Clock[K]) Set(key K, at time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(key, at)
}

func (c *Clock[K]) set(key K, at time.Time) {
	if old, ok := c.alarms[key]; ok {
		old.timer.Stop()
		delete(c.alarms, key)
	}
	if at.IsZero() {
		return
	}
	a := &alarm{at: at}
	a.timer = time.AfterFunc(time.Until(at), func() { c.ring(key, a) })
	c.alarms[key] = a
}

func (c *Clock[K]) ring(key K, a *alarm) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.alarms[key] != a: // replaced just in time
	case time.Now().Before(a.at): // the wall clock was set back
		a.timer.Reset(time.Until(a.at))
	default:
		delete(c.alarms, key)
		c.rung = append(c.rung, key)
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// Run calls act for each alarm that rings, one at a time, until ctx ends. Then
// it clears all alarms. The state may have moved on since an alarm rang, so act
// must look again. If act fails, the alarm rings again unless it has been set anew.
func (c *Clock[K]) Run(ctx context.Context, act func(K) error) {
	defer c.clear()
	for {
		select {
		case <-c.wake:
		case <-ctx.Done():
			return
		}
		for _, key := range c.takeRung() {
			if ctx.Err() == nil && act(key) != nil {
				c.retry(key)
			}
		}
	}
}

func (c *Clock[K]) takeRung() []K {
	c.mu.Lock()
	defer c.mu.Unlock()
	rung := c.rung
	c.rung = nil
	return rung
}

func (c *Clock[K]) retry(key K) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, set := c.alarms[key]; !set {
		c.set(key, time.Now().Add(retryPause))
	}
}

func (c *Clock[K]) clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key := range c.alarms {
		c.set(key, time.Time{})
	}
}
