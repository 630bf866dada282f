package consensus

import (
	"time"

	"github.com/hashicorp/raft"
)

// inbox is a transport that has Raft's own loop take every heartbeat which may change this server's term or role.
//
// Raft would handle all of them beside that loop. A new leader's would then raise the term under a loop that
// still leads, which gives its next entry the new term. Two logs would differ where they seem to agree, for good.
type inbox struct {
	*announcer
	node  *Node
	calls chan raft.RPC
	// recent is well short of the silence after which a follower stands for election.
	recent time.Duration
}

// Consumer implements raft.Transport.
func (in inbox) Consumer() <-chan raft.RPC { return in.calls }

// SetHeartbeatHandler implements raft.Transport. A follower still answers its leader at once, however long its disk takes.
func (in inbox) SetHeartbeatHandler(atOnce func(raft.RPC)) {
	in.announcer.SetHeartbeatHandler(func(call raft.RPC) {
		if in.follows(call.Command.(*raft.AppendEntriesRequest).Term) {
			atOnce(call)
		} else {
			in.deliver(call)
		}
	})
}

// follows reports whether this server is a follower in that term, and is not about to stand for election.
func (in inbox) follows(term uint64) bool {
	select {
	case <-in.node.started:
		return in.node.State() == raft.Follower && in.node.CurrentTerm() == term && time.Since(in.node.LastContact()) < in.recent
	default:
		return false
	}
}

// run passes on all other calls, until the node closes.
func (in inbox) run() {
	for {
		select {
		case call := <-in.announcer.Consumer():
			in.deliver(call)
		case <-in.node.closing:
			return
		}
	}
}

func (in inbox) deliver(call raft.RPC) {
	select {
	case in.calls <- call:
	case <-in.node.closing:
	}
}
