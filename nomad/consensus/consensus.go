// Package consensus runs hashicorp/raft over a state.Store: the log and the
// snapshots on disk, the transport over the RPC port, and elections.
package consensus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"golang.org/x/sync/semaphore"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// enqueueTimeout bounds a write's wait for its place in the log.
const enqueueTimeout = 30 * time.Second

// callTimeout bounds a dial or a call to another server. Raft extends it for snapshots.
const callTimeout = 5 * time.Second

// Config is what a Node is made from.
type Config struct {
	// Dir holds the log and the snapshots. If it is empty, they are kept in memory.
	Dir string
	// Address is where the other servers reach this one.
	Address raft.ServerAddress
	// Locate gives the present address of a server, which may have moved since Raft recorded it.
	Locate func(raft.Server) raft.ServerAddress
	// Alone makes a server that has no state form a cluster by itself.
	Alone  bool
	Tuning Tuning

	Store  *state.Store
	Dial   func(ctx context.Context, addr string) (net.Conn, error)
	Logger hclog.Logger
}

// Tuning sets the pace of elections and of the log's compaction.
type Tuning struct {
	Multiplier        int // of the election timeouts
	SnapshotThreshold uint64
	SnapshotInterval  time.Duration
	TrailingLogs      uint64
}

// DefaultTuning returns the settings of a server that sets none.
func DefaultTuning() Tuning {
	return Tuning{Multiplier: 1, SnapshotThreshold: 8192, SnapshotInterval: 30 * time.Second, TrailingLogs: 10240}
}

// Node is this server's member of the Raft cluster. It is a state.Log.
type Node struct {
	*raft.Raft
	ID raft.ServerID

	store     *state.Store
	storage   *storage
	streams   *streamLayer
	transport *announcer
	writes    *semaphore.Weighted // see Exclusively
	elections chan raft.Observation
	started   chan struct{} // closed once Raft is set
	closing   chan struct{}
}

// Open restores the store from disk and starts Raft.
func Open(config Config) (*Node, error) {
	storage, err := openStorage(config.Dir, config.Logger)
	if err != nil {
		return nil, err
	}
	n := &Node{
		ID: storage.id, store: config.Store, storage: storage,
		streams: newStreamLayer(string(config.Address), config.Dial), elections: make(chan raft.Observation, 1),
		writes: semaphore.NewWeighted(allWrites), started: make(chan struct{}), closing: make(chan struct{}),
	}
	addresses := &directory{self: raft.Server{ID: n.ID, Address: config.Address}, locate: config.Locate}
	n.transport = &announcer{
		followers: map[raft.ServerID]*follower{},
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream: n.streams, ServerAddressProvider: addresses, MaxPool: 3, Timeout: callTimeout, Logger: config.Logger,
			MaxRPCsInFlight:         1, // a pipeline would bypass the announcer
			MsgpackUseNewTimeFormat: true,
		}),
	}
	if err := n.start(config); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start Raft: %w", err), n.transport.Close(), storage.close())
	}
	addresses.raft.Store(n.Raft)
	return n, nil
}

func (n *Node) start(config Config) error {
	settings := raft.DefaultConfig()
	settings.LocalID, settings.Logger = n.ID, config.Logger
	settings.BatchApplyCh, settings.ShutdownOnRemove = true, false
	settings.SnapshotThreshold, settings.SnapshotInterval = config.Tuning.SnapshotThreshold, config.Tuning.SnapshotInterval
	settings.TrailingLogs = config.Tuning.TrailingLogs
	for _, timeout := range []*time.Duration{&settings.HeartbeatTimeout, &settings.ElectionTimeout, &settings.LeaderLeaseTimeout} {
		*timeout *= time.Duration(config.Tuning.Multiplier)
	}

	if err := n.recoverQuorum(config, settings); err != nil {
		return err
	}
	disk := n.storage
	hasState, err := raft.HasExistingState(disk.logs, disk.stable, disk.snapshots)
	if err != nil {
		return err
	}
	if !hasState && config.Alone {
		self := raft.Configuration{Servers: []raft.Server{{ID: n.ID, Address: n.transport.LocalAddr()}}}
		if err := raft.BootstrapCluster(settings, disk.logs, disk.stable, disk.snapshots, n.transport, self); err != nil {
			return err
		}
	}
	machine := &machine{store: config.Store, logger: config.Logger, onCommit: n.transport.commit}
	machine.onSaved = func(took time.Duration) error { return n.restAfterSnapshot(took, config.Tuning.SnapshotInterval) }
	stable := patientStore{StableStore: disk.stable, closing: n.closing, logger: config.Logger}
	in := inbox{announcer: n.transport, node: n, calls: make(chan raft.RPC), recent: settings.HeartbeatTimeout / 2}
	if n.Raft, err = raft.NewRaft(settings, machine, disk.logs, stable, disk.snapshots, in); err != nil {
		return err
	}
	close(n.started)
	go in.run()
	n.RegisterObserver(raft.NewObserver(n.elections, false, func(o *raft.Observation) bool {
		_, isElection := o.Data.(raft.LeaderObservation)
		return isElection
	}))
	if servers := n.Servers(); len(servers) == 1 && servers[0].ID == n.ID {
		return n.campaign()
	}
	return nil
}

// campaign spares a server its wait for a leader that cannot exist. Raft looks
// at once when its heartbeat timeout is lowered.
func (n *Node) campaign() error {
	settings := n.ReloadableConfig()
	settings.HeartbeatTimeout--
	return n.ReloadConfig(settings)
}

// Elections delivers a wake-up after the leader has changed. It is for one receiver.
func (n *Node) Elections() <-chan raft.Observation { return n.elections }

// Serve takes a connection that a peer opened for Raft, and returns once it is closed.
func (n *Node) Serve(ctx context.Context, conn net.Conn) { n.streams.serve(ctx, conn) }

// Append implements state.Log. After op.ErrNoLeader nothing was written; after any other error, it may have been.
func (n *Node) Append(ctx context.Context, entry []byte) (state.Outcome, error) {
	if err := n.writes.Acquire(ctx, 1); err != nil {
		return state.Outcome{}, context.Cause(ctx)
	}
	defer n.writes.Release(1)
	return n.append(entry)
}

func (n *Node) append(entry []byte) (state.Outcome, error) {
	future := n.Apply(entry, enqueueTimeout)
	if err := n.await(future); err != nil {
		return state.Outcome{}, err
	}
	return future.Response().(state.Outcome), nil
}

// Settle returns once all that was committed before has been applied. Only the leader can.
func (n *Node) Settle() error { return n.await(n.Barrier(0)) }

// await waits for a request to Raft, which leaves some unanswered when it shuts down.
func (n *Node) await(future raft.Future) error {
	answer := make(chan error, 1)
	go func() { answer <- future.Error() }()
	select {
	case err := <-answer:
		if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipTransferInProgress) {
			return op.ErrNoLeader
		}
		return err
	case <-n.closing:
		return raft.ErrRaftShutdown
	}
}

// Close stops Raft and releases its files. It does not wait for a silent peer.
func (n *Node) Close() error {
	stopped := n.Shutdown()
	close(n.closing)
	err := errors.Join(n.transport.Close(), stopped.Error())
	n.transport.stop()
	return errors.Join(err, n.storage.close())
}
