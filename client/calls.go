package client

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/drover-sched/drover/client/access"
	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/allocfs"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/session"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/wire"
)

const (
	// localAddr stands for Config.Local among the servers' addresses.
	localAddr = "(this agent)"
	// forwardPatience is how long a call waits for a server, and for a leader.
	forwardPatience = 5 * time.Second
	forwardRetry    = 50 * time.Millisecond
)

func (c *Client) configuredServers() []string {
	if c.config.Local != nil {
		return append([]string{localAddr}, c.config.Servers...)
	}
	return c.config.Servers
}

// Servers returns the addresses at which the client looks for servers.
func (c *Client) Servers() []string {
	return slices.DeleteFunc(c.session.Servers(), func(addr string) bool { return addr == localAddr })
}

// SetServers replaces those addresses, apart from the configured ones.
func (c *Client) SetServers(addrs []string) { c.session.SetServers(addrs) }

// Discovered replaces the addresses of an earlier call, which are tried beside all others.
func (c *Client) Discovered(addrs []string) { c.session.Discovered(addrs) }

func (c *Client) dial(ctx context.Context, addr string) (session.Conn, error) {
	if addr == localAddr {
		return localConn{c.config.Local}, nil
	}
	if c.config.Dial != nil {
		return c.config.Dial(ctx, addr)
	}
	return wire.Dialer{TLS: c.config.TLS, Handler: c.Handler(), Logger: c.config.Logger}.Dial(ctx, addr)
}

// localConn leads to a server in this process, and so never ends.
type localConn struct{ op.Caller }

func (localConn) Done() <-chan struct{} { return nil }
func (localConn) Close() error          { return nil }

// Handler answers the operations that are about this node, for a server.
func (c *Client) Handler() op.Caller { return guardedMux{c: c, fromServer: true} }

// Call implements op.Caller: the client answers what is about its node, and asks a server the rest.
func (c *Client) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) error {
	return c.route(ctx, d, req, func(to op.Caller) error { return to.Call(ctx, d, req, reply) })
}

// Open implements op.Caller.
func (c *Client) Open(ctx context.Context, d *op.Decl, req op.Request) (stream io.ReadWriteCloser, err error) {
	if d.Answerer != op.Node && c.config.Local == nil && !c.answers(d, req) {
		return c.openApart(ctx, d, req)
	}
	err = c.route(ctx, d, req, func(to op.Caller) (err error) {
		stream, err = to.Open(ctx, d, req)
		return err
	})
	return stream, err
}

// openApart gives a stream from the servers a connection of its own. The session
// closes its connection at any upset, such as the restore that the stream carries.
func (c *Client) openApart(ctx context.Context, d *op.Decl, req op.Request) (io.ReadWriteCloser, error) {
	req.Head().Region = cmp.Or(req.Head().Region, c.config.Region)
	patience, cancel := context.WithTimeout(ctx, forwardPatience)
	defer cancel()
	server, err := c.session.DialAgain(patience)
	if err != nil {
		return nil, err
	}
	stream, err := server.Open(ctx, d, req)
	if err != nil {
		return nil, errors.Join(err, server.Close())
	}
	return streamApart{ReadWriteCloser: stream, server: server}, nil
}

type streamApart struct {
	io.ReadWriteCloser
	server io.Closer
}

func (s streamApart) Close() error { return errors.Join(s.ReadWriteCloser.Close(), s.server.Close()) }

func (c *Client) route(ctx context.Context, d *op.Decl, req op.Request, send func(op.Caller) error) error {
	if c.answers(d, req) {
		return send(guardedMux{c: c})
	}
	req.Head().Region = cmp.Or(req.Head().Region, c.config.Region)
	if c.config.Local != nil {
		return send(c.config.Local)
	}
	patience, cancel := context.WithTimeout(ctx, forwardPatience)
	defer cancel()
	for {
		server, err := c.session.Conn(patience)
		if err != nil {
			return err
		}
		if err = send(server); !mayRepeat(d, err) {
			return err
		}
		if query, ok := req.(op.Query); ok {
			query.Options().MinQueryIndex = 0 // the next server's history may never reach it
		}
		select {
		case <-time.After(forwardRetry):
		case <-patience.Done():
			return err
		}
	}
}

func mayRepeat(d *op.Decl, err error) bool {
	_, answered := errors.AsType[op.RemoteError](err)
	return errors.Is(err, op.ErrNoLeader) || errors.Is(err, wire.ErrNotSent) || err != nil && !answered && d.Repeatable()
}

// answers reports whether a request is for this client itself.
func (c *Client) answers(d *op.Decl, req op.Request) bool {
	bound, ok := req.(op.NodeBound)
	forClient := d.Answerer == op.Node || d.Answerer == op.Agent && req.(op.AgentBound).Server() == ""
	return ok && forClient && c.isTarget(bound.Target())
}

func (c *Client) isTarget(target op.Target) bool {
	if target.AllocID != "" {
		_, err := c.allocs.runner(target.AllocID)
		return err == nil
	}
	return target.NodeID == "" || target.NodeID == c.Node().ID
}

func (c *Client) handle() {
	c.rights = &access.Resolver{Servers: c, TTL: c.config.ACL.TTL}
	c.handleIdentity()
	c.handleExec()
	c.handleStats()
	c.mux.Logger = c.config.Logger
	c.config.Diagnostics.Register(&c.mux, func() string { return c.Node().ID })
	allocfs.Register(&c.mux, c.files)
	op.Handle(&c.mux, op.ReadNodeMeta, c.readMeta)
	op.Handle(&c.mux, op.ApplyNodeMeta, c.applyMeta)
	op.HandleFrames(&c.mux, op.PackDisk, c.packDisk)
	op.Handle(&c.mux, op.AllocChecks, c.allocChecks)
	op.Handle(&c.mux, op.RestartAlloc, func(ctx context.Context, req *op.AllocRestartRequest) (*op.WriteMeta, error) {
		return c.ask(ctx, req.AllocID, lifecycle.RestartAsked{Task: req.TaskName, All: req.AllTasks})
	})
	op.Handle(&c.mux, op.SignalAlloc, func(ctx context.Context, req *op.AllocSignalRequest) (*op.WriteMeta, error) {
		signal := cmp.Or(req.Signal, "SIGKILL")
		if _, err := driver.ParseSignal(signal); err != nil {
			return nil, err
		}
		return c.ask(ctx, req.AllocID, lifecycle.SignalAsked{Task: req.Task, Signal: signal})
	})
	op.Handle(&c.mux, op.CollectAlloc, func(_ context.Context, req *op.OnAlloc) (*op.WriteMeta, error) {
		return &op.WriteMeta{}, c.allocs.collectOne(req.AllocID)
	})
	op.Handle(&c.mux, op.CollectAllAllocs, func(context.Context, *op.OnNode) (*op.WriteMeta, error) {
		return &op.WriteMeta{}, c.allocs.collect(func(string) bool { return true })
	})
}

func (c *Client) ask(ctx context.Context, allocID string, request lifecycle.Event) (*op.WriteMeta, error) {
	r, err := c.allocs.runner(allocID)
	if err != nil {
		return nil, err
	}
	return &op.WriteMeta{}, r.Ask(ctx, request)
}

func (c *Client) files(allocID string) (allocfs.Alloc, error) {
	r, err := c.allocs.runner(allocID)
	if err != nil {
		return allocfs.Alloc{}, err
	}
	return allocfs.Alloc{Dir: allocdir.New(c.config.AllocDir, allocID), Tasks: r.Status().TaskStates}, nil
}
