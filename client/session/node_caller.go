package session

import (
	"context"
	"io"

	"github.com/drover-sched/drover/internal/op"
)

// AsNode returns a Caller that speaks in the node's name. It does not wait for a
// server: between rounds it fails at once, and Config.Resynced says when to try again.
func (s *Session) AsNode() op.Caller { return nodeCaller{s} }

type nodeCaller struct{ *Session }

func (c nodeCaller) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) error {
	server, err := c.sign(req)
	if err != nil {
		return err
	}
	return server.Call(ctx, d, req, reply)
}

func (c nodeCaller) Open(ctx context.Context, d *op.Decl, req op.Request) (io.ReadWriteCloser, error) {
	server, err := c.sign(req)
	if err != nil {
		return nil, err
	}
	return server.Open(ctx, d, req)
}

// sign completes a request, and returns where to send it.
func (c nodeCaller) sign(req op.Request) (Conn, error) {
	req.Head().Region, req.Head().AuthToken = c.config.Region, c.credential()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.inUse.server == nil {
		return nil, op.ErrNoServers
	}
	return c.inUse.server, nil
}
