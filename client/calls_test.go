package client

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// breaksOnce is a server that drops its first query for a job.
type breaksOnce struct {
	op.Caller
	indexes []uint64
}

func (s *breaksOnce) Call(ctx context.Context, d *op.Decl, req op.Request, _ any) error {
	if query, ok := req.(*op.JobRequest); ok {
		if s.indexes = append(s.indexes, query.MinQueryIndex); len(s.indexes) == 1 {
			return io.ErrUnexpectedEOF
		}
	} else if d != op.Ping.Decl {
		<-ctx.Done()
	}
	return ctx.Err()
}

func TestARepeatedQueryDoesNotWaitForAnIndexOfAnotherHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &breaksOnce{}
		c, err := New(Config{
			StateDir: t.TempDir(), AllocDir: t.TempDir(), Node: &model.Node{}, Logger: hclog.NewNullLogger(), Servers: []string{"server"},
			Dial: func(context.Context, string) (session.Conn, error) { return localConn{server}, nil },
		})
		must.NoError(t, err)
		defer func() { must.NoError(t, c.Shutdown()) }()
		_, err = op.GetJob.Call(t.Context(), c, &op.JobRequest{QueryOptions: op.QueryOptions{MinQueryIndex: 900}})
		must.NoError(t, err)
		must.Eq(t, []uint64{900, 0}, server.indexes)
	})
}
