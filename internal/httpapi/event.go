package httpapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/drover-sched/drover/internal/op"
)

// eventWriteTimeout is how long a reader may leave a line unread, and so hold its connection.
const eventWriteTimeout = 30 * time.Second

func eventRoutes() []route {
	return []route{{http.MethodGet, "/v1/event/stream", streamEvents}}
}

func eventQuery(r *request) *op.EventStreamRequest {
	req := &op.EventStreamRequest{
		Topics: map[op.Topic][]string{},
		Index:  option(r, "index", parseUint64, "Unable to parse index: it must be a whole number"),
	}
	if !r.query.Has("topic") {
		req.Topics[op.AllTopics] = []string{op.AllKeys}
	}
	for _, text := range r.query["topic"] {
		topic, key, keyed := strings.Cut(text, ":")
		if !keyed {
			key = op.AllKeys
		}
		r.require(!strings.Contains(key, ":"), "Invalid topic query: error parsing topics: Invalid key value pair for topic, topic: "+text)
		req.Topics[op.Topic(topic)] = append(req.Topics[op.Topic(topic)], key)
	}
	return req
}

// streamEvents differs from other streams in having no last line. Readers take
// any end as the cue to connect again, and expect it to be an orderly one.
func streamEvents(r *request) (any, error) {
	req := eventQuery(r)
	if err := r.addOptions(req); err != nil {
		return nil, err
	}
	control := http.NewResponseController(r.out)
	for line, err := range op.StreamEvents.Frames(r.in.Context(), r.Caller, req) {
		switch {
		case err != nil && r.streaming:
			r.Logger.Debug("event stream ended", "cause", err)
			return nil, nil
		case err != nil:
			return nil, err
		case !r.streaming:
			r.streaming = true
			r.out.Header().Set("Cache-Control", "no-cache")
			r.writeHeader(http.StatusOK, jsonType)
		}
		_ = control.SetWriteDeadline(time.Now().Add(eventWriteTimeout)) // not every connection has deadlines
		if _, err = r.out.Write(append(line, '\n')); err == nil {
			err = control.Flush()
		}
		if err != nil {
			return nil, hungUp(err)
		}
		_ = control.SetWriteDeadline(time.Time{})
	}
	if !r.streaming {
		return nil, op.Errorf(http.StatusInternalServerError, "the server ended the event stream before it began")
	}
	return nil, nil
}
