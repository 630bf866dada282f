// Package nomad is the server: it keeps the replicated state, answers
// operations, and while it leads runs the duties in its subpackages.
package nomad

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/drover-sched/drover/internal/acl"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/internal/wire"
	"github.com/drover-sched/drover/nomad/admission"
	"github.com/drover-sched/drover/nomad/consensus"
	"github.com/drover-sched/drover/nomad/events"
	"github.com/drover-sched/drover/nomad/keyring"
	"github.com/drover-sched/drover/nomad/login"
	"github.com/drover-sched/drover/nomad/membership"
	"github.com/drover-sched/drover/nomad/planner"
	"github.com/drover-sched/drover/nomad/state"
)

// Server is an op.Caller for the whole cluster: it answers what it can, and forwards the rest.
type Server struct {
	config Config
	logger hclog.Logger

	store     *state.Store
	events    *events.Broker // nil if the stream is switched off
	consensus *consensus.Node
	gate      *admission.Gate // the log, as handlers write to it
	gossip    *membership.Pool
	roster    membership.Roster
	peerAddr  string // where the other servers reach this one
	pass      string // proves to them that it is one of them
	keys      keyring.Ring
	loginKeys login.Keys
	policies  acl.Compiler
	handlers  op.Mux
	peers     *wire.Pool
	nodes     nodeRoutes
	leader    leaderView
	crew      *planner.Crew

	pacer *admission.Pacer
	// A node's registration must not wait behind the identities of a whole job.
	signingNodes, signingTasks admission.Turns

	stop    context.CancelFunc
	running sync.WaitGroup
}

// New starts a server. It does not wait for a leader.
func New(config Config) (*Server, error) {
	listen := net.Listen
	if config.RPC.Listen != nil {
		listen = config.RPC.Listen
	}
	ln, err := listen("tcp", config.RPC.Bind)
	if err != nil {
		return nil, fmt.Errorf("cannot open the RPC port: %w", err)
	}
	config.RPC.Advertise = cmp.Or(config.RPC.Advertise, ln.Addr().String())
	dialer := wire.Dialer{TLS: config.RPC.DialTLS, Logger: config.Logger.Named("rpc")}
	s := &Server{config: config, logger: config.Logger, store: state.New(), pass: uuid.New(), peers: wire.NewPool(dialer)}
	s.crew = planner.NewCrew(config.Schedulers, config.ScheduledTypes...)
	cores := runtime.GOMAXPROCS(0)
	s.pacer, s.signingNodes, s.signingTasks = admission.NewPacer(cores), admission.NewTurns(cores), admission.NewTurns(cores)
	s.leader.set(leadership{})
	s.addHandlers()
	if config.Events.Enabled {
		s.events = events.NewBroker(s.store, config.Events.BufferSize)
	}

	if err := s.open(dialer); err != nil {
		ln.Close()
		return nil, err
	}

	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	listener := &wire.Listener{
		Handler: s, Raft: s.serveRaft, TLS: config.RPC.ListenTLS, AllowPlain: config.RPC.AllowPlain,
		HandshakeTimeout: config.RPC.HandshakeTimeout, MaxConnsPerHost: config.RPC.MaxConnsPerHost, Logger: dialer.Logger,
	}
	s.running.Go(func() { listener.Serve(ctx, ln) })
	s.running.Go(func() { s.followLeadership(ctx) })
	if config.BootstrapExpect > 1 {
		s.running.Go(func() { s.cluster().Form(ctx, config.BootstrapExpect) })
	}
	return s, nil
}

// open starts Raft and gossip, or neither.
func (s *Server) open(dialer wire.Dialer) error {
	gossipAddr, err := s.config.Gossip.Advertised()
	if err != nil {
		return err
	}
	addr := membership.PeerAddr(gossipAddr.IP, s.RPCAddr())
	s.peerAddr = string(addr)
	s.consensus, err = consensus.Open(consensus.Config{
		Dir: s.config.DataDir, Address: addr, Alone: s.config.BootstrapExpect == 1, Tuning: s.config.Raft,
		Locate: func(recorded raft.Server) raft.ServerAddress { return s.roster.Servers().Locate(recorded) },
		Store:  s.store, Dial: dialer.DialRaft, Logger: s.logger.Named("raft"),
	})
	if err != nil {
		return err
	}
	s.gate = admission.NewGate(s.config.Admission, s.consensus, admission.ProcessMemory)
	if err := s.openGossip(); err != nil {
		return errors.Join(err, s.consensus.Close())
	}
	return nil
}

func (s *Server) addHandlers() {
	s.handlers.Logger = s.logger
	s.handleJobWrites()
	s.handleJobReads()
	s.handleJobVersions()
	s.handleScaling()
	s.handleDeployments()
	s.handleLaunches()
	s.handleAllocs()
	s.handleEvals()
	s.handleNodes()
	s.handleDrains()
	s.handleHostVolumes()
	s.handleNodePools()
	s.handleNamespaces()
	s.handleSchedulerConfig()
	s.handleSessions()
	s.handleACLPolicies()
	s.handleACLTokens()
	s.handleAuthMethods()
	s.handleRootKeys()
	s.handleWorkloads()
	s.handleVariables()
	s.handleSnapshots()
	s.handleServices()
	s.handleEvents()
	s.handleSearches()
	s.handleAgent()
	s.handleStatus()
	s.handleQuorum()
}

// Store returns this server's copy of the state, for reading.
func (s *Server) Store() *state.Store { return s.store }

// RPCAddr returns the address at which clients reach this server.
func (s *Server) RPCAddr() string { return s.config.RPC.Advertise }

// Shutdown stops the server, which stays a member of its cluster.
func (s *Server) Shutdown() error {
	s.stop()
	err := s.consensus.Close() // fails the writes that handlers and duties are waiting for
	err = errors.Join(err, s.gossip.Close())
	s.peers.Close()
	s.running.Wait()
	return err
}
