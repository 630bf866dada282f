package nomad

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// handleSessions adds the operations by which a client takes part. A node speaks only for itself.
func (s *Server) handleSessions() {
	op.Handle(&s.handlers, op.RegisterNode, s.registerNode)
	op.Handle(&s.handlers, op.IntroduceNode, s.introduceNode)
	op.Handle(&s.handlers, op.Heartbeat, s.heartbeat)
	op.Handle(&s.handlers, op.ReportAllocs, s.reportAllocs)
	op.Handle(&s.handlers, op.EmitNodeEvents, s.emitNodeEvents)
	op.Handle(&s.handlers, op.WatchAllocs, s.watchAllocs)
	handleRead(s, op.FetchAllocs, s.fetchAllocs)
}

func (s *Server) registerNode(ctx context.Context, req *op.NodeRegisterRequest) (*op.NodeUpdateReply, error) {
	node, err := model.NormalizeNode(req.Node)
	if err != nil {
		return nil, err
	}
	old, known := s.store.Read().Node(node.ID)
	if caller := principalOf(ctx); !caller.mayRegister(req.AuthToken, node.ID, known) || !known && !s.admitsNewNode(caller, node) {
		return nil, op.ErrPermissionDenied
	}
	if node.IdentitySigningKeyID = ""; known {
		node.IdentitySigningKeyID = old.IdentitySigningKeyID
	}
	// The node is alive, even if it gives up before the write below is done, and so never gets to its heartbeat.
	if t := s.leader.get().term; t != nil && known && old.SecretID == node.SecretID {
		t.heartbeats.Heard(node.ID)
	}
	identity, keyID, err := s.nodeIdentity(ctx, node, false)
	if err != nil {
		return nil, err
	}
	reply, err := s.commitNode(ctx, state.RegisterNode{Node: node, SigningKeyID: keyID})
	if err != nil {
		return nil, err
	}
	reply.SignedIdentity = identity
	return reply, s.renewSession(node.ID, reply)
}

func (s *Server) heartbeat(ctx context.Context, req *op.HeartbeatRequest) (*op.NodeUpdateReply, error) {
	if err := requireNode(ctx, req.NodeID); err != nil {
		return nil, err
	}
	now := s.store.Read()
	node, ok := now.Node(req.NodeID)
	if !ok {
		return nil, op.ErrNodeNotFound
	}
	reply := &op.NodeUpdateReply{}
	if now.StatusAfterHeartbeat(node) != node.Status {
		var err error
		if reply, err = s.commitNode(ctx, state.ReviveNode{NodeID: node.ID}); err != nil {
			return nil, err
		}
	}
	reply.SignedIdentity, reply.Description = s.renewIdentity(ctx, node, req.ForceIdentityRenewal), descriptionOf(node)
	return reply, s.renewSession(node.ID, reply)
}

// descriptionOf is a checksum of what a client has said of its machine.
func descriptionOf(node *model.Node) uint32 {
	sum := crc32.NewIEEE()
	_ = json.NewEncoder(sum).Encode(state.Described(node)) // a node always encodes
	return sum.Sum32()
}

// renewSession gives a node that was heard from its next deadline, and tells it where the servers are.
func (s *Server) renewSession(nodeID string, reply *op.NodeUpdateReply) error {
	t, err := s.currentTerm()
	if err != nil {
		return err
	}
	now := s.store.Read()
	node, ok := now.Node(nodeID)
	if !ok {
		return op.ErrNodeNotFound
	}
	ttl, nodes := t.heartbeats.Heard(nodeID)
	reply.HeartbeatTTL, reply.NumNodes = ttl, int32(nodes)
	reply.LeaderRPCAddr, reply.SchedulingEligibility = s.RPCAddr(), node.SchedulingEligibility
	reply.Servers, reply.AllocsIndex = s.liveServers(), now.NodeAllocsIndex(nodeID)
	return nil
}

// watchAllocs is a blocking query that makes its list only once, at the node's turn.
func (s *Server) watchAllocs(ctx context.Context, req *op.NodeRequest) (*op.ClientAllocsReply, error) {
	if err := requireNode(ctx, req.NodeID); err != nil {
		return nil, err
	}
	if req.Wait() > 0 {
		waiting, cancel := whileWaiting(ctx, req.Options())
		defer cancel()
		if s.awaitNews(waiting, req) {
			s.pacer.Wait(waiting, s.behind())
		}
	}
	reply, err := listForNode(s.store.Read(), req)
	if err != nil {
		return nil, err
	}
	s.describeFreshness(&reply.QueryMeta)
	return reply, context.Cause(ctx)
}

// awaitNews reports whether a node's list has passed the index that it asks for. It waits only on behalf of a known node.
func (s *Server) awaitNews(ctx context.Context, req *op.NodeRequest) bool {
	for {
		now := s.store.Watch()
		if checkNodeSecret(now.Unwatched(), req) != nil {
			return false
		}
		if listIndex(now, req.NodeID) > req.MinQueryIndex {
			return true
		}
		if now.Wait(ctx) != nil {
			return false
		}
	}
}

func listIndex(now *state.Reader, nodeID string) uint64 {
	return max(now.NodeAllocsIndex(nodeID), now.RestoreIndex())
}

func (s *Server) hasList(nodeID string, index uint64) bool {
	return s.store.Read().NodeAllocsIndex(nodeID) >= index
}

func checkNodeSecret(now *state.Reader, req *op.NodeRequest) error {
	switch node, ok := now.Node(req.NodeID); {
	case !ok:
		return op.ErrNodeNotFound
	case node.SecretID != req.SecretID:
		return op.ErrNodeSecret
	}
	return nil
}

func listForNode(now *state.Reader, req *op.NodeRequest) (*op.ClientAllocsReply, error) {
	// An empty list would tell the client to stop everything, so an unknown node gets none.
	if err := checkNodeSecret(now, req); err != nil {
		return nil, err
	}
	reply := &op.ClientAllocsReply{QueryMeta: op.QueryMeta{Index: listIndex(now, req.NodeID)}, RestoreIndex: now.RestoreIndex()}
	reply.Allocs, reply.MigrateTokens = map[string]uint64{}, map[string]model.Credential{}
	// The caller's index says nothing about this list if it is ahead of this server, or from before a restore.
	if req.OnlyChanges && req.MinQueryIndex <= reply.Index && req.MinQueryIndex >= max(1, reply.RestoreIndex) {
		reply.Partial, reply.Total = true, now.CountNodeAllocs(req.NodeID)
	}
	for alloc := range now.NodeAllocs(req.NodeID) {
		if reply.Partial && alloc.AllocModifyIndex <= req.MinQueryIndex {
			continue
		}
		reply.Allocs[alloc.ID] = alloc.AllocModifyIndex
		if token, ok := migrateToken(now, alloc); ok {
			reply.MigrateTokens[alloc.ID] = token
		}
	}
	return reply, nil
}

func (s *Server) fetchAllocs(ctx context.Context, now *state.Reader, req *op.AllocsRequest) (reply *op.AllocsReply, err error) {
	reply = &op.AllocsReply{}
	for _, id := range req.AllocIDs {
		alloc, ok := now.Alloc(id)
		if !ok {
			return &op.AllocsReply{}, nil
		}
		if err := requireNode(ctx, alloc.NodeID); err != nil {
			return nil, err
		}
		reply.Allocs, reply.Index = append(reply.Allocs, alloc), max(reply.Index, alloc.ModifyIndex)
	}
	// Only Nomad's own client expects identities that it has not asked for.
	if node, ok := now.Unwatched().Node(principalOf(ctx).nodeID); ok && node.Attributes["drover.version"] == "" {
		for i, alloc := range reply.Allocs {
			if reply.Allocs[i], err = s.withTaskIdentities(ctx, now, alloc); err != nil {
				return nil, err
			}
		}
	}
	return reply, nil
}

func (s *Server) reportAllocs(ctx context.Context, req *op.AllocReportRequest) (*op.WriteMeta, error) {
	reports := make([]*model.Allocation, len(req.Alloc))
	for i, sent := range req.Alloc {
		report, err := model.NormalizeReport(sent)
		if err != nil {
			return nil, op.BadRequest("allocation %d of the report: %v", i+1, err)
		}
		reports[i] = report
	}
	now := s.store.Read()
	cmd, needed := state.ReportAllocs{NodeID: principalOf(ctx).nodeID, Reports: reports}.Needed(now)
	if !needed {
		return &op.WriteMeta{Index: now.Index()}, nil
	}
	return commit(ctx, s, cmd)
}

func (s *Server) emitNodeEvents(ctx context.Context, req *op.NodeEventsRequest) (*op.WriteMeta, error) {
	nodeID := principalOf(ctx).nodeID
	events, own := req.NodeEvents[nodeID]
	switch {
	case len(req.NodeEvents) == 0:
		return nil, op.BadRequest("no node events given")
	case !own || len(req.NodeEvents) > 1:
		return nil, op.ErrPermissionDenied
	case slices.Contains(events, nil):
		return nil, op.BadRequest("a node event is null")
	}
	return commit(ctx, s, state.AddNodeEvents{NodeID: nodeID, Events: events})
}
