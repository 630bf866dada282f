package session

import (
	"cmp"
	"context"
	"fmt"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// SetNode replaces the description of the node, whose ID and secret must stay. The servers are told at once, or when they are back.
func (s *Session) SetNode(node *model.Node) {
	s.node.Store(node)
	s.redescribed.send()
}

func (s *Session) registration() *op.NodeRegisterRequest {
	node := *cmp.Or(s.node.Load(), s.config.Node)
	node.Status = model.NodeInitializing
	return &op.NodeRegisterRequest{Node: &node}
}

// registerAgain is for the middle of a round. Unlike register it draws nothing
// from the reply's index, which the watch may have passed already.
func (r *round) registerAgain(ctx context.Context) error {
	reply, err := call(ctx, r, callTimeout, op.RegisterNode, r.registration())
	if err != nil {
		return fmt.Errorf("registering a change: %w", err)
	}
	r.adopt(reply)
	r.described = reply.Description
	return nil
}
