package nomad

import (
	"context"
	"errors"
	"io"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/events"
	"github.com/drover-sched/drover/nomad/state"
)

// eventHeartbeat is the longest silence of an event stream.
const eventHeartbeat = 10 * time.Second

var errStateReplaced = errors.New("a snapshot has replaced the state")

func (s *Server) handleEvents() {
	op.HandleStream(&s.handlers, op.StreamEvents, func(ctx context.Context, req *op.EventStreamRequest, conn io.ReadWriter) {
		err := s.streamEvents(ctx, req, conn)
		if errors.Is(err, events.ErrTooSlow) {
			s.logger.Warn("cut off a reader of the event stream that fell too far behind")
		}
		if ctx.Err() == nil {
			_ = op.WriteErrorFrame(conn, err) // fails only if the caller has gone
		}
	})
}

// streamEvents returns why the stream ended.
func (s *Server) streamEvents(ctx context.Context, req *op.EventStreamRequest, out io.Writer) error {
	if _, err := s.eventReader(s.store.Read(), req); err != nil {
		return err
	}
	if s.events == nil {
		return op.Errorf(http.StatusNotImplemented, "this server has no event stream: its enable_event_broker is false")
	}
	sub := s.events.Subscribe(filterOf(req), req.Index)
	defer sub.Close()

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	if s.config.ACL.Enabled {
		watching.Go(func() { end(s.awaitLapse(ctx, req)) })
	}

	// The first heartbeat tells the caller that nothing can be missed from now on.
	if err := op.WriteEventFrame(out, []byte(events.Heartbeat)); err != nil {
		return err
	}
	heartbeat := time.NewTicker(eventHeartbeat)
	defer heartbeat.Stop()
	for {
		var err error
		select {
		case <-sub.Ready():
			err = s.sendEvents(out, sub, req)
		case <-heartbeat.C:
			err = op.WriteEventFrame(out, []byte(events.Heartbeat))
		case <-sub.Replaced():
			err = errStateReplaced
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
	}
}

func filterOf(req *op.EventStreamRequest) events.Filter {
	return events.Filter{Namespace: req.Namespace, Topics: req.Topics}
}

// eventReader returns the caller as of now, unless it may not have this stream.
func (s *Server) eventReader(now *state.Reader, req *op.EventStreamRequest) (principal, error) {
	caller, err := s.authenticate(now, req.AuthToken)
	if err == nil && (caller.rights == nil || !filterOf(req).AllowedWith(caller.rights)) {
		err = op.ErrPermissionDenied
	}
	return caller, err
}

// awaitLapse returns once the caller may no longer have this stream, or ctx has ended.
func (s *Server) awaitLapse(ctx context.Context, req *op.EventStreamRequest) error {
	for ctx.Err() == nil {
		now := s.store.Watch()
		caller, err := s.eventReader(now, req)
		if err != nil {
			return err
		}
		valid, cancel := context.WithTimeout(ctx, caller.validFor())
		_ = now.Wait(valid) // whatever ends the wait, the next round judges it
		cancel()
	}
	return ctx.Err()
}

// validFor returns how long the caller's credential is sure not to expire.
func (p principal) validFor() time.Duration {
	switch {
	case p.token != nil && p.token.ExpirationTime != nil:
		return max(time.Until(*p.token.ExpirationTime), time.Millisecond)
	case p.identity != nil && p.identity.Expiry != nil:
		return max(time.Until(p.identity.Expiry.Time()), time.Second) // it has some leeway after that
	default:
		return math.MaxInt64
	}
}

// sendEvents judges events by the rights that the caller has after them, so none slips past a revocation.
func (s *Server) sendEvents(out io.Writer, sub *events.Subscription, req *op.EventStreamRequest) error {
	queued, err := sub.Take()
	if err != nil {
		return err
	}
	caller, err := s.eventReader(s.store.Read(), req)
	if err != nil {
		return err
	}
	queued = slices.DeleteFunc(queued, func(e *events.Event) bool { return !e.ReadableWith(caller.rights) })
	for line, err := range events.Lines(queued) {
		if err == nil {
			err = op.WriteEventFrame(out, line)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
