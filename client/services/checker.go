package services

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

const (
	// firstProbeAfter gives a task a moment to listen: a probe that comes too early costs a deployment a whole interval.
	firstProbeAfter = 500 * time.Millisecond
	minInterval     = time.Second // servers refuse less
)

// Checker runs one allocation's checks, and holds their latest results. Its methods are safe for concurrent use.
type Checker struct {
	tell    func(context.Context, lifecycle.Event)
	consul  Monitor
	exec    Exec
	running sync.WaitGroup

	mu     sync.Mutex // guards checks and their fields
	checks map[string]*scheduled
}

type scheduled struct {
	check  Check
	cancel context.CancelFunc
	latest *model.CheckResult
}

// NewChecker returns a Checker that gives each outcome to tell, which must return when its context ends.
func NewChecker(tell func(context.Context, lifecycle.Event), consul Monitor, exec Exec) *Checker {
	return &Checker{tell: tell, consul: consul, exec: exec, checks: map[string]*scheduled{}}
}

// Want has just these checks run, until ctx ends. One that is unchanged keeps its schedule.
func (c *Checker) Want(ctx context.Context, checks []Check) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.checks, func(id string, s *scheduled) bool {
		gone := !slices.ContainsFunc(checks, func(check Check) bool { return check.Labels.ID == id })
		if gone {
			s.cancel()
		}
		return gone
	})
	for _, check := range checks {
		s := &scheduled{check: check, latest: check.result(model.CheckPending, "nomad: waiting to run")}
		if old, ok := c.checks[check.Labels.ID]; ok {
			if reflect.DeepEqual(old.check, check) {
				continue
			}
			old.cancel()
			s.latest = old.latest
		}
		wanted, cancel := context.WithCancel(ctx)
		s.cancel, c.checks[check.Labels.ID] = cancel, s
		if check.Consul == nil {
			c.running.Go(func() { c.keepProbing(wanted, s) })
			continue
		}
		c.running.Go(func() { c.follow(wanted, check) })
		if check.Consul.Script != nil {
			c.running.Go(func() { c.keepRunning(wanted, check) })
		}
	}
}

func (c *Checker) keepProbing(ctx context.Context, s *scheduled) {
	for next := time.After(firstProbeAfter); ; {
		select {
		case <-next:
		case <-ctx.Done():
			return
		}
		next = time.After(max(s.check.Interval, minInterval))
		result := s.check.probe(ctx)
		if ctx.Err() != nil {
			return
		}
		c.mu.Lock()
		s.latest = result
		c.mu.Unlock()
		c.tell(ctx, lifecycle.Checked{ID: result.ID, Passed: result.Status == model.CheckSuccess})
	}
}

// Results returns each check's latest result, by its ID. Those of Consul's checks are Consul's to show.
func (c *Checker) Results() map[string]*model.CheckResult {
	c.mu.Lock()
	defer c.mu.Unlock()
	results := make(map[string]*model.CheckResult, len(c.checks))
	for id, s := range c.checks {
		if s.check.Consul == nil {
			results[id] = s.latest
		}
	}
	return results
}

// Wait returns once the checks have ended, as they do with the contexts given to Want.
func (c *Checker) Wait() { c.running.Wait() }
