package client

import (
	"context"
	"fmt"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func (c *Client) signIdentity(ctx context.Context, name op.TaskIdentity) (model.Credential, error) {
	reply, err := follow(ctx, c, op.SignIdentities, &op.SignRequest{Identities: []*op.TaskIdentity{&name}}, atOnce)
	switch {
	case err != nil:
		return "", err
	case len(reply.SignedIdentities) == 1:
		return reply.SignedIdentities[0].JWT, nil
	case len(reply.Rejections) == 1:
		return "", fmt.Errorf("the servers refuse to sign it: %s", reply.Rejections[0].Reason)
	}
	return "", fmt.Errorf("the servers signed %d identities for one", len(reply.SignedIdentities))
}

func (c *Client) readVariable(ctx context.Context, req *op.VariableRequest, missing func() bool) (*model.Variable, error) {
	reply, err := follow(ctx, c, op.GetVariable, req, func(reply *op.VariableReply) bool { return reply.Data != nil || !missing() })
	if err != nil {
		return nil, err
	}
	return reply.Data, nil
}
