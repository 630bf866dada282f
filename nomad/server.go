// Package nomad is the server: it keeps the replicated state, answers
// operations, and while it leads runs the duties in its subpackages.
package nomad

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/wire"
	"github.com/drover-sched/drover/nomad/consensus"
	"github.com/drover-sched/drover/nomad/state"
)

// Server is an op.Caller for the whole cluster: it answers what it can, and forwards the rest.
type Server struct {
	config Config
	logger hclog.Logger

	store     *state.Store
	consensus *consensus.Node
	handlers  op.Mux
	peers     *wire.Pool
	nodes     nodeRoutes
	leader    leaderView

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New starts a server. It does not wait for a leader.
func New(config Config) (*Server, error) {
	ln, err := net.Listen("tcp", config.RPC.Bind)
	if err != nil {
		return nil, fmt.Errorf("cannot open the RPC port: %w", err)
	}
	config.RPC.Advertise = cmp.Or(config.RPC.Advertise, ln.Addr().String())
	dialer := wire.Dialer{TLS: config.RPC.DialTLS, Logger: config.Logger.Named("rpc")}
	s := &Server{config: config, logger: config.Logger, store: state.New(), peers: wire.NewPool(dialer)}
	s.leader.set(leadership{})
	s.addHandlers()

	s.consensus, err = consensus.Open(consensus.Config{
		Dir: config.DataDir, Address: config.RPC.Advertise, Alone: config.BootstrapExpect == 1, Tuning: config.Raft,
		Store: s.store, Dial: dialer.DialRaft, Logger: config.Logger.Named("raft"),
	})
	if err != nil {
		ln.Close()
		return nil, err
	}

	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	listener := &wire.Listener{
		Handler: s, Raft: s.consensus.Serve, TLS: config.RPC.ListenTLS, AllowPlain: config.RPC.AllowPlain,
		HandshakeTimeout: config.RPC.HandshakeTimeout, MaxConnsPerHost: config.RPC.MaxConnsPerHost, Logger: dialer.Logger,
	}
	s.running.Go(func() { listener.Serve(ctx, ln) })
	s.running.Go(func() { s.followLeadership(ctx) })
	return s, nil
}

func (s *Server) addHandlers() {
	s.handleJobWrites()
	s.handleJobReads()
	s.handleJobVersions()
	s.handleScaling()
	s.handleDeployments()
	s.handleLaunches()
	s.handleAllocs()
	s.handleEvals()
	s.handleNodes()
	s.handleSessions()
	s.handleStatus()
}

// RPCAddr returns the address at which others reach this server.
func (s *Server) RPCAddr() string { return s.config.RPC.Advertise }

// Shutdown stops the server, which stays a member of its cluster.
func (s *Server) Shutdown() error {
	s.stop()
	err := s.consensus.Close() // fails the writes that handlers and duties are waiting for
	s.peers.Close()
	s.running.Wait()
	return err
}
