package nomad

import (
	"context"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/keyring"
)

// principal is who makes a call, resolved once from the request's token. The zero value is anonymous.
type principal struct {
	// nodeID is set for a node that has shown its secret, or an identity that is current.
	nodeID string
	// identity is the token, if one of the cluster's keys signed it. It may have expired.
	identity *keyring.Identity
}

type principalKey struct{}

func withPrincipal(ctx context.Context, p principal) context.Context {
	return context.WithValue(ctx, principalKey{}, p)
}

func principalOf(ctx context.Context) principal {
	p, _ := ctx.Value(principalKey{}).(principal)
	return p
}

// authorise applies the operation's access rule, and returns a context that names the caller.
func (s *Server) authorise(ctx context.Context, d *op.Decl, req op.Request) (context.Context, error) {
	caller := s.authenticate(req.Head())
	if d.Access.Scope == op.ScopeNodeItself && caller.nodeID == "" {
		return nil, op.ErrPermissionDenied
	}
	return withPrincipal(ctx, caller), nil
}

func (s *Server) authenticate(head *op.Envelope) principal {
	if head.AuthToken == "" {
		return principal{}
	}
	now := s.store.Read()
	if node, ok := now.NodeBySecret(head.AuthToken); ok {
		return principal{nodeID: node.ID}
	}
	switch identity, ok := s.keys.Verify(now, head.AuthToken); {
	case !ok:
		return principal{}
	case !identity.Current(time.Now()):
		return principal{identity: identity}
	default:
		return principal{nodeID: identity.NodeID, identity: identity}
	}
}

// mayRegister reports whether a caller with that token may register a node, which
// is known or not. Whatever the token, the apply checks the secret of a known node.
//
// Refusing a credential that it cannot verify keeps a server that has lost its
// data from adopting nodes, and stopping their tasks, before it is restored.
func (p principal) mayRegister(token model.Credential, nodeID string, known bool) bool {
	lapsed := p.identity != nil && p.identity.NodeID == nodeID && known
	return token == "" || p.nodeID == nodeID || lapsed || keyring.IsIntroduction(token)
}

// requireNode refuses a caller that is not that very node.
func requireNode(ctx context.Context, nodeID string) error {
	if principalOf(ctx).nodeID != nodeID {
		return op.ErrPermissionDenied
	}
	return nil
}
