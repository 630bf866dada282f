package client

import (
	"context"

	"github.com/drover-sched/drover/internal/op"
)

func (c *Client) allocChecks(_ context.Context, req *op.OnAlloc) (*op.ChecksReply, error) {
	r, err := c.allocs.runner(req.AllocID)
	if err != nil {
		return nil, err
	}
	return &op.ChecksReply{Results: r.Checks()}, nil
}
