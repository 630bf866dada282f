package admission

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// newsPerCore is how many nodes a second hear of new allocations, for each core of the server.
	newsPerCore = 1000
	// newsAtOnce is how many do so without a wait.
	newsAtOnce = 500
	// slowdown divides both while the scheduler is behind: it needs the cores, and has more news to come.
	slowdown = 5
)

// Pacer spaces out the news that a server gives its nodes. Each piece brings a fetch and a report,
// which cost nearly as much for one allocation as for ten. While a node waits its news gathers,
// so a fleet that changes fast costs less for each change, and leaves time for other calls.
type Pacer struct {
	limiter *rate.Limiter
	waiting atomic.Int64
}

// NewPacer returns the pacer of a server with that many cores.
func NewPacer(cores int) *Pacer {
	return &Pacer{limiter: rate.NewLimiter(rate.Limit(cores*newsPerCore), newsAtOnce)}
}

// Wait returns at a node's turn, or early if ctx does not last until then.
func (p *Pacer) Wait(ctx context.Context, schedulerBehind bool) {
	cost := 1
	if schedulerBehind {
		cost = slowdown
	}
	if p.limiter.AllowN(time.Now(), cost) {
		return
	}
	p.waiting.Add(1)
	defer p.waiting.Add(-1)
	_ = p.limiter.WaitN(ctx, cost) // the news goes out either way
}

// Waiting counts the nodes whose news is held back.
func (p *Pacer) Waiting() int { return int(p.waiting.Load()) }
