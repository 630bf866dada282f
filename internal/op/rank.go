package op

import (
	"net/http"
	"time"
)

// Rank says what becomes of a call when there are more than a server can take.
type Rank uint8

const (
	// Ordinary calls queue, and are refused once their queue is full.
	Ordinary Rank = iota
	// NewWork is ordinary, and is also refused while the leader is short of memory or far behind with scheduling.
	NewWork
	// OfNodes are the calls by which nodes keep in step. They queue apart, and are
	// never refused: each node makes few at a time, so the fleet's size bounds them.
	OfNodes
	// Joining is like OfNodes, in a queue of its own: a node does not heartbeat until it has registered.
	Joining
	// Vital calls keep nodes, locks and the quorum alive. They are brief, and wait behind no others.
	Vital
)

// Refusable reports whether a call may fail with Busy.
func (r Rank) Refusable() bool { return r == Ordinary || r == NewWork }

// Rank returns the operation's rank.
func (d *Decl) Rank() Rank {
	switch d {
	case RegisterJob.Decl, DispatchJob.Decl, ForcePeriodic.Decl:
		return NewWork
	case WatchAllocs.Decl, FetchAllocs.Decl, ReportAllocs.Decl, EmitNodeEvents.Decl, UpdateDrain.Decl,
		SignIdentities.Decl, RegisterServices.Decl, DeleteService.Decl:
		return OfNodes
	case RegisterNode.Decl:
		return Joining
	case Heartbeat.Decl, RenewLock.Decl, Ping.Decl, GetRaftStats.Decl:
		return Vital
	}
	return Ordinary
}

// RetryAfter is how long a caller should rest after Busy.
const RetryAfter = time.Second

// Busy returns the error, with status 429, of a call that was refused for load. It had no effect, and can be repeated.
func Busy(format string, args ...any) error {
	return Errorf(http.StatusTooManyRequests, "too busy, try again later: "+format, args...)
}
