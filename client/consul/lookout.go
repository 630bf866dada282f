package consul

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
)

const (
	// firstLookTimeout is as long as a Consul that does not answer can hold up the agent's start.
	firstLookTimeout = 500 * time.Millisecond
	// recallFor is how long after the agent's start a Consul that an earlier agent saw is still expected.
	recallFor = 10 * time.Minute
)

// Lookout says what Consul gives the node. It keeps to its last sighting while Consul is away, even
// across a restart of the agent: otherwise the node would be unfit for the system jobs that it is running.
type Lookout struct {
	Agent *Agent
	// Path is the file that holds the last sighting.
	Path   string
	Logger hclog.Logger

	found   atomic.Bool
	began   time.Time
	last    Description
	failing bool
}

// Found reports whether Consul has ever answered Look. It may be called at any time.
func (l *Lookout) Found() bool { return l.found.Load() }

// Look returns the node's description. Calls must not overlap.
func (l *Lookout) Look(ctx context.Context) Description {
	first := l.began.IsZero()
	if first {
		l.began = time.Now()
		text, _ := os.ReadFile(l.Path)
		_ = json.Unmarshal(text, &l.last) // without it, Consul has not been seen
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, firstLookTimeout)
		defer cancel()
	}
	seen, err := l.Agent.describe(ctx)
	if err == nil {
		if !l.found.Swap(true) || l.failing {
			l.Logger.Info("Consul is available", "version", seen.Attributes["consul.version"])
		}
		l.failing = false
		return l.keep(seen)
	}
	expected := l.last.Attributes != nil || !Absent(err)
	if expected && !first && !l.failing && !errors.Is(err, context.Canceled) {
		l.Logger.Warn("Consul is not available", "error", err)
		l.failing = true
	}
	if !l.Found() && time.Since(l.began) > recallFor {
		return l.keep(Description{})
	}
	return l.last
}

func (l *Lookout) keep(seen Description) Description {
	if !reflect.DeepEqual(seen, l.last) {
		text, _ := json.Marshal(seen) // it holds only text
		if err := os.WriteFile(l.Path, text, 0o600); err != nil {
			l.Logger.Warn("cannot store what is known of Consul", "error", err)
		}
	}
	l.last = seen
	return seen
}
