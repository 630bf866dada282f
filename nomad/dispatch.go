package nomad

import (
	"cmp"
	"context"
	"errors"
	"io"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/telemetry"
	"github.com/drover-sched/drover/internal/wire"
)

const (
	// leaderWait is how long a call waits for there to be a leader that it can reach.
	leaderWait = 5 * time.Second
	// verdictWait is how long a former leader gets to say what came of a write, which cannot just be repeated.
	verdictWait = time.Second
	// forwardPause is the rest between attempts to reach the same leader.
	forwardPause = 50 * time.Millisecond
)

// attempt carries one call to a Caller.
type attempt func(context.Context, op.Caller) error

// Call implements op.Caller.
func (s *Server) Call(ctx context.Context, d *op.Decl, req op.Request, reply any) error {
	direct, began := !req.Head().Forwarded, time.Now()
	err := s.dispatch(ctx, d, req, func(ctx context.Context, c op.Caller) error { return c.Call(ctx, d, req, reply) })
	if err == nil && direct {
		s.nodes.learn(ctx, d, req, began)
		// A client leaves a server that is slow to show the list which a heartbeat has announced.
		// If the server has that list and is only busy, that would make it busier.
		if d == op.Heartbeat.Decl && s.hasList(req.(*op.HeartbeatRequest).NodeID, reply.(*op.NodeUpdateReply).AllocsIndex) {
			reply.(*op.NodeUpdateReply).AllocsIndex = 0
		}
	}
	return err
}

// Open implements op.Caller.
func (s *Server) Open(ctx context.Context, d *op.Decl, req op.Request) (conn io.ReadWriteCloser, err error) {
	err = s.dispatch(ctx, d, req, func(attemptCtx context.Context, c op.Caller) error {
		// The stream outlives the attempt that opened it.
		conn, err = c.Open(withPrincipal(ctx, principalOf(attemptCtx)), d, req)
		return err
	})
	return conn, err
}

// dispatch finds who answers an operation, as its declaration says, and has try call them.
func (s *Server) dispatch(ctx context.Context, d *op.Decl, req op.Request, try attempt) error {
	telemetry.Count("nomad.rpc.request", nil)
	head := req.Head()
	head.Namespace = cmp.Or(head.Namespace, model.DefaultNamespace)
	if err := s.checkRegion(d, head.Region); err != nil {
		return err
	}
	if err := s.checkCertificate(ctx, d, head); err != nil {
		return err
	}
	if d.Answerer == op.AnyServer || d.Answerer == op.Node || d.Answerer == op.Agent {
		ctx, err := s.authoriseHere(ctx, d.Access, req)
		if err != nil {
			return err
		}
		if d.Answerer == op.Node {
			if d.Access.Scope == op.ScopeServerItself {
				head.AuthToken = "" // a server's pass must not reach a client
			}
			return s.toNode(ctx, req.(op.NodeBound), try)
		}
		if d.Answerer == op.Agent {
			return s.toAgent(ctx, req.(op.AgentBound), try)
		}
		return try(ctx, &s.handlers)
	}

	here := func(ctx context.Context) error {
		ctx, err := s.authorise(ctx, s.store.Read(), d.Access, req)
		if err != nil {
			return err
		}
		if d.Answerer == op.Reader {
			return try(ctx, &s.handlers)
		}
		return s.gate.Pass(ctx, d.Rank(), s.backlog, func(ctx context.Context) error { return try(ctx, &s.handlers) })
	}
	if query, ok := req.(op.Query); ok && d.Answerer == op.Reader && query.Options().AllowStale {
		// This server may only be behind on a credential that is new.
		if err := here(ctx); !errors.Is(err, op.ErrPermissionDenied) || s.leader.get().addr == "" {
			return err
		}
	}
	return s.toLeader(ctx, d, head, here, try)
}

func (s *Server) checkRegion(d *op.Decl, region string) error {
	switch {
	case region == s.config.Region, d == op.Ping.Decl, d == op.ListRegions.Decl:
		return nil
	case region == "":
		return op.ErrMissingRegion
	}
	return op.ErrNoRegionPath
}

// toLeader runs here if this server leads, and otherwise tries the one that does.
// It goes on through an election, as long as the call is safe to repeat.
func (s *Server) toLeader(ctx context.Context, d *op.Decl, head *op.Envelope, here func(context.Context) error, try attempt) error {
	relayed := head.Forwarded
	var grace time.Duration
	if !d.Repeatable() {
		grace = verdictWait
	}
	var giveUp <-chan time.Time
	for {
		leader, began, err := s.leader.get(), time.Now(), op.ErrNoLeader
		switch {
		case leader.term != nil:
			err = leader.during(ctx, 0, func(ctx context.Context) error {
				if d.Answerer == op.Reader { // a write proves the lead by its commit
					if err := s.confirmLead(ctx); err != nil {
						return err
					}
				}
				return here(ctx)
			})
		case leader.addr != "" && relayed:
			return op.ErrNoLeader // the sender's view is out of date, and it tries again
		case leader.addr != "":
			err = leader.during(ctx, grace, func(ctx context.Context) error { return s.toPeer(ctx, leader.addr, head, try) })
		}
		if !worthRepeating(d, err) {
			return err
		}

		// A query that a leader held for a while has its whole patience again.
		held := time.Since(began) > leaderWait && !errors.Is(err, wire.ErrNotSent) && !errors.Is(err, op.ErrNoLeader)
		if giveUp == nil || held || errors.Is(err, errLeaderChanged) {
			giveUp = time.After(leaderWait)
		}
		select {
		case <-leader.lasts.Done():
		case <-time.After(forwardPause):
		case <-giveUp:
			return op.ErrNoLeader
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// worthRepeating reports whether a call failed for want of a leader, and cannot have had an effect.
func worthRepeating(d *op.Decl, err error) bool {
	if errors.Is(err, op.ErrNoLeader) || errors.Is(err, wire.ErrNotSent) {
		return true
	}
	_, broken := errors.AsType[*wire.BrokenError](err)
	return d.Repeatable() && (broken || errors.Is(err, errLeaderChanged))
}

// toPeer tries another server, which will not forward the call further.
func (s *Server) toPeer(ctx context.Context, addr string, head *op.Envelope, try attempt) error {
	session, err := s.peers.Get(ctx, addr)
	if err != nil {
		return err
	}
	head.Forwarded = true
	defer func() { head.Forwarded = false }()
	return try(ctx, session)
}
