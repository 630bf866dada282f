package httpapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"

	"github.com/drover-sched/drover/internal/op"
)

const (
	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"
)

// withStatus is a JSON response whose status is not 200.
type withStatus struct {
	status int
	body   any
}

// conflict is a JSON response with the status 409, which Nomad labels as text.
type conflict struct{ body any }

// noContent is the response whose status is 204.
type noContent struct{}

// Here and below, a write fails only if the client has gone, and then there is nobody to tell.
func (r *request) writeJSON(body any) error {
	status, contentType := http.StatusOK, jsonType
	switch special := body.(type) {
	case nil:
		return nil
	case noContent:
		r.out.WriteHeader(http.StatusNoContent)
		return nil
	case withStatus:
		status, body = special.status, special.body
	case conflict:
		status, contentType, body = http.StatusConflict, textType, special.body
	}
	buf := buffers.Get().(*bytes.Buffer)
	defer recycle(buf)
	encoder := json.NewEncoder(buf)
	encoder.SetEscapeHTML(false)
	pretty := r.query.Has("pretty") && r.param("pretty") != "0"
	if pretty {
		encoder.SetIndent("", "    ")
	}
	if err := encoder.Encode(body); err != nil {
		return fmt.Errorf("encoding the response: %w", err)
	}
	if !pretty {
		buf.Truncate(buf.Len() - len("\n"))
	}
	r.writeBody(status, contentType, buf.Bytes())
	return nil
}

// buffers spare a long list most of its garbage.
var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

// maxRecycled is the size above which a buffer is not kept.
const maxRecycled = 4 << 20

func recycle(buf *bytes.Buffer) {
	if buf.Cap() <= maxRecycled {
		buf.Reset()
		buffers.Put(buf)
	}
}

// writeBody sends a whole response, compressed if the client accepts that.
func (r *request) writeBody(status int, contentType string, body []byte) {
	if acceptsGzip(r.in.Header) {
		r.out.Header().Set("Content-Encoding", "gzip")
		body = compress(body)
	}
	r.out.Header().Set("Content-Length", strconv.Itoa(len(body)))
	r.writeHeader(status, contentType)
	_, _ = r.out.Write(body)
}

func (r *request) writeError(status int, message string) {
	r.writeHeader(status, textType)
	_, _ = io.WriteString(r.out, message)
}

// writeHeader forbids browsers to guess at a type, since any body may hold a user's text.
func (r *request) writeHeader(status int, contentType string) {
	r.out.Header().Set("Content-Type", contentType)
	r.out.Header().Set("X-Content-Type-Options", "nosniff")
	r.out.WriteHeader(status)
}

// stream sends each frame of an operation as soon as it comes. The status
// waits for the first, so that an operation that fails at once can still set it.
func stream[Req op.Request](r *request, s op.Stream[Req], req Req, contentType string) (any, error) {
	if err := r.addOptions(req); err != nil {
		return nil, err
	}
	r.out.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; sandbox")
	start := func() {
		if !r.streaming {
			r.streaming = true
			r.writeHeader(http.StatusOK, contentType)
		}
	}
	control := http.NewResponseController(r.out)
	for payload, err := range s.Frames(r.in.Context(), r.Caller, req) {
		if err != nil {
			return nil, err
		}
		start()
		if _, err := r.out.Write(payload); err != nil {
			return nil, hungUp(err)
		}
		if err := control.Flush(); err != nil {
			return nil, hungUp(err)
		}
	}
	start()
	return nil, r.in.Context().Err()
}

// hungUp keeps a client's departure out of the log of the agent's own faults.
func hungUp(err error) error { return op.BadRequest("the client stopped reading: %v", err) }
