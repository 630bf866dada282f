package nomad

import (
	"context"
	"errors"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/version"
	"github.com/drover-sched/drover/nomad/membership"
	"github.com/drover-sched/drover/nomad/quorum"
	"github.com/drover-sched/drover/nomad/state"
)

const (
	// removalWait bounds a leaving server's wait for the leader to take it out of Raft.
	removalWait = 5 * time.Second
	// removalPoll is how often it looks, as Raft has no event for that.
	removalPoll = 25 * time.Millisecond
)

// Gossip returns the server's pool, to join others and to manage its members and keys.
func (s *Server) Gossip() *membership.Pool { return s.gossip }

func (s *Server) openGossip() (err error) {
	c := s.config
	self := membership.Server{
		ID: s.consensus.ID, Name: c.Name + "." + c.Region, Region: c.Region, Datacenter: c.Datacenter,
		Version: version.Nomad, Format: state.Format, Expect: c.BootstrapExpect, RPCAddr: s.RPCAddr(),
		PassDigest: membership.DigestOf(s.pass),
	}
	s.gossip, err = membership.Open(c.Gossip, c.DataDir, self, &s.roster, s.logger.Named("gossip"))
	return err
}

func (s *Server) cluster() quorum.Cluster {
	ask := func(ctx context.Context, peer membership.Server) (*op.RaftStats, error) {
		return askPeer(ctx, s, peer, op.GetRaftStats, &op.QueryOptions{})
	}
	return quorum.Cluster{Node: s.consensus, Roster: &s.roster, Ask: ask, Logger: s.logger.Named("quorum")}
}

// askPeer makes a call of this server's own to another.
func askPeer[Req op.Request, Reply any](ctx context.Context, s *Server, peer membership.Server, o op.Op[Req, Reply], req Req) (*Reply, error) {
	session, err := s.peers.Get(ctx, string(peer.PeerAddr))
	if err != nil {
		return nil, err
	}
	req.Head().Region = s.config.Region
	if o.Access.Scope == op.ScopeServerItself {
		req.Head().AuthToken = model.Credential(s.pass)
	}
	return o.Call(ctx, session, req)
}

// liveServers lists where clients can reach the servers of this cluster.
func (s *Server) liveServers() []*op.ServerInfo {
	var live []*op.ServerInfo
	for _, server := range s.roster.Servers().Alive() {
		if s.consensus.Lists(server.ID) {
			live = append(live, &op.ServerInfo{RPCAdvertiseAddr: server.RPCAddr, Datacenter: server.Datacenter})
		}
	}
	return live
}

// Leave takes this server out of its cluster, whose quorum shrinks. Call Shutdown next.
// A cluster's only server stays, so that it leads again when it is started.
func (s *Server) Leave(ctx context.Context) error {
	if len(s.consensus.Servers()) <= 1 && len(s.roster.Servers().Alive()) <= 1 {
		return nil
	}
	if s.leader.get().term != nil {
		if err := s.consensus.HandOver(nil); err != nil {
			s.logger.Warn("cannot hand the leadership over before leaving", "error", err)
		}
	}
	if err := s.gossip.Leave(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, removalWait, errors.New("no leader has confirmed this server's removal"))
	defer cancel()
	for s.consensus.Lists(s.consensus.ID) {
		select {
		case <-time.After(removalPoll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
