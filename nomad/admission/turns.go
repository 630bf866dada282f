package admission

import (
	"context"
	"runtime"
)

// Turns runs work that takes a core for a millisecond or more, such as a signature, on so many
// cores at once. Thousands of such calls would otherwise stand before every heartbeat in the runtime's own queue.
type Turns struct{ taken chan struct{} }

// NewTurns returns turns on that many cores.
func NewTurns(cores int) Turns { return Turns{taken: make(chan struct{}, cores)} }

// Take waits for a turn, in order, and returns what ends it.
func (t Turns) Take(ctx context.Context) (end func(), _ error) {
	select {
	case t.taken <- struct{}{}:
		runtime.Gosched() // other callers come as far as the wait, and brief calls get past them
		return func() { <-t.taken }, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
