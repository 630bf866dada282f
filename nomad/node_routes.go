package nomad

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/wire"
	"github.com/drover-sched/drover/nomad/membership"
)

// holderWait bounds the search for the server that a client is connected to.
const holderWait = 5 * time.Second

// nodeRoutes holds the way to each client that is connected to this server. Servers never dial a client.
type nodeRoutes struct {
	mu     sync.Mutex // guards the rest
	routes map[string]route
	// The client in this process has a way that never ends, whichever server it is connected to.
	localID string
	local   op.Caller
}

type route struct {
	op.Caller
	usedAt time.Time // when the client last began a call on it
}

// AttachNode gives the server the way to the client in its own process.
func (s *Server) AttachNode(nodeID string, client op.Caller) {
	s.nodes.mu.Lock()
	defer s.nodes.mu.Unlock()
	s.nodes.localID, s.nodes.local = nodeID, client
}

// set reports whether the node's way has changed. The one used last wins: a
// watch may well end on a connection that its client has long replaced.
func (n *nodeRoutes) set(nodeID string, next route) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	old := n.routes[nodeID]
	if next.usedAt.Before(old.usedAt) {
		return false
	}
	if n.routes == nil {
		n.routes = map[string]route{}
	}
	n.routes[nodeID] = next
	return old.Caller != next.Caller
}

func (n *nodeRoutes) get(nodeID string) (op.Caller, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.local != nil && nodeID == n.localID {
		return n.local, true
	}
	route, ok := n.routes[nodeID]
	return route.Caller, ok
}

// learn makes the session of a call that succeeded a node's, if only that node could have made it.
func (n *nodeRoutes) learn(ctx context.Context, d *op.Decl, req op.Request, began time.Time) {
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
	if peer.Session == nil || !n.set(nodeID, route{Caller: peer.Session, usedAt: began}) {
		return
	}
	peer.Session.AfterEnd(func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		if n.routes[nodeID].Caller == peer.Session {
			delete(n.routes, nodeID)
		}
	})
}

// toNode tries the client that a request names: directly, or through the server that it is connected to.
func (s *Server) toNode(ctx context.Context, req op.NodeBound, try attempt) error {
	nodeID, err := s.resolveNode(req.Target())
	if err == nil {
		if route, ok := s.nodes.get(nodeID); ok {
			if token := string(req.Head().AuthToken); token == s.pass || s.roster.Servers().Vouch(token) {
				req.Head().AuthToken = "" // a client must not learn a server's pass
			}
			return try(ctx, route)
		}
		err = op.ErrNoNodePath
	}
	if req.Head().Forwarded {
		return err
	}
	if holder, found := s.findHolder(ctx, req.Target()); found {
		return s.toPeer(ctx, string(holder.PeerAddr), req.Head(), try)
	}
	return err
}

// findHolder returns the first of the other servers to say that a client is connected to it.
// They are asked at once, so that a silent one delays only a search that fails.
func (s *Server) findHolder(ctx context.Context, target op.Target) (holder membership.Server, found bool) {
	ctx, cancel := context.WithTimeout(ctx, holderWait)
	defer cancel()
	var asking sync.WaitGroup
	var first sync.Once
	for _, peer := range s.roster.Servers().Alive() {
		if peer.ID == s.consensus.ID {
			continue
		}
		asking.Go(func() {
			if reply, err := askPeer(ctx, s, peer, op.HasNodeConn, &op.NodeConnRequest{Target: target}); err == nil && reply.Connected {
				first.Do(func() { holder, found = peer, true })
				cancel()
			}
		})
	}
	asking.Wait()
	return holder, found
}

func (s *Server) hasNodeConn(_ context.Context, req *op.NodeConnRequest) (*op.NodeConnReply, error) {
	nodeID, err := s.resolveNode(req.Target)
	_, connected := s.nodes.get(nodeID)
	return &op.NodeConnReply{Connected: connected}, err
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
