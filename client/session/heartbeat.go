package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const (
	// minHeartbeatPause keeps a reply without a TTL from causing a busy loop.
	minHeartbeatPause = 50 * time.Millisecond
	// spareFor is how long allocations outlive the history that knew them.
	spareFor = time.Hour
)

// Memory is what a session keeps across restarts of the agent. Its slices are never changed in place.
type Memory struct {
	Identity model.Credential
	// Servers are the addresses last advertised.
	Servers []string
	// HighestIndex is the furthest that the servers' history has been seen to reach.
	HighestIndex uint64
	// Spared are the allocations held when that history went back, and not listed since.
	Spared      []string
	SparedUntil time.Time
}

// remember changes the memory. It has the host store it in the order of the changes.
func (s *Session) remember(urgent bool, change func(*Memory)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.memory)
	s.config.Host.Remember(s.memory, urgent)
}

func (s *Session) recall() Memory {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.memory
}

func (s *Session) sawIndex(index uint64) {
	s.remember(false, func(m *Memory) { m.HighestIndex = max(m.HighestIndex, index) })
}

func (s *Session) credential() model.Credential {
	return cmp.Or(s.recall().Identity, s.config.Node.SecretID)
}

// register tries each of the node's credentials in turn: servers that have
// lost their data or their keys accept only the last.
func (r *round) register(ctx context.Context) error {
	credentials := slices.Compact([]model.Credential{r.credential(), r.config.Node.SecretID, r.config.IntroToken, ""})
	var err error
	for _, token := range credentials {
		var reply *op.NodeUpdateReply
		reply, err = callAs(ctx, r, token, callTimeout, op.RegisterNode, r.registration())
		if err == nil {
			r.registered(token, reply)
			return nil
		}
		if !errors.Is(err, op.ErrPermissionDenied) && !errors.Is(err, op.ErrNodeNotFound) {
			break
		}
	}
	return err
}

func (r *round) registered(token model.Credential, reply *op.NodeUpdateReply) {
	memory := r.recall()
	if token != memory.Identity {
		r.remember(false, func(m *Memory) { m.Identity = "" })
	}
	if reply.Index != 0 && reply.Index < memory.HighestIndex {
		r.rewound(memory.HighestIndex, reply.Index)
	}
	r.adopt(reply)
	r.described = reply.Description
}

// rewound spares the node's allocations: an operator may be about to restore a snapshot that has them.
func (r *round) rewound(from, to uint64) {
	r.remember(true, func(m *Memory) {
		m.HighestIndex, m.Spared, m.SparedUntil = to, slices.Sorted(maps.Keys(r.held)), time.Now().Add(spareFor)
	})
	r.config.Logger.Warn("the servers' history has gone back; allocations that they do not know keep running for now", "from_index", from, "to_index", to)
	r.outbox.addEvent(&model.NodeEvent{
		Message:   "Server history was rewound",
		Subsystem: model.SubsystemCluster,
		Details:   map[string]string{"from_index": strconv.FormatUint(from, 10), "to_index": strconv.FormatUint(to, 10)},
		Timestamp: time.Now(),
	})
}

// adopt takes in the reply to a registration or a heartbeat.
func (r *round) adopt(reply *op.NodeUpdateReply) {
	var advertised []string
	for _, server := range reply.Servers {
		if server != nil && server.RPCAdvertiseAddr != "" {
			advertised = append(advertised, server.RPCAdvertiseAddr)
		}
	}
	r.remember(false, func(m *Memory) {
		m.HighestIndex = max(m.HighestIndex, reply.Index)
		if reply.SignedIdentity != nil {
			m.Identity = *reply.SignedIdentity
			r.renewalAsked.Store(false)
			close(r.identified)
			r.identified = make(chan struct{})
		}
		if len(advertised) > 0 {
			m.Servers = advertised
			r.servers.advertise(advertised)
		}
	})
}

func (r *round) heartbeat(ctx context.Context) error {
	req := &op.HeartbeatRequest{NodeID: r.config.Node.ID, Status: model.NodeReady, ForceIdentityRenewal: r.renewalAsked.Load()}
	reply, err := call(ctx, r, callTimeout, op.Heartbeat, req)
	if err != nil {
		return fmt.Errorf("heartbeat: %w", err)
	}
	r.adopt(reply)
	r.misdescribed = reply.Description != r.described
	r.leaderIndex.Store(reply.AllocsIndex)
	r.leaderSpoke.send()
	if reply.Index != 0 { // it changed the node's status
		r.config.Resynced()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.stats.LastHeartbeat, r.stats.HeartbeatTTL, r.stats.Eligibility = time.Now(), reply.HeartbeatTTL, reply.SchedulingEligibility
	return nil
}

// keepBeating uses half of each TTL, which leaves the other half to find another server.
func (r *round) keepBeating(ctx context.Context) error {
	for {
		select {
		case <-time.After(max(r.Stats().HeartbeatTTL/2, minHeartbeatPause)):
			if r.misdescribed { // not at once, or two agents with one node ID would outdo each other without a pause
				r.redescribed.send()
			}
		case <-r.beat:
		case <-r.renewal:
		case <-r.redescribed:
			if err := r.registerAgain(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := r.heartbeat(ctx); err != nil {
			return err
		}
	}
}
