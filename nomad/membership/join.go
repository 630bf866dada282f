package membership

import (
	"context"
	"fmt"
	"time"
)

// Join contacts servers by their gossip addresses, and returns how many answered. It fails only if none did.
func (p *Pool) Join(ctx context.Context, addrs []string) (int, error) {
	type result struct {
		joined int
		err    error
	}
	done := make(chan result, 1)
	// Serf cannot be interrupted, and a silent address must not hold up a shutdown. It ends by its own timeout.
	go func() {
		joined, err := p.serf.Join(addrs, true)
		done <- result{joined, err}
	}()
	select {
	case r := <-done:
		return r.joined, r.err
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
}

// Retry says whom to join, and how persistently.
type Retry struct {
	Addrs    []string
	Interval time.Duration
	Max      int // repeats after which to give up, if nobody has answered; 0 for no limit
}

// RetryJoin joins until the expected servers are there, or ctx ends. One answer is
// not enough, since a list that all servers share has this one's own address too.
func (p *Pool) RetryJoin(ctx context.Context, retry Retry) error {
	wanted := max(serverOf(p.Self()).Expect, 2)
	answered := false
	for repeats := 0; len(retry.Addrs) > 0; repeats++ {
		_, err := p.Join(ctx, retry.Addrs)
		switch answered = answered || err == nil; {
		case ctx.Err() != nil: // the agent is stopping, which is no failure to join
		case answered && len(p.roster.Servers().Alive()) >= wanted:
			return nil
		case !answered && retry.Max > 0 && repeats >= retry.Max:
			return fmt.Errorf("no server answered in %d attempts to join: %w", repeats+1, err)
		case !answered:
			p.logger.Warn("cannot join any server", "retry", retry.Interval, "error", err)
		}
		select {
		case <-time.After(retry.Interval):
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}
