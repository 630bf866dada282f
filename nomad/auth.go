package nomad

import (
	"context"

	"github.com/drover-sched/drover/internal/op"
)

// principal is who makes a call, resolved once from the request's token. The zero value is anonymous.
type principal struct {
	nodeID string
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
	if node, ok := s.store.Read().NodeBySecret(head.AuthToken); ok {
		return principal{nodeID: node.ID}
	}
	return principal{}
}

// requireNode refuses a caller that is not that very node.
func requireNode(ctx context.Context, nodeID string) error {
	if principalOf(ctx).nodeID != nodeID {
		return op.ErrPermissionDenied
	}
	return nil
}
