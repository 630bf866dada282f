package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

const (
	maxSocketMessage = 1 << 20
	// maxCloseReason is what fits into a websocket's closing message.
	maxCloseReason = 123
	// socketPatience bounds the wait for a peer's token, and for its answer to a closing.
	socketPatience = 10 * time.Second
	pingInterval   = 10 * time.Second
)

// socket is a websocket. One goroutine may read it, and one write its messages.
type socket struct{ *websocket.Conn }

// upgrade refuses a browser's request from a page of another origin, as the library does by default.
func (r *request) upgrade() (socket, error) {
	var refusal error
	upgrader := websocket.Upgrader{Error: func(_ http.ResponseWriter, _ *http.Request, status int, reason error) {
		refusal = op.Errorf(status, "failed to upgrade connection: %v", reason)
	}}
	conn, err := upgrader.Upgrade(r.out, r.in, nil)
	if refusal != nil {
		return socket{}, refusal
	} else if err != nil {
		r.streaming = true // the connection is no longer HTTP's
		return socket{}, hungUp(err)
	}
	conn.SetReadLimit(maxSocketMessage)
	return socket{conn}, nil
}

func (s socket) readJSON(v any) error {
	_, message, err := s.ReadMessage()
	if err != nil {
		return err
	}
	if err := json.Unmarshal(message, v); err != nil {
		return op.BadRequest("invalid message: %v", err)
	}
	return nil
}

// readToken takes the first message of a browser, which cannot set headers on a websocket.
func (s socket) readToken() (model.Credential, error) {
	var hello struct {
		Version int    `json:"version"`
		Token   string `json:"auth_token"`
	}
	_ = s.SetReadDeadline(time.Now().Add(socketPatience)) // on a closed socket, the read fails next
	if err := s.readJSON(&hello); err != nil {
		return "", err
	}
	if hello.Version != 1 {
		return "", op.BadRequest("unexpected handshake value: %d", hello.Version)
	}
	return model.Credential(hello.Token), s.SetReadDeadline(time.Time{})
}

// keepAlive returns when ctx ends or the peer is gone, which a reader that is held up would not see.
func (s socket) keepAlive(ctx context.Context) {
	for ticks := time.Tick(pingInterval); ; {
		select {
		case <-ticks:
		case <-ctx.Done():
			_ = s.NetConn().SetDeadline(time.Now().Add(socketPatience)) // frees a write that the peer does not take
			return
		}
		err := s.WriteControl(websocket.PingMessage, nil, time.Time{})
		if _, broken := errors.AsType[*net.OpError](err); broken {
			return
		}
	}
}

// end tells the peer why the socket closes, and bounds the wait for its answer. Only the first call counts.
func (s socket) end(cause error) {
	code, reason := websocket.CloseNormalClosure, ""
	if cause != nil {
		var status int
		if status, reason = op.Status(cause); status >= http.StatusInternalServerError {
			code = websocket.CloseInternalServerErr
		} else {
			code = websocket.ClosePolicyViolation
		}
	}
	reason = strings.ToValidUTF8(reason[:min(len(reason), maxCloseReason)], "")
	// A peer that is slow to take the last output gets this behind it. One that has gone needs nothing.
	_ = s.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason), time.Time{})
	_ = s.NetConn().SetReadDeadline(time.Now().Add(socketPatience))
}

// refuse ends and closes a socket that nobody reads.
func (s socket) refuse(cause error) {
	defer s.Close()
	s.end(cause)
	for err := error(nil); err == nil; {
		_, _, err = s.NextReader()
	}
}
