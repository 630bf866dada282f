package consensus

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/internal/op"
)

// Confirm returns once a majority has acknowledged this server as the leader of a term,
// in answer to something that it sent after the call began. So no later leader had
// written anything by then. Its error is op.ErrNoLeader, or ctx's.
//
// Raft's VerifyLeader is not enough: it also counts an answer to an earlier
// heartbeat, which may have waited in a socket while this server was frozen.
func (n *Node) Confirm(ctx context.Context, term uint64) error {
	for since := time.Now(); n.CurrentTerm() == term; {
		if n.transport.acks.majority(n.Servers(), n.ID, ack{term, since}) {
			return nil
		}
		verdict := make(chan error, 1)
		go func() { verdict <- n.await(n.VerifyLeader()) }() // which sends heartbeats at once
		select {
		case err := <-verdict:
			if err != nil {
				return op.ErrNoLeader
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return op.ErrNoLeader
}

// ack is an append that a follower took as its leader's.
type ack struct {
	term uint64
	sent time.Time
}

// acks has the latest of each follower.
type acks struct {
	mu     sync.Mutex
	latest map[raft.ServerID]ack
}

func (a *acks) note(id raft.ServerID, got ack) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest == nil {
		a.latest = map[raft.ServerID]ack{}
	}
	if old := a.latest[id]; got.term > old.term || got.term == old.term && got.sent.After(old.sent) {
		a.latest[id] = got
	}
}

// majority reports whether most voters, with self, have given an ack of that term which was sent no earlier.
func (a *acks) majority(servers []raft.Server, self raft.ServerID, least ack) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	voters, agreed := 0, 0
	for _, s := range servers {
		if s.Suffrage != raft.Voter {
			continue
		}
		voters++
		if got := a.latest[s.ID]; s.ID == self || got.term == least.term && !got.sent.Before(least.sent) {
			agreed++
		}
	}
	return 2*agreed > voters
}
