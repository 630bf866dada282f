package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/yamux"

	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
)

const (
	// maxIdleStreams is how many streams a session keeps for later calls.
	maxIdleStreams = 8
	// maxServedStreams bounds the streams that a peer may hold open on one session.
	maxServedStreams = 8192
	// The peer closes a session that has more. So a caller refuses ordinary calls from maxOrdinaryStreams on,
	// has those of nodes take turns, and leaves the rest for heartbeats.
	maxOrdinaryStreams = maxServedStreams - 2*maxNodeCalls
	maxNodeCalls       = 1024
	maxJoinCalls       = 256
)

// ErrNotSent marks a call that failed before any of it left this process, and so can be repeated.
var ErrNotSent = errors.New("request was not sent")

// BrokenError says that a call got no answer. It may or may not have had its effect.
type BrokenError struct {
	Method string
	Peer   net.Addr
	Cause  error
}

func (e *BrokenError) Error() string { return fmt.Sprintf("%s to %s: %v", e.Method, e.Peer, e.Cause) }
func (e *BrokenError) Unwrap() error { return e.Cause }

// Session is one end of a multiplexed connection. It is an op.Caller towards the other end.
type Session struct {
	mux      *yamux.Session
	toClient bool          // the other end dialled, so operations go by their node names
	idle     chan *channel // unary streams between calls

	opening atomic.Int64              // streams that yamux does not count yet
	turns   map[op.Rank]chan struct{} // semaphores

	// served ends when serve returns.
	served    context.Context
	endServed context.CancelFunc
}

// newSession starts yamux on conn. The caller must call serve.
func newSession(conn net.Conn, dialled bool, logger hclog.Logger) (*Session, error) {
	config := yamux.DefaultConfig()
	config.LogOutput = nil
	config.Logger = logger.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug})
	start := yamux.Server
	if dialled {
		// A silent server must be noticed before a heartbeat expires.
		config.KeepAliveInterval, config.ConnectionWriteTimeout = contactTimeout, contactTimeout
		start = yamux.Client
	}
	mux, err := start(&wholeFrames{Conn: conn}, config)
	if err != nil {
		return nil, err
	}
	s := &Session{mux: mux, toClient: !dialled, idle: make(chan *channel, maxIdleStreams)}
	s.turns = map[op.Rank]chan struct{}{op.OfNodes: make(chan struct{}, maxNodeCalls), op.Joining: make(chan struct{}, maxJoinCalls)}
	s.served, s.endServed = context.WithCancel(context.Background())
	return s, nil
}

// serve answers the other end's calls until the session or ctx ends, and waits for them.
func (s *Session) serve(ctx context.Context, to callee) {
	var streams sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { s.mux.Close() })
	defer s.endServed()
	defer streams.Wait()
	defer cancel()

	slots := make(chan struct{}, maxServedStreams)
	for {
		stream, err := s.mux.Accept()
		if err != nil {
			return
		}
		select {
		case slots <- struct{}{}:
		default:
			to.logger.Warn("closing a connection with too many streams", "peer", s.mux.RemoteAddr(), "limit", maxServedStreams)
			return
		}
		streams.Go(func() {
			defer func() { <-slots }()
			defer stream.Close()
			if p, err := readProtocol(stream, contactTimeout); err == nil {
				to.serve(ctx, p, stream)
			}
		})
	}
}

// Done is closed when the session has ended, for any reason.
func (s *Session) Done() <-chan struct{} { return s.mux.CloseChan() }

// AfterEnd has f called, on a goroutine of its own, once the session has ended.
func (s *Session) AfterEnd(f func()) { context.AfterFunc(s.served, f) }

// Close ends the session and all calls on it. A handler of this session must not call it.
func (s *Session) Close() error {
	err := s.mux.Close()
	<-s.served.Done()
	return err
}

// Call implements op.Caller. An error that the other end returned is an op.RemoteError.
func (s *Session) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) error {
	call, err := encodeCall(s.nameOf(d), req)
	if err != nil {
		return err
	}
	if turns := s.turns[d.Rank()]; turns != nil && !mayBlock(req) {
		select {
		case turns <- struct{}{}:
			defer func() { <-turns }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	c, err := s.unaryStream(ctx, d.Rank())
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { c.Close() })
	answer, err := exchange(c, call, reply)
	if abandoned := !stop(); abandoned && err != nil {
		return context.Cause(ctx)
	} else if err != nil {
		c.Close()
		return &BrokenError{Method: d.Name, Peer: s.mux.RemoteAddr(), Cause: err}
	} else if !abandoned {
		s.keep(c)
	}
	if answer.Error != "" {
		return op.RemoteError(answer.Error)
	}
	return nil
}

// encodeCall refuses a request that the other end would stop reading, which would leave the sender waiting to finish it.
func encodeCall(method string, req op.Request) ([]byte, error) {
	call, err := msgpack.Marshal(callHeader{ServiceMethod: method}, req)
	if len(call) > op.MaxRequestSize {
		return nil, op.BadRequest("bad %s request: %v: the limit is %d bytes", method, msgpack.ErrTooLarge, op.MaxRequestSize)
	}
	return call, err
}

func exchange(c *channel, call []byte, reply any) (answer replyHeader, err error) {
	if _, err := c.Write(call); err != nil {
		return answer, err
	}
	if err := msgpack.Read(c.in, &answer, maxReplySize); err != nil {
		return answer, err
	}
	if answer.Error != "" {
		reply = nil
	}
	return answer, msgpack.Read(c.in, reply, maxReplySize)
}

// Open implements op.Caller.
func (s *Session) Open(ctx context.Context, d *op.Decl, req op.Request) (io.ReadWriteCloser, error) {
	c, err := s.openStream(ctx, protoStream, d.Rank())
	if err != nil {
		return nil, err
	}
	stream := &openStream{channel: c, stop: context.AfterFunc(ctx, func() { c.Close() })}
	if err := handshake(c, s.nameOf(d), req); err != nil {
		stream.Close()
		return nil, err
	}
	return stream, nil
}

func handshake(c *channel, method string, req op.Request) error {
	if err := c.send(streamHeader{Method: method}); err != nil {
		return err
	}
	var ack streamAck
	if err := msgpack.Read(c.in, &ack, maxHeaderSize); err != nil {
		return err
	}
	if ack.Error != "" {
		return op.RemoteError(ack.Error)
	}
	return c.send(req)
}

// openStream is the caller's end of a streaming call.
type openStream struct {
	*channel
	stop func() bool
}

func (s *openStream) Close() error {
	s.stop()
	return s.channel.Close()
}

func (s *Session) nameOf(d *op.Decl) string {
	if s.toClient {
		return d.NodeName()
	}
	return d.Name
}

func (s *Session) unaryStream(ctx context.Context, rank op.Rank) (*channel, error) {
	if s.mux.IsClosed() {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, yamux.ErrSessionShutdown)
	}
	select {
	case c := <-s.idle:
		return c, nil
	default:
		return s.openStream(ctx, protoUnary, rank)
	}
}

func (s *Session) openStream(ctx context.Context, p protocol, rank op.Rank) (*channel, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	streams := int(s.opening.Add(1)) + s.mux.NumStreams()
	defer s.opening.Add(-1)
	if streams > maxOrdinaryStreams && rank.Refusable() {
		return nil, op.Busy("%d calls are under way on the connection to %s", maxOrdinaryStreams, s.mux.RemoteAddr())
	}
	stream, err := s.mux.Open()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	if err := writeProtocol(stream, p); err != nil {
		stream.Close()
		return nil, fmt.Errorf("%w: %w", ErrNotSent, err)
	}
	return newChannel(stream), nil
}

// keep saves a stream for the next call. Calls to a client are too rare for that to pay.
func (s *Session) keep(c *channel) {
	if !s.toClient {
		select {
		case s.idle <- c:
			return
		default:
		}
	}
	c.Close()
}
