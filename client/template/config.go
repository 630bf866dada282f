package template

import (
	"time"

	"github.com/drover-sched/drover/client/consul"
	"github.com/drover-sched/drover/internal/model"
)

// Config is the client's template block, and where its templates get their data. It has no defaults.
type Config struct {
	Consul *consul.Agent
	// LendConsulToken lets the templates of a task that has no token use the agent's.
	LendConsulToken bool

	// Denylist holds globs of the functions that fail when called.
	Denylist []string
	// Unconfined lets paths leave the allocation's directory.
	Unconfined bool
	// Wait applies to templates without a wait block, and WaitBounds, if set, to those with one.
	Wait       Wait
	WaitBounds *Wait
	// MaxStale is how far a server that answers may lag behind its leader. Zero always asks the leader.
	MaxStale       time.Duration
	BlockQueryWait time.Duration
	ConsulRetry    Retry
	NomadRetry     Retry
	VaultRetry     Retry
}

// Wait puts off a write until the data has been quiet for Min, but no longer than Max.
type Wait struct{ Min, Max time.Duration }

// waitFor returns the wait of a template with the given block, which may be nil.
func (c *Config) waitFor(block *model.WaitConfig) Wait {
	if block == nil || block.Min == nil {
		return c.Wait
	}
	wait := Wait{Min: *block.Min, Max: 4 * *block.Min}
	if block.Max != nil {
		wait.Max = *block.Max
	}
	if bounds := c.WaitBounds; bounds != nil {
		wait.Min, wait.Max = max(wait.Min, bounds.Min), max(wait.Max, bounds.Min)
		if bounds.Max > 0 {
			wait.Max = min(wait.Max, bounds.Max)
		}
	}
	return wait
}

// due returns when to write data that changed first and last at the given times.
func (w Wait) due(first, last time.Time) time.Time {
	return first.Add(min(last.Sub(first)+w.Min, w.Max))
}

// Retry is how a failed lookup is repeated. A zero Attempts or MaxBackoff is no limit.
type Retry struct {
	Attempts            int
	Backoff, MaxBackoff time.Duration
}

// pause returns how long to wait after so many failures in a row, or false to give up.
func (r Retry) pause(failures int) (time.Duration, bool) {
	const longest = 24 * time.Hour // keeps the doubling from overflowing
	pause := max(r.Backoff, time.Millisecond)
	for i := 1; i < failures && pause < longest; i++ {
		pause *= 2
	}
	if r.MaxBackoff > 0 {
		pause = min(pause, r.MaxBackoff)
	}
	return pause, r.Attempts == 0 || failures <= r.Attempts
}
