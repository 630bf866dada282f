package evalqueue

import (
	"maps"
	"slices"
)

// Census has the IDs of the evaluations in each part of the queue. Some may have ended.
type Census struct {
	Ready   []string // wait for a planner
	Running []string
	Behind  []string // wait for another of their job
	Blocked []string
	Delayed []string
}

// Census returns what the queue holds now.
func (q *Queue) Census() Census {
	q.mu.Lock()
	defer q.mu.Unlock()
	c := Census{
		Running: slices.Collect(maps.Keys(q.running)),
		Blocked: q.blocked.waiting(),
		Delayed: slices.Collect(maps.Keys(q.delayed)),
	}
	for _, t := range slices.Concat(q.ready, q.parked) {
		c.Ready = append(c.Ready, t.evalID)
	}
	for _, lane := range q.lanes {
		for _, t := range lane {
			c.Behind = append(c.Behind, t.evalID)
		}
	}
	return c
}
