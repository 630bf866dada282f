package wire

import (
	"context"
	"net/http"
	"sync"
	"testing"

	"github.com/shoenig/test"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/op"
)

func TestACrowdedSessionRefusesUsersAndCarriesNodes(t *testing.T) {
	const excess = 100
	mux, held, release := &op.Mux{}, make(chan struct{}, 2*maxServedStreams), make(chan struct{})
	op.Handle(mux, op.DispatchJob, func(context.Context, *op.JobDispatchRequest) (*op.JobDispatchReply, error) {
		held <- struct{}{}
		<-release
		return &op.JobDispatchReply{}, nil
	})
	op.Handle(mux, op.ReportAllocs, func(context.Context, *op.AllocReportRequest) (*op.WriteMeta, error) {
		held <- struct{}{}
		<-release
		return &op.WriteMeta{}, nil
	})
	op.Handle(mux, op.Heartbeat, func(context.Context, *op.HeartbeatRequest) (*op.NodeUpdateReply, error) {
		return &op.NodeUpdateReply{}, nil
	})
	session := dial(t, Dialer{}, listen(t, &Listener{Handler: mux}))
	var callers sync.WaitGroup
	defer callers.Wait()
	defer close(release)

	dispatch := func() error {
		_, err := op.DispatchJob.Call(t.Context(), session, &op.JobDispatchRequest{})
		return err
	}
	for range maxOrdinaryStreams {
		callers.Go(func() { test.NoError(t, dispatch()) })
		<-held
	}
	status, _ := op.Status(dispatch())
	must.Eq(t, http.StatusTooManyRequests, status)

	for range maxServedStreams - maxOrdinaryStreams + excess {
		callers.Go(func() {
			_, err := op.ReportAllocs.Call(t.Context(), session, &op.AllocReportRequest{})
			test.NoError(t, err)
		})
	}
	for range maxNodeCalls {
		<-held
	}
	_, err := op.Heartbeat.Call(t.Context(), session, &op.HeartbeatRequest{})
	must.NoError(t, err)
}

func TestANodesCallLeavesTheQueueWhenItsCallerDoes(t *testing.T) {
	mux, left := &op.Mux{}, make(chan struct{})
	ctx, giveUp := context.WithCancel(t.Context())
	op.Handle(mux, op.RegisterNode, func(queued context.Context, _ *op.NodeRegisterRequest) (*op.NodeUpdateReply, error) {
		defer close(left)
		giveUp()
		<-queued.Done()
		return nil, queued.Err()
	})
	_, err := op.RegisterNode.Call(ctx, dial(t, Dialer{}, listen(t, &Listener{Handler: mux})), &op.NodeRegisterRequest{})
	must.Error(t, err)
	<-left
}
