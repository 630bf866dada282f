package consensus

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/internal/op"
)

// Servers returns the members of the cluster, as far as this one knows.
func (n *Node) Servers() []raft.Server { return serversOf(n.Raft) }

func serversOf(r *raft.Raft) []raft.Server {
	return r.GetConfiguration().Configuration().Servers // read from memory, and cannot fail
}

// Lists reports whether a server is among them.
func (n *Node) Lists(id raft.ServerID) bool {
	return slices.ContainsFunc(n.Servers(), func(s raft.Server) bool { return s.ID == id })
}

// Found forms a new cluster of those voters. It fails if this server has been in one.
func (n *Node) Found(voters []raft.Server) error {
	if err := n.await(n.BootstrapCluster(raft.Configuration{Servers: voters})); err != nil {
		return err
	}
	return n.campaign()
}

// Record lists a server at an address, or removes it if that is empty. A known server
// keeps its vote, and a new one has none. Only the leader can.
func (n *Node) Record(ctx context.Context, id raft.ServerID, addr raft.ServerAddress) error {
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case addr == "":
		return n.await(n.RemoveServer(id, 0, enqueueTimeout))
	}
	return n.await(n.AddNonvoter(id, addr, 0, enqueueTimeout))
}

// HandOver makes a voter the leader, or with nil the one that is most up to date.
func (n *Node) HandOver(to *raft.Server) error {
	if to == nil {
		return n.await(n.LeadershipTransfer())
	}
	return n.await(n.LeadershipTransferToServer(to.ID, to.Address))
}

// Progress returns where this server stands.
func (n *Node) Progress() *op.RaftStats {
	_, leader := n.LeaderWithID()
	stats := &op.RaftStats{LeaderID: string(leader), LastIndex: n.LastIndex(), LastContact: -1}
	stats.HasState = stats.LastIndex > 0
	if cluster, ok := n.store.Read().Cluster(); ok {
		stats.ClusterID = cluster.ClusterID
	}
	stats.LastTerm, _ = strconv.ParseUint(n.Stats()["last_log_term"], 10, 64) // Raft gives it only as text
	if contact := n.LastContact(); leader == n.ID {
		stats.LastContact = 0
	} else if !contact.IsZero() {
		stats.LastContact = time.Since(contact)
	}
	return stats
}

// directory tells the transport where to dial. Raft's own record is out of date when
// servers have moved, and cannot be corrected before they have elected a leader.
type directory struct {
	self   raft.Server
	locate func(raft.Server) raft.ServerAddress
	raft   atomic.Pointer[raft.Raft] // set just after the transport's first use may begin
}

func (d *directory) ServerAddr(id raft.ServerID) (raft.ServerAddress, error) {
	if id == d.self.ID {
		return d.self.Address, nil
	}
	if r := d.raft.Load(); r != nil {
		for _, recorded := range serversOf(r) {
			if recorded.ID == id {
				return d.locate(recorded), nil
			}
		}
	}
	return "", errors.New("it is not in the list of servers") // Raft then dials the address that it had
}
