package consensus

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"
)

// announcer is a transport that tells followers of a commit at once. Raft would leave that to its
// next append or to a timer, and so delay every client that watches through a follower.
//
// An announcement is an ordinary append without entries. It writes nothing to any disk.
type announcer struct {
	*raft.NetworkTransport
	acks acks

	mu        sync.Mutex // guards the rest
	committed position
	followers map[raft.ServerID]*follower // nil once stopped
	sending   sync.WaitGroup
}

type position struct{ term, index uint64 }

// follower is what one is known to have from this server, as the leader in one term.
type follower struct {
	addr raft.ServerAddress
	next raft.AppendEntriesRequest // follows its last entry, and has the commit that it was last told
	busy bool
}

// due returns the commit that the follower should be told, if there is one. A commit
// of another term says nothing about the entries that this server sent in its own.
func (f *follower) due(committed position) (uint64, bool) {
	index := min(committed.index, f.next.PrevLogEntry)
	return index, committed.term == f.next.Term && index > f.next.LeaderCommitIndex
}

// AppendEntries notes how far a follower has got.
func (a *announcer) AppendEntries(id raft.ServerID, addr raft.ServerAddress, req *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse) error {
	sent := time.Now()
	if err := a.NetworkTransport.AppendEntries(id, addr, req, reply); err != nil || !reply.Success {
		return err
	}
	if a.acks.note(id, ack{req.Term, sent}); len(req.Entries) == 0 {
		return nil
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.followers == nil {
		return nil
	}
	f := a.followers[id]
	if f == nil {
		f = &follower{}
		a.followers[id] = f
	}
	last := req.Entries[len(req.Entries)-1]
	f.addr, f.next = addr, *req
	f.next.Entries, f.next.PrevLogEntry, f.next.PrevLogTerm = nil, last.Index, last.Term
	a.announce(id, f)
	return nil
}

// commit is called with each entry that this server is about to apply.
func (a *announcer) commit(entry *raft.Log) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.committed = position{entry.Term, entry.Index}
	for id, f := range a.followers {
		if f.next.Term < entry.Term && !f.busy {
			delete(a.followers, id)
		}
		a.announce(id, f)
	}
}

// announce has one announcement at a time on its way to a follower. The caller holds mu.
func (a *announcer) announce(id raft.ServerID, f *follower) {
	index, due := f.due(a.committed)
	if !due || f.busy || a.followers == nil {
		return
	}
	f.busy, f.next.LeaderCommitIndex = true, index
	addr, req := f.addr, f.next
	a.sending.Go(func() {
		_ = a.NetworkTransport.AppendEntries(id, addr, &req, &raft.AppendEntriesResponse{}) // Raft's timer makes up for a loss
		a.mu.Lock()
		defer a.mu.Unlock()
		f.busy = false
		a.announce(id, f)
	})
}

// stop waits for the announcements under way. Close the transport first.
func (a *announcer) stop() {
	a.mu.Lock()
	a.followers = nil
	a.mu.Unlock()
	a.sending.Wait()
}
