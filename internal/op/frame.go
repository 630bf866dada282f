package op

import (
	"bufio"
	"context"
	"errors"
	"io"
	"iter"
	"net/http"

	"github.com/drover-sched/drover/internal/msgpack"
)

// frame is one piece of a streamed answer. One with an error is the last.
type frame struct {
	Error      *frameError
	Payload    []byte
	Event      *eventPayload `codec:",omitempty"` // in place of Payload
	replyError               // repeats Error, for a caller that expects a SnapshotReply
}

type frameError struct {
	Message string
	Code    *int
}

// HandleFrames makes produce the handler of a stream that is answered in
// frames. It calls send with each payload, from one goroutine at a time.
func HandleFrames[Req Request](m *Mux, s Stream[Req], produce func(ctx context.Context, req Req, send func([]byte) error) error) {
	HandleStream(m, s, func(ctx context.Context, req Req, conn io.ReadWriter) {
		err := produce(ctx, req, func(payload []byte) error { return WriteFrame(conn, payload) })
		if err != nil && ctx.Err() == nil {
			_ = WriteErrorFrame(conn, err) // fails only if the caller has gone
		}
	})
}

// WriteFrame sends one payload of a stream of frames.
func WriteFrame(w io.Writer, payload []byte) error { return writeValue(w, frame{Payload: payload}) }

// WriteErrorFrame ends a stream of frames with err.
func WriteErrorFrame(w io.Writer, err error) error {
	status, message := Status(err)
	return writeValue(w, frame{Error: &frameError{Message: message, Code: &status}, replyError: replyError{ErrorCode: status, ErrorMsg: message}})
}

func writeValue(w io.Writer, value any) error {
	data, err := msgpack.Marshal(value)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}

// Frames performs the operation through c and yields each frame's payload. An error is yielded last.
func (s Stream[Req]) Frames(ctx context.Context, c Caller, req Req) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		conn, err := s.Open(ctx, c, req)
		if err != nil {
			yield(nil, err)
			return
		}
		defer conn.Close()
		ReadFrames(conn)(yield)
	}
}

// ReadFrames is Frames for a stream that is already open.
func ReadFrames(conn io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for r := bufio.NewReader(conn); ; {
			payload, err := readFrame(r)
			if errors.Is(err, io.EOF) || !yield(payload, err) || err != nil {
				return
			}
		}
	}
}

func readFrame(r *bufio.Reader) ([]byte, error) {
	var f frame
	if err := msgpack.Read(r, &f, MaxRequestSize); err != nil {
		return nil, err
	}
	switch {
	case f.Error == nil && f.Event != nil:
		return f.Event.Data, nil
	case f.Error == nil:
		return f.Payload, nil
	case f.Error.Code == nil || *f.Error.Code < http.StatusBadRequest || *f.Error.Code > 599:
		return nil, RemoteError(f.Error.Message)
	}
	return nil, &Error{Status: *f.Error.Code, Message: f.Error.Message}
}
