package nomad

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/wire"
)

// nodeRoutes holds the way to each client that is connected to this server. Servers never dial a client.
type nodeRoutes struct {
	mu     sync.Mutex // guards routes
	routes map[string]op.Caller
}

// AttachNode gives the server the way to the client in its own process.
func (s *Server) AttachNode(nodeID string, client op.Caller) { s.nodes.set(nodeID, client) }

// set reports whether the route is a new one.
func (n *nodeRoutes) set(nodeID string, route op.Caller) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.routes == nil {
		n.routes = map[string]op.Caller{}
	}
	changed := n.routes[nodeID] != route
	n.routes[nodeID] = route
	return changed
}

func (n *nodeRoutes) get(nodeID string) (op.Caller, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	route, ok := n.routes[nodeID]
	return route, ok
}

// learn makes the session of a call that succeeded a node's, if only that node could have made it. The newest wins.
func (n *nodeRoutes) learn(ctx context.Context, d *op.Decl, req op.Request) {
	var nodeID string
	switch d {
	case op.RegisterNode.Decl:
		nodeID = req.(*op.NodeRegisterRequest).Node.ID
	case op.Heartbeat.Decl:
		nodeID = req.(*op.HeartbeatRequest).NodeID
	case op.WatchAllocs.Decl:
		nodeID = req.(*op.NodeRequest).NodeID
	default:
		return
	}
	peer, _ := wire.PeerFrom(ctx)
	if peer.Session == nil || !n.set(nodeID, peer.Session) {
		return
	}
	peer.Session.AfterEnd(func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.routes[nodeID] == peer.Session {
			delete(n.routes, nodeID)
		}
	})
}

// toNode tries the client that a request names: directly, or through the server that it is connected to.
func (s *Server) toNode(ctx context.Context, req op.NodeBound, try attempt) error {
	nodeID, err := s.resolveNode(req.Target())
	if err == nil {
		if route, ok := s.nodes.get(nodeID); ok {
			return try(ctx, route)
		}
		err = op.ErrNoNodePath
	}
	if req.Head().Forwarded {
		return err
	}
	for _, peer := range s.consensus.Servers() {
		if peer.ID == s.consensus.ID {
			continue
		}
		if peerErr := s.toPeer(ctx, string(peer.Address), req.Head(), try); !hasNoRoute(peerErr) {
			return peerErr
		}
	}
	return err
}

func hasNoRoute(err error) bool {
	return errors.Is(err, wire.ErrNotSent) || errors.Is(err, op.ErrNoNodePath) ||
		errors.Is(err, op.ErrUnknownAlloc) || errors.Is(err, op.ErrUnknownNode)
}

func (s *Server) resolveNode(target op.Target) (string, error) {
	now := s.store.Read()
	switch {
	case target.AllocID != "":
		if alloc, ok := now.Alloc(target.AllocID); ok {
			return alloc.NodeID, nil
		}
		return "", fmt.Errorf("%w %q", op.ErrUnknownAlloc, target.AllocID)
	case target.NodeID != "":
		if _, ok := now.Node(target.NodeID); ok {
			return target.NodeID, nil
		}
		return "", fmt.Errorf("%w %q", op.ErrUnknownNode, target.NodeID)
	}
	return "", op.BadRequest("this agent runs no client: name a node or an allocation")
}
