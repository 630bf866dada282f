package wire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/shoenig/test/must"
	"go.uber.org/goleak"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// listen serves l on loopback until the test ends, and returns its address.
func listen(t *testing.T, l *Listener) string {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	must.NoError(t, err)
	l.Logger = hclog.NewNullLogger()
	done := make(chan struct{})
	go func() {
		defer close(done)
		l.Serve(t.Context(), ln)
	}()
	t.Cleanup(func() { <-done })
	return ln.Addr().String()
}

func dial(t *testing.T, d Dialer, addr string) *Session {
	session, err := d.Dial(t.Context(), addr)
	must.NoError(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

// echoJobs answers GetJob with a job of the name asked for.
func echoJobs() *op.Mux {
	mux := &op.Mux{}
	op.Handle(mux, op.GetJob, func(_ context.Context, req *op.JobRequest) (*op.JobReply, error) {
		switch req.JobID {
		case "coded":
			return nil, op.BadRequest("no, thanks")
		case "leaderless":
			return nil, op.ErrNoLeader
		case "panic":
			panic("a bug")
		}
		return &op.JobReply{Job: &model.Job{ID: req.JobID}}, nil
	})
	return mux
}

func getJob(t *testing.T, c op.Caller, id string) (*op.JobReply, error) {
	return op.GetJob.Call(t.Context(), c, &op.JobRequest{JobID: id})
}

func TestErrorsKeepTheirMeaningAndTheSession(t *testing.T) {
	session := dial(t, Dialer{}, listen(t, &Listener{Handler: echoJobs()}))

	_, err := getJob(t, session, "coded")
	status, message := op.Status(err)
	must.Eq(t, http.StatusBadRequest, status)
	must.Eq(t, "no, thanks", message)

	_, err = getJob(t, session, "leaderless")
	must.ErrorIs(t, err, op.ErrNoLeader)

	_, err = op.Ping.Call(t.Context(), session, &op.QueryOptions{})
	must.ErrorIs(t, err, op.ErrUnknownMethod)

	_, err = getJob(t, session, "panic")
	must.ErrorContains(t, err, "internal error")

	// A blocking query has a watcher, which waits for the caller's next move.
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	_, err = op.GetJob.Call(ctx, session, &op.JobRequest{JobID: "panic", QueryOptions: op.QueryOptions{MinQueryIndex: 1}})
	must.ErrorContains(t, err, "internal error")

	_, err = op.GetJob.Call(ctx, session, &op.JobRequest{JobID: strings.Repeat("x", op.MaxRequestSize)})
	status, message = op.Status(err)
	must.Eq(t, http.StatusBadRequest, status)
	must.StrContains(t, message, "the limit is 33554432 bytes")

	reply, err := getJob(t, session, "web")
	must.NoError(t, err)
	must.Eq(t, "web", reply.Job.ID)
}

func TestAPanicInAStreamCostsThatStreamOnly(t *testing.T) {
	mux := &op.Mux{}
	op.HandleFrames(mux, op.StreamLogs, func(context.Context, *op.LogsRequest, func([]byte) error) error { panic("a bug") })
	var last error
	for _, last = range op.StreamLogs.Frames(t.Context(), dial(t, Dialer{}, listen(t, &Listener{Handler: mux})), &op.LogsRequest{}) {
	}
	must.ErrorContains(t, last, "internal error")
}

func TestAbandonedBlockingQueryEndsItsHandler(t *testing.T) {
	waiting, ended := make(chan struct{}), make(chan struct{})
	mux := &op.Mux{}
	op.Handle(mux, op.GetJob, func(ctx context.Context, _ *op.JobRequest) (*op.JobReply, error) {
		close(waiting)
		<-ctx.Done()
		close(ended)
		return nil, ctx.Err()
	})
	session := dial(t, Dialer{}, listen(t, &Listener{Handler: mux}))

	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-waiting; cancel() }()
	_, err := op.GetJob.Call(ctx, session, &op.JobRequest{QueryOptions: op.QueryOptions{MinQueryIndex: 1}})
	must.ErrorIs(t, err, context.Canceled)
	<-ended
}

func TestServerCallsBackOnTheClientsSession(t *testing.T) {
	client := &op.Mux{}
	op.HandleFrames(client, op.StreamLogs, func(_ context.Context, req *op.LogsRequest, send func([]byte) error) error {
		return errors.Join(send([]byte(req.Task)), send([]byte("!")), op.ErrUnknownAlloc)
	})
	sessions := make(chan *Session, 1)
	server := &op.Mux{}
	op.Handle(server, op.Ping, func(ctx context.Context, _ *op.QueryOptions) (*op.Empty, error) {
		peer, _ := PeerFrom(ctx)
		sessions <- peer.Session
		return &op.Empty{}, nil
	})
	_, err := op.Ping.Call(t.Context(), dial(t, Dialer{Handler: client}, listen(t, &Listener{Handler: server})), &op.QueryOptions{})
	must.NoError(t, err)

	var got []byte
	for payload, frameErr := range op.StreamLogs.Frames(t.Context(), <-sessions, &op.LogsRequest{Task: "web"}) {
		got, err = append(got, payload...), frameErr
	}
	must.Eq(t, "web!", string(got))
	status, _ := op.Status(err)
	must.Eq(t, http.StatusNotFound, status)
}

func TestBadSenderLosesOnlyItsConnection(t *testing.T) {
	header, err := msgpack.Marshal(callHeader{ServiceMethod: op.GetJob.Name})
	must.NoError(t, err)
	call := append([]byte{byte(protoUnary)}, header...)
	addr := listen(t, &Listener{Handler: echoJobs(), HandshakeTimeout: 50 * time.Millisecond})

	for name, tc := range map[string]struct{ sent, answer string }{
		"silence":        {},
		"HTTP":           {sent: "G"},
		"TLS when off":   {sent: "\x04"},
		"junk header":    {sent: "\x01\xc1"},
		"junk in yamux":  {sent: "\x06" + strings.Repeat("\xff", 12)},
		"made-up length": {sent: string(call) + "\xdb\xff\xff\xff\xff", answer: "the limit is 33554432 bytes"},
		"deep nesting":   {sent: string(call) + strings.Repeat("\x91", 501), answer: "nested"},
	} {
		t.Run(name, func(t *testing.T) {
			conn, err := net.Dial("tcp", addr)
			must.NoError(t, err)
			defer conn.Close()
			_, err = io.WriteString(conn, tc.sent)
			must.NoError(t, err)
			said, _ := io.ReadAll(conn) // returns once the server has hung up
			must.StrContains(t, string(said), tc.answer)
		})
	}
	_, err = getJob(t, dial(t, Dialer{}, listen(t, &Listener{Handler: echoJobs()})), "web")
	must.NoError(t, err)
}

func TestConnectionsPerHostAreLimited(t *testing.T) {
	addr := listen(t, &Listener{Handler: echoJobs(), MaxConnsPerHost: 1})
	first := dial(t, Dialer{}, addr)
	_, err := getJob(t, first, "web")
	must.NoError(t, err)

	if second, err := (Dialer{}).Dial(t.Context(), addr); err == nil {
		<-second.Done()
		second.Close()
	}
	_, err = getJob(t, first, "web")
	must.NoError(t, err)
}

func TestPoolReplacesADeadSession(t *testing.T) {
	addr := listen(t, &Listener{Handler: echoJobs()})
	pool := NewPool(Dialer{})
	defer pool.Close()
	first, err := pool.Get(t.Context(), addr)
	must.NoError(t, err)
	same, err := pool.Get(t.Context(), addr)
	must.NoError(t, err)
	must.True(t, first == same)

	first.Close()
	_, err = getJob(t, first, "web")
	must.ErrorIs(t, err, ErrNotSent)
	second, err := pool.Get(t.Context(), addr)
	must.NoError(t, err)
	_, err = getJob(t, second, "web")
	must.NoError(t, err)
}

// scripted is a connection that delivers fixed bytes and keeps what is written to it.
type scripted struct {
	net.Conn
	in  io.Reader
	out bytes.Buffer
}

func (s *scripted) Read(p []byte) (int, error)     { return s.in.Read(p) }
func (s *scripted) Write(p []byte) (int, error)    { return s.out.Write(p) }
func (*scripted) SetDeadline(time.Time) error      { return nil }
func (*scripted) SetWriteDeadline(time.Time) error { return nil }

// FuzzCall checks that any bytes end in an error, with nothing but whole values written back.
func FuzzCall(f *testing.F) {
	for name := range op.All() {
		seed, err := msgpack.Marshal(callHeader{ServiceMethod: name}, op.JobRequest{JobID: "web"})
		must.NoError(f, err)
		f.Add(seed)
	}
	to := callee{handler: &op.Mux{}, logger: hclog.NewNullLogger()}
	f.Fuzz(func(t *testing.T, data []byte) {
		conn := &scripted{in: bytes.NewReader(data)}
		for c := newChannel(conn); to.serveCall(t.Context(), c) == nil; {
			must.Positive(t, conn.out.Len())
		}
		replies := newChannel(&scripted{in: &conn.out})
		var err error
		for err == nil {
			err = msgpack.Read(replies.in, nil, maxReplySize)
		}
		must.Eq(t, io.EOF, err)
	})
}
