package client

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const (
	followWait   = time.Minute      // of one blocking query
	followMargin = 10 * time.Second // on top of that, before the server is given up on
	followRetry  = time.Second
)

// follow reads an object from the leader, as the node unless req has a token, until done accepts it.
// It outlasts an outage of the servers, and fails only if ctx ends or they refuse it.
func follow[Req op.Query, Reply any, P interface {
	*Reply
	op.Queried
}](ctx context.Context, c *Client, o op.Op[Req, Reply], req Req, done func(*Reply) bool) (*Reply, error) {
	q := req.Options()
	q.AuthToken, q.MaxQueryTime = cmp.Or(q.AuthToken, c.Node().SecretID), followWait
	for {
		attempt, cancel := context.WithTimeout(ctx, q.Wait()+followMargin)
		reply, err := o.Call(attempt, c, req)
		cancel()
		switch {
		case err != nil && refused(err):
			return nil, err
		case err == nil && done(reply):
			return reply, nil
		case err == nil:
			q.MinQueryIndex = max(P(reply).Queried().Index, 1)
			continue
		}
		q.MinQueryIndex = 0 // the servers may come back with a lower index
		select {
		case <-time.After(followRetry):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// refused reports whether the servers found fault with a request, and would again.
func refused(err error) bool {
	status, _ := op.Status(err)
	return status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// atOnce is the done of a follow that takes the first answer.
func atOnce[Reply any](*Reply) bool { return true }

// awaitStop returns an allocation of any node once it is no longer on its way
// out: it has ended, is out of reach, or is not to leave. It is nil if it has been collected.
func (c *Client) awaitStop(ctx context.Context, id string) (*model.Allocation, error) {
	reply, err := follow(ctx, c, op.GetAlloc, &op.AllocRequest{AllocID: id}, func(reply *op.AllocReply) bool {
		alloc := reply.Alloc
		return alloc == nil || alloc.ClientStatus.Terminal() || alloc.ClientStatus == model.ClientUnknown ||
			!alloc.ServerTerminal() && !alloc.DesiredTransition.ShouldMigrate()
	})
	if err != nil {
		return nil, err
	}
	return reply.Alloc, nil
}
