package quorum

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/nomad/membership"
)

// Form starts a new cluster once expect servers have met, unless any of them has
// been in one. It returns when this server is part of a cluster, or ctx ends.
func (c Cluster) Form(ctx context.Context, expect int) {
	var complaint string
	for !c.Node.Progress().HasState {
		servers, changed := c.Roster.Watch()
		founders, err := foundersOf(servers.Alive(), c.Node.ID, expect)
		if len(founders) > 0 {
			err = c.found(ctx, founders)
		}
		if err != nil && err.Error() != complaint && ctx.Err() == nil {
			complaint = err.Error()
			c.Logger.Warn("not forming a new cluster", "reason", err)
		}
		select {
		case <-changed:
		case <-time.After(retryPause):
		case <-ctx.Done():
			return
		}
	}
}

// foundersOf returns the servers of a new cluster, if it is time and self is the one to
// form it. That is one server only, so that different views cannot give two clusters.
func foundersOf(alive membership.Servers, self raft.ServerID, expect int) (membership.Servers, error) {
	for _, s := range alive {
		if s.Expect != 0 && s.Expect != expect {
			return nil, fmt.Errorf("bootstrap_expect is %d here, and %d on %s", expect, s.Expect, s.Name)
		}
	}
	first := slices.IndexFunc(alive, func(s membership.Server) bool { return s.Expect == expect })
	if len(alive) < expect || first < 0 || alive[first].ID != self {
		return nil, nil
	}
	return alive, nil
}

func (c Cluster) found(ctx context.Context, founders membership.Servers) error {
	stats := c.survey(ctx, founders)
	var voters []raft.Server
	for _, s := range founders {
		switch answer, ok := stats[s.ID]; {
		case !ok:
			return fmt.Errorf("%s does not answer at %s", s.Name, s.PeerAddr)
		case answer.HasState:
			return fmt.Errorf("%s belongs to one already, whose leader will add this server", s.Name)
		}
		voters = append(voters, raft.Server{ID: s.ID, Address: s.PeerAddr})
	}
	c.Logger.Info("forming a new cluster", "servers", len(voters))
	return c.Node.Found(voters)
}
