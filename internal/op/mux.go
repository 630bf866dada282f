package op

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/hashicorp/go-hclog"
)

// Mux is the Caller that answers operations itself, by function call. Fill it
// before its first use. The zero value is empty. A handler that panics fails only its own call.
type Mux struct {
	// Logger, if set, is told of each bug that a call meets.
	Logger hclog.Logger

	unary   map[*Decl]func(context.Context, Request, any) error
	streams map[*Decl]func(context.Context, Request, io.ReadWriter)
}

// Handle makes answer the handler of o.
func Handle[Req Request, Reply any](m *Mux, o Op[Req, Reply], answer func(context.Context, Req) (*Reply, error)) {
	if m.unary == nil {
		m.unary = map[*Decl]func(context.Context, Request, any) error{}
	}
	m.unary[o.Decl] = func(ctx context.Context, req Request, out any) error {
		reply, err := answer(ctx, req.(Req))
		if err == nil {
			*out.(*Reply) = *reply
		}
		return err
	}
}

// HandleStream makes serve the handler of s. When the caller closes the stream,
// its context ends and its reads and writes fail. The stream is closed when it returns.
func HandleStream[Req Request](m *Mux, s Stream[Req], serve func(context.Context, Req, io.ReadWriter)) {
	if m.streams == nil {
		m.streams = map[*Decl]func(context.Context, Request, io.ReadWriter){}
	}
	m.streams[s.Decl] = func(ctx context.Context, req Request, conn io.ReadWriter) { serve(ctx, req.(Req), conn) }
}

// Handles reports whether d has a handler.
func (m *Mux) Handles(d *Decl) bool { return m.unary[d] != nil || m.streams[d] != nil }

// Call implements Caller.
func (m *Mux) Call(ctx context.Context, d *Decl, req Request, reply any) error {
	answer, ok := m.unary[d]
	if !ok {
		return fmt.Errorf("%w %s", ErrUnknownMethod, d.Name)
	}
	return m.contain(d, func() error { return answer(ctx, req, reply) })
}

func (m *Mux) contain(d *Decl, handler func() error) error {
	err := Contain(handler)
	if bug, ok := errors.AsType[*BugError](err); ok && m.Logger != nil {
		m.Logger.Error("an operation met a bug", "method", d.Name, "cause", bug.Cause, "stack", bug.Stack)
	}
	return err
}

// Open implements Caller.
func (m *Mux) Open(ctx context.Context, d *Decl, req Request) (io.ReadWriteCloser, error) {
	serve, ok := m.streams[d]
	if !ok {
		return nil, fmt.Errorf("%w %s", ErrUnknownMethod, d.Name)
	}
	ctx, cancel := context.WithCancel(ctx)
	near, far := net.Pipe()
	context.AfterFunc(ctx, func() { far.Close() })
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer cancel()
		if err := m.contain(d, func() error { serve(ctx, req, far); return nil }); err != nil {
			_ = WriteErrorFrame(far, err) // fails only if the caller has left
		}
	}()
	return &localStream{Conn: near, cancel: cancel, done: done}, nil
}

// localStream is the caller's end of a stream within the process.
type localStream struct {
	net.Conn
	cancel context.CancelFunc
	done   <-chan struct{}
}

// Close ends the handler and waits for it.
func (s *localStream) Close() error {
	s.cancel()
	<-s.done
	return s.Conn.Close()
}
