// Package quorum keeps Raft's list of servers in step with gossip: it forms a new
// cluster, and as a leader duty adds, moves, promotes and removes servers.
package quorum

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/consensus"
	"github.com/drover-sched/drover/nomad/membership"
)

const (
	// retryPause is the rest before something that failed is tried again.
	retryPause = time.Second
	// askTimeout bounds the wait for a server's answer.
	askTimeout = 5 * time.Second
)

// Cluster is one server's view of the others.
type Cluster struct {
	Node   *consensus.Node
	Roster *membership.Roster
	// Ask returns where another server stands in Raft.
	Ask    func(context.Context, membership.Server) (*op.RaftStats, error)
	Logger hclog.Logger
}

// survey asks servers at once, and returns the answers that came.
func (c Cluster) survey(ctx context.Context, servers membership.Servers) map[raft.ServerID]*op.RaftStats {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	answers := make([]*op.RaftStats, len(servers))
	var asking sync.WaitGroup
	for i, s := range servers {
		if s.ID == c.Node.ID {
			answers[i] = c.Node.Progress()
			continue
		}
		asking.Go(func() {
			var err error
			if answers[i], err = c.Ask(ctx, s); err != nil {
				c.Logger.Debug("a server did not answer", "server", s.Name, "error", err)
			}
		})
	}
	asking.Wait()
	stats := map[raft.ServerID]*op.RaftStats{}
	for i, answer := range answers {
		if answer != nil {
			stats[servers[i].ID] = answer
		}
	}
	return stats
}
