package client

import (
	"context"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// Drain drains the client's own node. It returns once the servers know that all which had to leave has ended.
func (c *Client) Drain(ctx context.Context, spec model.DrainSpec) error {
	req := &op.DrainRequest{NodeID: c.Node().ID, Meta: map[string]string{"message": "shutting down"}}
	req.AuthToken = c.Node().SecretID
	req.DrainStrategy = &model.DrainStrategy{DrainSpec: spec}
	if _, err := op.UpdateDrain.Call(ctx, c, req); err != nil {
		return err
	}
	over := func(reply *op.NodeReply) bool { return reply.Node == nil || reply.Node.DrainStrategy == nil }
	if _, err := follow(ctx, c, op.GetNode, &op.NodeRequest{NodeID: c.Node().ID}, over); err != nil {
		return err
	}
	for _, r := range c.allocs.runners() {
		if _, err := c.awaitStop(ctx, r.Wish().Alloc.ID); err != nil {
			return err
		}
	}
	return nil
}
