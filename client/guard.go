package client

import (
	"context"
	"io"
	"time"

	"github.com/drover-sched/drover/internal/op"
)

// ACLConfig says whether the client enforces ACLs on what it answers.
type ACLConfig struct {
	Enabled bool
	// TTL is how long the servers' word on a token is used.
	TTL time.Duration
}

// guardedMux is the only way to the client's handlers. It applies each
// operation's rule, whether or not a server has: anyone can reach a client's HTTP port.
type guardedMux struct {
	c *Client
	// fromServer is set on the connections that the client has made to its servers.
	fromServer bool
}

func (g guardedMux) authorise(ctx context.Context, d *op.Decl, req op.Request) error {
	if g.fromServer && d.Access.Scope == op.ScopeServerItself {
		return nil
	}
	return g.c.authorise(ctx, d.Access, req)
}

func (g guardedMux) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) error {
	if err := g.authorise(ctx, d, req); err != nil {
		return err
	}
	return g.c.mux.Call(ctx, d, req, reply)
}

func (g guardedMux) Open(ctx context.Context, d *op.Decl, req op.Request) (io.ReadWriteCloser, error) {
	if err := g.authorise(ctx, d, req); err != nil {
		return nil, err
	}
	return g.c.mux.Open(ctx, d, req)
}

// Admit implements op.Guard.
func (c *Client) Admit(ctx context.Context, head *op.Envelope, rule op.Access) error {
	return c.authorise(ctx, rule, head)
}

func (c *Client) authorise(ctx context.Context, rule op.Access, req op.Request) error {
	if !c.config.ACL.Enabled || rule.Scope == op.ScopeAnyone {
		return nil
	}
	var allocID string
	if bound, ok := req.(op.NodeBound); ok {
		allocID = bound.Target().AllocID
	}
	head := req.Head()
	if rule.Scope == op.ScopeSuccessor {
		if !c.Node().IsMigrateToken(head.AuthToken, allocID) {
			return op.ErrPermissionDenied
		}
		return nil
	}
	rights, err := c.rights.Rights(ctx, head.AuthToken, time.Now())
	if err != nil {
		return err
	}
	if allocID == "" {
		return rights.Permit(rule, req, head.Namespace)
	}
	r, err := c.allocs.runner(allocID)
	if err == nil {
		return rights.Permit(rule, req, r.Wish().Alloc.Namespace)
	}
	// The handler must not run: the allocation could arrive before it does, in any namespace.
	if denied := rights.Permit(rule, req, head.Namespace); denied != nil {
		return denied
	}
	return err
}
