package quorum

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/nomad/membership"
	"github.com/drover-sched/drover/nomad/state"
)

// recheckInterval is how soon a live server that an operator took out of Raft is put back.
const recheckInterval = time.Minute

// change records a server at an address, or removes it if that is empty. A new server has no vote yet.
type change struct {
	id   raft.ServerID
	addr raft.ServerAddress
}

// changesFor returns what brings Raft's list in line with what gossip says of one server.
func changesFor(s membership.Server, recorded []raft.Server, known membership.Servers) []change {
	own := slices.IndexFunc(recorded, func(r raft.Server) bool { return r.ID == s.ID })
	holder := slices.IndexFunc(recorded, func(r raft.Server) bool { return r.Address == s.PeerAddr })
	switch {
	case s.Status == membership.Left && own >= 0:
		return []change{{id: s.ID}}
	case s.Status != membership.Alive, own >= 0 && own == holder:
		return nil
	case holder < 0:
		return []change{{s.ID, s.PeerAddr}}
	}

	// Raft lets no two servers have one address. A new server replaces a silent one. Otherwise servers
	// have traded addresses, and the holder keeps its vote: gossip says where to dial it meanwhile.
	makeWay := change{id: recorded[holder].ID}
	if other, _ := known.Find(makeWay.id); own >= 0 || other.Status == membership.Alive {
		makeWay.addr = "moving-" + raft.ServerAddress(makeWay.id)
	}
	return []change{makeWay, {s.ID, s.PeerAddr}}
}

// reconcile follows gossip until ctx ends.
func (c Cluster) reconcile(ctx context.Context) {
	var complaint string
	for {
		known, changed := c.Roster.Watch()
		var err error
		for _, s := range known {
			err = errors.Join(err, c.reconcileOne(ctx, s, known))
		}
		again := recheckInterval
		if err != nil && ctx.Err() == nil {
			if again = retryPause; err.Error() != complaint {
				complaint = err.Error()
				c.Logger.Error("cannot update the list of servers", "error", err)
			}
		}
		select {
		case <-changed:
		case <-time.After(again):
		case <-ctx.Done():
			return
		}
	}
}

func (c Cluster) reconcileOne(ctx context.Context, s membership.Server, known membership.Servers) error {
	changes := changesFor(s, c.Node.Servers(), known)
	if len(changes) > 0 && s.Status == membership.Alive && !c.Node.Lists(s.ID) {
		if err := c.vet(ctx, s); err != nil {
			return fmt.Errorf("not adding %s: %w", s.Name, err)
		}
	}
	for _, step := range changes {
		if err := c.Node.Record(ctx, step.id, step.addr); err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
	}
	return nil
}

// vet refuses a newcomer that could not read the log, or whose own log would be overwritten.
func (c Cluster) vet(ctx context.Context, s membership.Server) error {
	if s.Format < state.Format {
		return fmt.Errorf("it reads the state's format %d, and needs an upgrade for %d", s.Format, state.Format)
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	stats, err := c.Ask(ctx, s)
	if err != nil {
		return err
	}
	otherLeader := stats.LeaderID != "" && !c.Node.Lists(raft.ServerID(stats.LeaderID))
	if otherLeader || stats.ClusterID != "" && stats.ClusterID != c.Node.Progress().ClusterID {
		return errors.New("it holds another cluster's state, and can join only with an empty data directory")
	}
	return nil
}
