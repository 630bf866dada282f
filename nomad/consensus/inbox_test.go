package consensus

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/shoenig/test/must"
	"github.com/shoenig/test/wait"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

// rival speaks to a node as another server would.
type rival struct {
	*raft.NetworkTransport
	header raft.RPCHeader
}

// leaderWithRival returns a node that leads by itself, and whose timeouts no test reaches.
func leaderWithRival(t *testing.T) (*Node, rival) {
	tuning := DefaultTuning()
	tuning.Multiplier = 600
	n, err := Open(Config{
		Address: "node:1", Alone: true, Tuning: tuning, Store: state.New(), Logger: hclog.NewNullLogger(),
		Locate: func(s raft.Server) raft.ServerAddress { return s.Address },
	})
	must.NoError(t, err)
	t.Cleanup(func() { must.NoError(t, n.Close()) })
	must.Wait(t, wait.InitialSuccess(wait.ErrorFunc(n.Settle), wait.Timeout(time.Minute), wait.Gap(time.Millisecond)))

	streams := newStreamLayer("rival:1", func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		go n.Serve(t.Context(), far)
		return near, nil
	})
	transport := raft.NewNetworkTransportWithLogger(streams, 1, time.Minute, hclog.NewNullLogger())
	t.Cleanup(func() { transport.Close() })
	return n, rival{transport, raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("rival"), Addr: []byte("rival:1")}}
}

func (r rival) heartbeat(t *testing.T, n *Node, term uint64) {
	t.Helper()
	var reply raft.AppendEntriesResponse
	must.NoError(t, r.AppendEntries(n.ID, "node:1", &raft.AppendEntriesRequest{RPCHeader: r.header, Term: term}, &reply))
	must.True(t, reply.Success)
}

func TestALeaderWritesNothingInTheTermOfTheOneThatDeposedIt(t *testing.T) {
	n, next := leaderWithRival(t)
	last := n.LastIndex()
	next.heartbeat(t, n, n.CurrentTerm()+1)
	_, _, err := state.Commit(t.Context(), n, state.KeepVersions{Count: 3})
	must.Eq(t, last, n.LastIndex())
	must.ErrorIs(t, err, op.ErrNoLeader)
}

func TestAFollowerAnswersHeartbeatsWhileItTakesASnapshot(t *testing.T) {
	n, leader := leaderWithRival(t)
	term := n.CurrentTerm() + 1
	leader.heartbeat(t, n, term)

	saved, sender := io.Pipe()
	var sending sync.WaitGroup
	defer sending.Wait()
	defer leader.Close()
	defer sender.Close()
	sending.Go(func() {
		req := &raft.InstallSnapshotRequest{
			RPCHeader: leader.header, SnapshotVersion: raft.SnapshotVersionMax, Term: term, LastLogIndex: 100, LastLogTerm: term,
			Configuration: raft.EncodeConfiguration(raft.Configuration{}), Size: 1 << 30,
		}
		_ = leader.InstallSnapshot(n.ID, "node:1", req, &raft.InstallSnapshotResponse{}, saved) // it is broken off
	})
	_, err := sender.Write(make([]byte, 4<<20)) // more than the buffers hold, so Raft's loop has begun to read
	must.NoError(t, err)
	leader.heartbeat(t, n, term)
}
