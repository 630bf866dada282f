package nomad

import (
	"context"
	"strconv"

	"github.com/hashicorp/serf/serf"

	"github.com/drover-sched/drover/internal/op"
)

func (s *Server) handleStatus() {
	op.Handle(&s.handlers, op.Ping, func(context.Context, *op.QueryOptions) (*op.Empty, error) {
		return &op.Empty{}, nil
	})
	op.Handle(&s.handlers, op.GetLeader, func(context.Context, *op.QueryOptions) (*string, error) {
		return new(s.leader.get().addr), nil
	})
	op.Handle(&s.handlers, op.ListRegions, func(context.Context, *op.QueryOptions) (*[]string, error) {
		return &[]string{s.config.Region}, nil
	})
	op.Handle(&s.handlers, op.ListPeers, s.listPeers)
	op.Handle(&s.handlers, op.ListMembers, s.listMembers)
	op.Handle(&s.handlers, op.HasNodeConn, s.hasNodeConn)
	op.Handle(&s.handlers, op.GetRaftStats, func(context.Context, *op.QueryOptions) (*op.RaftStats, error) {
		return s.consensus.Progress(), nil
	})
}

func (s *Server) listPeers(context.Context, *op.QueryOptions) (*[]string, error) {
	peers := []string{}
	for _, server := range s.consensus.Servers() {
		peers = append(peers, string(server.Address))
	}
	return &peers, nil
}

func (s *Server) listMembers(context.Context, *op.QueryOptions) (*op.MembersReply, error) {
	reply := &op.MembersReply{ServerName: s.config.Name, ServerRegion: s.config.Region, ServerDC: s.config.Datacenter}
	for _, m := range s.gossip.Members() {
		reply.Members = append(reply.Members, new(memberOf(m)))
	}
	return reply, nil
}

// Member returns this server's own entry in gossip.
func (s *Server) Member() op.Member { return memberOf(s.gossip.Self()) }

func memberOf(m serf.Member) op.Member {
	return op.Member{
		Name: m.Name, Addr: m.Addr, Port: m.Port, Tags: m.Tags, Status: m.Status.String(),
		ProtocolMin: m.ProtocolMin, ProtocolMax: m.ProtocolMax, ProtocolCur: m.ProtocolCur,
		DelegateMin: m.DelegateMin, DelegateMax: m.DelegateMax, DelegateCur: m.DelegateCur,
	}
}

// HasLeader reports whether this server knows a leader that is ready.
func (s *Server) HasLeader() bool { return s.leader.get().addr != "" }

// Stats returns figures about the server, by section and name, for /v1/agent/self.
func (s *Server) Stats() map[string]map[string]string {
	leader := s.leader.get()
	return map[string]map[string]string{
		"nomad": {
			"server": "true", "leader": strconv.FormatBool(leader.term != nil), "leader_addr": leader.addr,
			"bootstrap": strconv.FormatBool(s.config.BootstrapExpect == 1), "known_regions": "1",
		},
		"raft": s.consensus.Stats(),
		"serf": s.gossip.Stats(),
	}
}
