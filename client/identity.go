package client

import (
	"context"
	"fmt"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/drover-sched/drover/internal/op"
)

func (c *Client) handleIdentity() {
	op.Handle(&c.mux, op.GetNodeIdentity, c.identityClaims)
	op.Handle(&c.mux, op.RenewNodeIdentity, func(context.Context, *op.OnNode) (*op.Empty, error) {
		c.session.RenewIdentity()
		return &op.Empty{}, nil
	})
}

// identityClaims tells what the node's identity says, and never the token. Verifying it is the servers' business.
func (c *Client) identityClaims(ctx context.Context, _ *op.OnNode) (*op.NodeIdentityReply, error) {
	identity, err := c.session.Identity(ctx)
	if err != nil {
		return nil, err
	}
	token, err := jwt.ParseSigned(string(identity), []jose.SignatureAlgorithm{jose.RS256, jose.EdDSA})
	if err != nil {
		return nil, fmt.Errorf("cannot read the node's identity: %w", err)
	}
	reply := &op.NodeIdentityReply{}
	return reply, token.UnsafeClaimsWithoutVerification(&reply.Claims)
}
