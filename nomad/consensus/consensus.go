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

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// enqueueTimeout bounds a write's wait for its place in the log.
const enqueueTimeout = 30 * time.Second

// Config is what a Node is made from.
type Config struct {
	// Dir holds the log and the snapshots. If it is empty, they are kept in memory.
	Dir string
	// Address is where the other servers reach this one.
	Address string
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

	storage   *storage
	streams   *streamLayer
	transport *raft.NetworkTransport
	elections chan raft.Observation
}

// Open restores the store from disk and starts Raft.
func Open(config Config) (*Node, error) {
	storage, err := openStorage(config.Dir, config.Logger)
	if err != nil {
		return nil, err
	}
	n := &Node{
		ID: storage.id, storage: storage,
		streams: newStreamLayer(config.Address, config.Dial), elections: make(chan raft.Observation, 1),
	}
	n.transport = raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream: n.streams, MaxPool: 3, Timeout: 10 * time.Second, Logger: config.Logger, MsgpackUseNewTimeFormat: true,
	})
	if err := n.start(config); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start Raft: %w", err), n.transport.Close(), storage.close())
	}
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
	machine := &machine{store: config.Store, logger: config.Logger}
	if n.Raft, err = raft.NewRaft(settings, machine, disk.logs, disk.stable, disk.snapshots, n.transport); err != nil {
		return err
	}
	n.RegisterObserver(raft.NewObserver(n.elections, false, func(o *raft.Observation) bool {
		_, isElection := o.Data.(raft.LeaderObservation)
		return isElection
	}))
	return n.CampaignIfAlone()
}

// CampaignIfAlone spares the only voter of a cluster its wait for a leader that
// cannot exist. Raft looks at once when its heartbeat timeout is lowered.
func (n *Node) CampaignIfAlone() error {
	if servers := n.Servers(); len(servers) != 1 || servers[0].ID != n.ID {
		return nil
	}
	settings := n.ReloadableConfig()
	settings.HeartbeatTimeout--
	return n.ReloadConfig(settings)
}

// Servers returns the members of the cluster, as far as this one knows.
func (n *Node) Servers() []raft.Server {
	return n.GetConfiguration().Configuration().Servers // read from memory, and cannot fail
}

// Elections delivers a wake-up after the leader has changed. It is for one receiver.
func (n *Node) Elections() <-chan raft.Observation { return n.elections }

// Serve takes a connection that a peer opened for Raft, and returns once it is closed.
func (n *Node) Serve(ctx context.Context, conn net.Conn) { n.streams.serve(ctx, conn) }

// Append implements state.Log. After op.ErrNoLeader nothing was written; after any other error, it may have been.
func (n *Node) Append(ctx context.Context, entry []byte) (state.Outcome, error) {
	if ctx.Err() != nil {
		return state.Outcome{}, context.Cause(ctx)
	}
	future := n.Apply(entry, enqueueTimeout)
	switch err := future.Error(); {
	case errors.Is(err, raft.ErrNotLeader), errors.Is(err, raft.ErrLeadershipTransferInProgress):
		return state.Outcome{}, op.ErrNoLeader
	case err != nil:
		return state.Outcome{}, err
	}
	return future.Response().(state.Outcome), nil
}

// Close stops Raft and releases its files.
func (n *Node) Close() error {
	return errors.Join(n.Shutdown().Error(), n.storage.close())
}
