package quorum

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/raft"
	autopilot "github.com/hashicorp/raft-autopilot"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/membership"
	"github.com/drover-sched/drover/nomad/state"
)

const (
	// reviewInterval is how often the servers' health is measured and acted on.
	reviewInterval = 2 * time.Second
	// reviewWait bounds the wait for a silent server. Autopilot drops a first measurement that takes a second.
	reviewWait = 750 * time.Millisecond
)

// Keeper is the leader's duty for one term.
type Keeper struct {
	cluster Cluster
	pilot   *autopilot.Autopilot
	started chan struct{}
}

// NewKeeper returns a Keeper that takes its settings from store. It calls evict with the name of a dead server.
func NewKeeper(cluster Cluster, store *state.Store, evict func(name string) error) *Keeper {
	pilot := autopilot.New(cluster.Node.Raft, &delegate{Cluster: cluster, store: store, evict: evict},
		autopilot.WithLogger(cluster.Logger), autopilot.WithPromoter(&promoter{}),
		autopilot.WithUpdateInterval(reviewInterval), autopilot.WithReconcileInterval(reviewInterval))
	return &Keeper{cluster: cluster, pilot: pilot, started: make(chan struct{})}
}

// Run keeps the quorum until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	k.pilot.Start(ctx)
	close(k.started)
	k.cluster.reconcile(ctx)
	<-k.pilot.Stop()
}

// Health returns the last measurement.
func (k *Keeper) Health(ctx context.Context) (*op.ClusterHealthReply, error) {
	select {
	case <-k.started:
	case <-ctx.Done():
		return nil, op.ErrNoLeader
	}
	now := k.pilot.GetState()
	if now.Leader == "" {
		return nil, op.ErrNoLeader
	}
	reply := &op.ClusterHealthReply{Healthy: now.Healthy, FailureTolerance: now.FailureTolerance, Leader: string(now.Leader)}
	for _, id := range now.Voters {
		reply.Voters = append(reply.Voters, string(id))
	}
	for _, id := range slices.Sorted(maps.Keys(now.Servers)) {
		reply.Servers = append(reply.Servers, healthOf(now.Servers[id]))
	}
	return reply, nil
}

func healthOf(s *autopilot.ServerState) op.ServerHealth {
	statuses := map[autopilot.NodeStatus]op.SerfStatus{
		autopilot.NodeAlive: op.SerfAlive, autopilot.NodeFailed: op.SerfFailed, autopilot.NodeLeft: op.SerfLeft,
	}
	return op.ServerHealth{
		RaftPeer: op.RaftPeer{ID: string(s.Server.ID), Address: string(s.Server.Address)},
		Name:     s.Server.Name, SerfStatus: statuses[s.Server.NodeStatus], Version: s.Server.Version,
		Leader: s.State == autopilot.RaftLeader, Voter: s.HasVotingRights(),
		LastContact: s.Stats.LastContact, LastTerm: s.Stats.LastTerm, LastIndex: s.Stats.LastIndex,
		Healthy: s.Health.Healthy, StableSince: s.Health.StableSince.Round(time.Second).UTC(),
	}
}

// delegate gives autopilot its inputs.
type delegate struct {
	Cluster
	store *state.Store
	evict func(name string) error
}

func (d *delegate) AutopilotConfig() *autopilot.Config {
	c := d.store.Read().AutopilotConfig()
	return &autopilot.Config{
		CleanupDeadServers: c.CleanupDeadServers, LastContactThreshold: c.LastContactThreshold, MaxTrailingLogs: c.MaxTrailingLogs,
		MinQuorum: c.MinQuorum, ServerStabilizationTime: c.ServerStabilizationTime,
	}
}

func (d *delegate) KnownServers() map[raft.ServerID]*autopilot.Server {
	statuses := map[membership.Status]autopilot.NodeStatus{
		membership.Alive: autopilot.NodeAlive, membership.Failed: autopilot.NodeFailed, membership.Left: autopilot.NodeLeft,
	}
	known := map[raft.ServerID]*autopilot.Server{}
	for _, s := range d.Roster.Servers() {
		known[s.ID] = &autopilot.Server{
			ID: s.ID, Name: s.Name, Address: s.PeerAddr, Version: s.Version, NodeStatus: statuses[s.Status],
			IsLeader: s.ID == d.Node.ID, NodeType: autopilot.NodeVoter,
		}
	}
	return known
}

func (d *delegate) FetchServerStats(ctx context.Context, servers map[raft.ServerID]*autopilot.Server) map[raft.ServerID]*autopilot.ServerStats {
	ctx, cancel := context.WithTimeout(ctx, reviewWait)
	defer cancel()
	answers := d.survey(ctx, d.Roster.Servers().Alive())
	stats := map[raft.ServerID]*autopilot.ServerStats{}
	for id := range servers {
		// Without an entry, autopilot would go on believing a silent server's last answer.
		stats[id] = &autopilot.ServerStats{LastContact: -1}
		if a, ok := answers[id]; ok {
			stats[id] = &autopilot.ServerStats{LastContact: a.LastContact, LastTerm: a.LastTerm, LastIndex: a.LastIndex}
		}
	}
	return stats
}

// RemoveFailedServer makes it leave gossip, upon which reconcile takes it out of Raft.
func (d *delegate) RemoveFailedServer(s *autopilot.Server) {
	if s.NodeStatus != autopilot.NodeFailed {
		return // its name may be another server's by now
	}
	d.Logger.Info("removing a dead server", "server", s.Name)
	if err := d.evict(s.Name); err != nil {
		d.Logger.Warn("cannot tell the other servers of a removal", "server", s.Name, "error", err)
	}
}

// NotifyState has nothing to do, as Health asks for the state.
func (*delegate) NotifyState(*autopilot.State) {}
