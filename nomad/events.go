package nomad

import (
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/events"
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
	if s.events == nil {
		return op.Errorf(http.StatusNotImplemented, "this server has no event stream: its enable_event_broker is false")
	}
	sub := s.events.Subscribe(events.Filter{Namespace: req.Namespace, Topics: req.Topics}, req.Index)
	defer sub.Close()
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
			err = sendEvents(out, sub)
		case <-heartbeat.C:
			err = op.WriteEventFrame(out, []byte(events.Heartbeat))
		case <-sub.Replaced():
			err = errStateReplaced
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return err
		}
	}
}

func sendEvents(out io.Writer, sub *events.Subscription) error {
	queued, err := sub.Take()
	if err != nil {
		return err
	}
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
