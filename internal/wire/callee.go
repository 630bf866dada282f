package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
)

// callee decodes calls and hands them to a handler.
type callee struct {
	handler  op.Caller
	logger   hclog.Logger
	onClient bool // the calls come from a server, down a connection that this side opened
}

// serve answers the calls on one connection or stream. Whatever goes wrong costs that one only.
func (to callee) serve(ctx context.Context, p protocol, conn net.Conn) {
	defer func() {
		if cause := recover(); cause != nil {
			to.logger.Error("RPC handler panicked", "cause", cause, "stack", string(debug.Stack()))
		}
	}()
	var err error
	switch c := newChannel(conn); p {
	case protoUnary:
		for err == nil {
			err = to.serveCall(ctx, c)
			c.shrink()
		}
	case protoStream:
		err = to.serveStream(ctx, c)
	default:
		err = fmt.Errorf("unknown protocol byte %#02x", byte(p))
	}
	if errors.Is(err, msgpack.ErrTooLarge) {
		to.logger.Warn("refused a request", "peer", conn.RemoteAddr(), "error", err)
	} else if err != nil && !errors.Is(err, io.EOF) {
		to.logger.Debug("RPC stream ended", "peer", conn.RemoteAddr(), "error", err)
	}
}

// serveCall answers one unary call. It returns an error if the channel cannot carry another.
func (to callee) serveCall(ctx context.Context, c *channel) error {
	if _, err := c.in.Peek(1); err != nil { // an idle channel has no deadline
		return err
	}
	_ = c.SetDeadline(time.Now().Add(transferTimeout)) // on a closed channel, the read fails next
	var header callHeader
	if err := msgpack.Read(c.in, &header, maxHeaderSize); err != nil {
		return err
	}
	d, known := op.Lookup(header.ServiceMethod, to.onClient)
	if !known || d.Streams {
		if err := msgpack.Read(c.in, nil, op.MaxRequestSize); err != nil {
			return err
		}
		return answer(c, header, nil, fmt.Errorf("%w %s", op.ErrUnknownMethod, header.ServiceMethod))
	}

	req := d.NewRequest()
	if err := msgpack.Read(c.in, req, op.MaxRequestSize); err != nil {
		sendErr := answer(c, header, nil, op.BadRequest("bad %s request: %v", d.Name, err))
		if _, whole := errors.AsType[*msgpack.DecodeError](err); whole {
			return sendErr
		}
		return err
	}
	_ = c.SetDeadline(time.Time{})

	if mayBlock(req) || d.Rank() == op.OfNodes || d.Rank() == op.Joining { // which wait in the leader's queues
		var stop func()
		ctx, stop = untilHangUp(ctx, c)
		defer stop()
	}
	reply := d.NewReply()
	return answer(c, header, reply, to.handler.Call(ctx, d, req, reply))
}

func mayBlock(req op.Request) bool {
	query, ok := req.(op.Query)
	return ok && query.Options().Wait() > 0
}

// untilHangUp returns a context that ends if the caller closes c. Its stop
// function waits for the caller's next move, so call it after answering.
func untilHangUp(ctx context.Context, c *channel) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watcher sync.WaitGroup
	watcher.Go(func() {
		if _, err := c.in.Peek(1); err != nil {
			cancel()
		}
	})
	return ctx, func() {
		cancel()
		watcher.Wait()
	}
}

func answer(c *channel, to callHeader, reply any, failure error) error {
	header := replyHeader{ServiceMethod: to.ServiceMethod, Seq: to.Seq}
	if failure != nil {
		header.Error, reply = failure.Error(), op.Empty{}
	}
	_ = c.SetWriteDeadline(time.Now().Add(transferTimeout)) // on a closed channel, the write fails next
	if err := c.send(header, reply); err != nil {
		c.Close()
		return err
	}
	return c.SetDeadline(time.Time{})
}

// serveStream accepts a streaming call, and joins the caller to the handler until either leaves.
func (to callee) serveStream(ctx context.Context, c *channel) error {
	_ = c.SetDeadline(time.Now().Add(transferTimeout)) // on a closed channel, the read fails next
	var header streamHeader
	if err := msgpack.Read(c.in, &header, maxHeaderSize); err != nil {
		return err
	}
	d, known := op.Lookup(header.Method, to.onClient)
	if !known || !d.Streams {
		return c.send(streamAck{Error: fmt.Sprintf("%v %s", op.ErrUnknownMethod, header.Method)})
	}
	if err := c.send(streamAck{}); err != nil {
		return err
	}
	req := d.NewRequest()
	if err := msgpack.Read(c.in, req, op.MaxRequestSize); err != nil {
		return errors.Join(err, op.WriteErrorFrame(c, op.BadRequest("bad %s request: %v", d.Name, err)))
	}
	_ = c.SetDeadline(time.Time{})

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	inner, err := to.handler.Open(ctx, d, req)
	if err != nil {
		err = op.WriteErrorFrame(c, err)
		c.finish()
		_, _ = io.Copy(io.Discard, c.in)
		return err
	}
	defer inner.Close()

	var upstream sync.WaitGroup
	upstream.Go(func() {
		// A handler that has stopped reading may still have its answer to give.
		_, _ = io.Copy(inner, c.in)
		_, _ = io.Copy(io.Discard, c.in)
		cancel()
	})
	_, err = io.Copy(c, inner)
	cancel()
	c.finish()
	upstream.Wait()
	return err
}
