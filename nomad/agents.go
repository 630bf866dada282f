package nomad

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/uuid"
	"github.com/drover-sched/drover/nomad/planner"
)

func (s *Server) handleAgent() {
	s.config.Diagnostics.Register(&s.handlers, s.fullName)
	op.Handle(&s.handlers, op.ListWorkers, s.listWorkers)
	op.Handle(&s.handlers, op.SetWorkerConfig, s.setWorkerConfig)
	op.Handle(&s.handlers, op.GetWorkerConfig, func(context.Context, *op.OnServer) (*op.WorkerConfigReply, error) {
		return s.workerConfig(), nil
	})
}

// fullName is the server's name in gossip.
func (s *Server) fullName() string { return s.config.Name + "." + s.config.Region }

// toAgent tries the client or the server that a request names, and otherwise this one.
func (s *Server) toAgent(ctx context.Context, req op.AgentBound, try attempt) error {
	if bound, ok := req.(op.NodeBound); ok && bound.Target().NodeID != "" {
		if err := checkID("node", bound.Target().NodeID); err != nil {
			return err
		}
		return s.toNode(ctx, bound, try)
	}
	addr, err := s.addressOf(req.Server())
	switch {
	case err != nil:
		return err
	case addr == s.peerAddr:
		return try(ctx, &s.handlers)
	case req.Head().Forwarded:
		return fmt.Errorf("the server %s has moved", req.Server())
	}
	return s.toPeer(ctx, addr, req.Head(), try)
}

func (s *Server) addressOf(serverID string) (string, error) {
	switch serverID {
	case "", s.fullName(), string(s.consensus.ID):
		return s.peerAddr, nil
	case op.TheLeader:
		if addr := s.leader.get().addr; addr != "" {
			return addr, nil
		}
		return "", op.ErrNoLeader
	}
	for _, peer := range s.roster.Servers() {
		if peer.Name == serverID || string(peer.ID) == serverID {
			return string(peer.PeerAddr), nil
		}
	}
	return "", fmt.Errorf("unknown Nomad server %s", serverID)
}

func (s *Server) workerConfig() *op.WorkerConfigReply {
	return &op.WorkerConfigReply{ServerID: s.fullName(), WorkerConfig: s.crew.Shift().WorkerConfig}
}

func (s *Server) setWorkerConfig(_ context.Context, req *op.WorkerConfigRequest) (*op.WorkerConfigReply, error) {
	unknown := func(t model.JobType) bool { return !slices.Contains(planner.AllSchedulers(), t) }
	if req.NumSchedulers < 0 || req.NumSchedulers > runtime.NumCPU() ||
		!slices.Contains(req.EnabledSchedulers, planner.CoreScheduler) || slices.ContainsFunc(req.EnabledSchedulers, unknown) {
		return nil, op.BadRequest("Invalid request") // callers match the whole text
	}
	s.crew.Set(op.WorkerConfig{NumSchedulers: req.NumSchedulers, EnabledSchedulers: slices.Clone(req.EnabledSchedulers)})
	return s.workerConfig(), nil
}

func (s *Server) listWorkers(context.Context, *op.OnServer) (*op.WorkersReply, error) {
	shift, t := s.crew.Shift(), s.leader.get().term
	reply := &op.WorkersReply{ServerID: s.fullName(), Schedulers: []op.Worker{}}
	for i := range shift.NumSchedulers {
		worker := op.Worker{
			ID: uuid.Derive(shift.ID, i), EnabledSchedulers: shift.EnabledSchedulers, Started: shift.Began.UTC().Format(time.RFC3339Nano),
			Status: "Started", WorkloadStatus: "WaitingToDequeue",
		}
		if t == nil {
			worker.Status, worker.WorkloadStatus = "Paused", "Paused"
		} else if i < t.planner.Passes() {
			worker.WorkloadStatus = "Scheduling"
		}
		reply.Schedulers = append(reply.Schedulers, worker)
	}
	return reply, nil
}
