package nomad

import (
	"context"
	"net"
	"strconv"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/version"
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
}

func (s *Server) listPeers(context.Context, *op.QueryOptions) (*[]string, error) {
	peers := []string{}
	for _, server := range s.consensus.Servers() {
		peers = append(peers, string(server.Address))
	}
	return &peers, nil
}

func (s *Server) listMembers(context.Context, *op.QueryOptions) (*op.MembersReply, error) {
	host, port, err := net.SplitHostPort(s.RPCAddr())
	self := &op.Member{
		Name: s.config.Name + "." + s.config.Region, Addr: net.ParseIP(host), Status: "alive",
		Tags: map[string]string{
			"role": "drover", "id": string(s.consensus.ID), "region": s.config.Region, "dc": s.config.Datacenter,
			"rpc_addr": host, "port": port, "build": version.Nomad,
		},
	}
	return &op.MembersReply{
		ServerName: s.config.Name, ServerRegion: s.config.Region, ServerDC: s.config.Datacenter, Members: []*op.Member{self},
	}, err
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
	}
}
