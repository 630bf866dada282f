package fleet

import (
	"context"
	"errors"
	"fmt"

	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/wire"
)

// conn is a node's connection. It counts what passes, and spares the node the decoding of whole jobs.
type conn struct {
	*wire.Session
	node   *node
	number int32
}

func (n *node) dial(ctx context.Context, addr string) (session.Conn, error) {
	if hold := n.fleet.hold.Load(); hold != nil {
		select {
		case <-*hold:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	server, err := wire.Dialer{}.Dial(ctx, addr)
	if err != nil {
		return nil, err
	}
	n.fleet.config.Trouble.Dialled()
	return &conn{Session: server, node: n, number: n.connected()}, nil
}

// Call implements op.Caller.
func (c *conn) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) (err error) {
	if c.node.fleet.config.Patient {
		var done func()
		ctx, done = c.patiently(ctx)
		defer done()
	}
	if fetched, ok := reply.(*op.AllocsReply); ok {
		err = c.fetch(ctx, req, fetched)
	} else {
		err = c.Session.Call(ctx, d, req, reply)
	}
	if report, ok := req.(*op.AllocReportRequest); ok && err == nil {
		c.node.acknowledged(c.number, report.Alloc)
	}
	if err != nil && !expected(ctx, req, err) {
		status, _ := op.Status(err)
		c.node.fleet.config.Trouble.Failed(status, fmt.Errorf("%s: %w", d.Name, err))
	}
	return err
}

// expected reports whether an error is none of the server's making. A node gives up its other
// calls when one has failed, and at first it tries its secret, which the server cannot know yet.
func expected(ctx context.Context, req op.Request, err error) bool {
	if first, ok := req.(*op.NodeRegisterRequest); ok && first.AuthToken == first.Node.SecretID && errors.Is(err, op.ErrPermissionDenied) {
		return true
	}
	return errors.Is(ctx.Err(), context.Canceled)
}

// patiently returns a context that ends if ctx is cancelled or the node dies, and not at ctx's deadline.
func (c *conn) patiently(ctx context.Context) (context.Context, func()) {
	patient, cancel := context.WithCancel(c.node.life)
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) {
			cancel()
		}
	})
	return patient, func() {
		stop()
		cancel()
	}
}

// fetch receives whole allocations, and keeps the few fields that a node acts on.
func (c *conn) fetch(ctx context.Context, req op.Request, reply *op.AllocsReply) error {
	var lean struct {
		op.QueryMeta
		Allocs []struct {
			ID, DeploymentID string
			DesiredStatus    model.DesiredStatus
			ClientStatus     model.ClientStatus
			AllocModifyIndex uint64
			Job              struct{ Type model.JobType }
		}
	}
	if err := c.Session.Call(ctx, op.FetchAllocs.Decl, req, &lean); err != nil {
		return err
	}
	reply.QueryMeta = lean.QueryMeta
	for _, a := range lean.Allocs {
		job := serviceJob
		if a.Job.Type == model.JobTypeBatch {
			job = batchJob
		}
		reply.Allocs = append(reply.Allocs, &model.Allocation{
			ID: a.ID, DeploymentID: a.DeploymentID, Job: job,
			DesiredStatus: a.DesiredStatus, ClientStatus: a.ClientStatus, AllocModifyIndex: a.AllocModifyIndex,
		})
	}
	return nil
}

var serviceJob, batchJob = &model.Job{Type: model.JobTypeService}, &model.Job{Type: model.JobTypeBatch}
