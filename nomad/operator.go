package nomad

import (
	"context"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/membership"
	"github.com/drover-sched/drover/nomad/state"
)

// handleQuorum adds the operations by which an operator sees and steers Raft and autopilot.
func (s *Server) handleQuorum() {
	op.Handle(&s.handlers, op.GetRaftConfig, s.raftConfig)
	op.Handle(&s.handlers, op.RemoveRaftPeer, s.removeRaftPeer)
	op.Handle(&s.handlers, op.TransferLeadership, s.transferLeadership)
	op.Handle(&s.handlers, op.SetAutopilot, s.setAutopilot)
	op.Handle(&s.handlers, op.GetAutopilot, func(context.Context, *op.QueryOptions) (*model.AutopilotConfig, error) {
		return s.store.Read().AutopilotConfig(), nil
	})
	op.Handle(&s.handlers, op.GetClusterHealth, func(ctx context.Context, _ *op.QueryOptions) (*op.ClusterHealthReply, error) {
		t, err := s.currentTerm()
		if err != nil {
			return nil, err
		}
		return t.keeper.Health(ctx)
	})
}

func raftPeer(server raft.Server) op.RaftPeer {
	return op.RaftPeer{ID: string(server.ID), Address: string(server.Address)}
}

func (s *Server) raftConfig(context.Context, *op.QueryOptions) (*op.RaftConfigReply, error) {
	_, leader := s.consensus.LeaderWithID()
	reply := &op.RaftConfigReply{Servers: []*op.RaftServer{}}
	for _, server := range s.consensus.Servers() {
		shown := &op.RaftServer{
			RaftPeer: raftPeer(server), Node: "(unknown)", RaftProtocol: "unknown",
			Leader: server.ID == leader, Voter: server.Suffrage == raft.Voter,
		}
		if known, ok := s.roster.Servers().Find(server.ID); ok {
			shown.Node, shown.RaftProtocol = known.Name, membership.RaftProtocol
		}
		reply.Servers = append(reply.Servers, shown)
	}
	return reply, nil
}

func (s *Server) findRaftPeer(named op.RaftPeer) (raft.Server, error) {
	what, matches := fmt.Sprintf("id %q", named.ID), func(r raft.Server) bool { return string(r.ID) == named.ID }
	if named.ID == "" {
		what, matches = fmt.Sprintf("address %q", named.Address), func(r raft.Server) bool { return string(r.Address) == named.Address }
	}
	servers := s.consensus.Servers()
	if i := slices.IndexFunc(servers, matches); i >= 0 {
		return servers[i], nil
	}
	return raft.Server{}, fmt.Errorf("%s was not found in the Raft configuration", what)
}

func (s *Server) removeRaftPeer(ctx context.Context, req *op.RaftPeerRequest) (*op.Empty, error) {
	peer, err := s.findRaftPeer(req.RaftPeer)
	if err != nil {
		return nil, err
	}
	return &op.Empty{}, s.consensus.Record(ctx, peer.ID, "")
}

func (s *Server) transferLeadership(_ context.Context, req *op.RaftPeerRequest) (*op.TransferReply, error) {
	to, err := s.findRaftPeer(req.RaftPeer)
	if err != nil {
		return nil, op.BadRequest("%v", err)
	}
	if to.Suffrage != raft.Voter {
		return nil, op.BadRequest("server %s has no vote yet, and so cannot lead", to.ID)
	}
	reply := &op.TransferReply{
		From: op.RaftPeer{ID: string(s.consensus.ID), Address: s.peerAddr}, To: raftPeer(to), Noop: to.ID == s.consensus.ID,
	}
	if reply.Noop {
		return reply, nil
	}
	return reply, s.consensus.HandOver(&to)
}

func (s *Server) setAutopilot(ctx context.Context, req *op.AutopilotRequest) (*bool, error) {
	if err := req.Config.Validate(); err != nil {
		return nil, op.BadRequest("%v", err)
	}
	applied, _, err := state.Commit(ctx, s.gate, state.SetAutopilot{Config: req.Config, CAS: req.CAS})
	return &applied, err
}
