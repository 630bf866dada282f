package nomad

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/drainer"
	"github.com/drover-sched/drover/nomad/gc"
	"github.com/drover-sched/drover/nomad/heartbeat"
	"github.com/drover-sched/drover/nomad/keyring"
	"github.com/drover-sched/drover/nomad/locks"
	"github.com/drover-sched/drover/nomad/periodic"
	"github.com/drover-sched/drover/nomad/planner"
	"github.com/drover-sched/drover/nomad/progress"
	"github.com/drover-sched/drover/nomad/quorum"
	"github.com/drover-sched/drover/nomad/state"
)

// takeOverPause is the rest after a failed attempt to start leading.
const takeOverPause = 250 * time.Millisecond

// term is what exists only while this server leads. A restored snapshot starts a new one.
type term struct {
	number     uint64 // Raft's
	heartbeats *heartbeat.Tracker
	locks      *locks.Keeper
	planner    *planner.Planner
	keeper     *quorum.Keeper
}

// startTerm returns a term, and the duties that run for as long as it does.
func (s *Server) startTerm() (*term, []func(context.Context)) {
	evict := func(name string) error { return s.gossip.ForceLeave(name, false) }
	t := &term{
		keeper:     quorum.NewKeeper(s.cluster(), s.store, evict),
		heartbeats: heartbeat.NewTracker(s.config.Heartbeat, s.store, s.consensus, s.logger.Named("heartbeat")),
		locks:      locks.NewKeeper(s.store, s.consensus, s.logger.Named("locks")),
		planner:    &planner.Planner{Store: s.store, Log: s.consensus, Logger: s.logger.Named("scheduler")},
	}
	return t, []func(context.Context){
		t.heartbeats.Run,
		t.locks.Run,
		keyring.Upkeep{Config: s.config.Keyring, Ring: &s.keys, Store: s.store, Log: s.consensus, Logger: s.logger.Named("keyring")}.Run,
		t.keeper.Run,
		func(ctx context.Context) { drainer.Run(ctx, s.store, s.consensus, s.logger.Named("drain")) },
		func(ctx context.Context) { periodic.Run(ctx, s.store, s.consensus, s.logger.Named("periodic")) },
		func(ctx context.Context) { gc.Run(ctx, s.config.GC, s.store, s.consensus, s.logger.Named("gc")) },
		func(ctx context.Context) { progress.Run(ctx, s.store, s.consensus, s.logger.Named("deployment")) },
		func(ctx context.Context) { t.planner.Run(ctx, s.crew) },
	}
}

// followLeadership keeps s.leader true, and leads whenever Raft says so, until ctx ends.
func (s *Server) followLeadership(ctx context.Context) {
	defer s.leader.set(leadership{})
	for ctx.Err() == nil {
		addr, id := s.consensus.LeaderWithID()
		if id == s.consensus.ID {
			s.leader.set(leadership{})
			s.lead(ctx)
			continue
		}
		if s.leader.get().addr != string(addr) {
			s.leader.set(leadership{addr: string(addr)})
		}
		select {
		case <-s.consensus.Elections():
		case <-ctx.Done():
		}
	}
}

// lead runs one term. It returns when that is over, and its duties have stopped.
func (s *Server) lead(ctx context.Context) {
	raftTerm := s.consensus.CurrentTerm()
	replaced, err := s.takeOver(ctx)
	if err != nil {
		if ctx.Err() == nil {
			s.logger.Warn("cannot start leading", "error", err)
		}
		select {
		case <-time.After(takeOverPause):
		case <-ctx.Done():
		}
		return
	}

	t, duties := s.startTerm()
	t.number = raftTerm
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, duty := range duties {
		running.Go(func() { duty(ctx) })
	}
	s.leader.set(leadership{addr: s.peerAddr, term: t})
	s.logger.Info("cluster leadership acquired")

	for s.stillLeads(raftTerm) && ctx.Err() == nil {
		select {
		case <-s.consensus.Elections():
		case <-replaced:
			cancel()
		case <-ctx.Done():
		}
	}
	s.leader.set(leadership{})
	cancel()
	running.Wait()
	s.logger.Info("cluster leadership lost")
}

func (s *Server) stillLeads(raftTerm uint64) bool {
	_, id := s.consensus.LeaderWithID()
	return id == s.consensus.ID && s.consensus.CurrentTerm() == raftTerm
}

// takeOver makes the state fit to be led, and returns what is closed once a restore replaces it.
func (s *Server) takeOver(ctx context.Context) (replaced <-chan struct{}, err error) {
	if err := s.consensus.Settle(); err != nil {
		return nil, err
	}
	// A disk with no room for a snapshot must not leave the cluster without a leader.
	if err := s.undoLostRestore(ctx); err != nil && ctx.Err() == nil {
		s.logger.Error("the servers may differ until the next election or restore", "error", err)
	}
	replaced = s.store.Replaced()
	return replaced, s.setUpCluster(ctx)
}

// setUpCluster gives a new cluster its identity, and puts this server's job_tracked_versions in force.
func (s *Server) setUpCluster(ctx context.Context) error {
	if _, exists := s.store.Read().Cluster(); !exists {
		first := state.InitCluster{Scheduler: s.config.Scheduler, Autopilot: s.config.Autopilot}
		if _, _, err := state.Commit(ctx, s.consensus, first); err != nil {
			return err
		}
	}
	if s.store.Read().KeptVersions() == s.config.Jobs.KeptVersions {
		return nil
	}
	_, _, err := state.Commit(ctx, s.consensus, state.KeepVersions{Count: s.config.Jobs.KeptVersions})
	return err
}

// currentTerm is for the handlers of operations that the leader answers.
func (s *Server) currentTerm() (*term, error) {
	if t := s.leader.get().term; t != nil {
		return t, nil
	}
	return nil, op.ErrNoLeader
}

// confirmLead precedes what a leader answers from its own memory. One that was frozen or cut off may have been replaced, and not know it.
func (s *Server) confirmLead(ctx context.Context) error {
	t, err := s.currentTerm()
	if err != nil {
		return err
	}
	return s.consensus.Confirm(ctx, t.number)
}

// backlog counts the jobs that wait for this server to schedule them.
func (s *Server) backlog() int {
	if t := s.leader.get().term; t != nil {
		return t.planner.Backlog()
	}
	return 0
}

// behind reports whether jobs wait for a planner of this server to become free.
func (s *Server) behind() bool { return s.backlog() > s.crew.Shift().Planners() }

// errLeaderChanged ends the calls that were waiting on a former leader.
var errLeaderChanged = errors.New("the cluster's leader changed during the call")

// leadership is who leads, for as long as that lasts.
type leadership struct {
	addr string // empty if there is no leader that is ready
	term *term  // nil unless it is this server

	lasts context.Context
	end   context.CancelCauseFunc
}

// leaderView holds the current leadership. Only followLeadership sets it.
type leaderView struct {
	current atomic.Pointer[leadership]
}

func (v *leaderView) get() *leadership { return v.current.Load() }

func (v *leaderView) set(next leadership) {
	next.lasts, next.end = context.WithCancelCause(context.Background())
	if old := v.current.Swap(&next); old != nil {
		old.end(errLeaderChanged)
	}
}

// during makes a call, and cancels it once the leadership has been over for as long as grace.
func (l *leadership) during(ctx context.Context, grace time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.lasts, func() {
		select {
		case <-time.After(grace):
			cancel(errLeaderChanged)
		case <-ctx.Done():
		}
	})()
	return call(ctx)
}
