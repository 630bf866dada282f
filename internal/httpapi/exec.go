package httpapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"sync"

	"github.com/gorilla/websocket"

	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
)

func execRoutes() []route {
	return []route{
		{http.MethodGet, "/v1/client/allocation/{id}/exec", execCommand},
		{http.MethodGet, "/v1/job/{id...}/action", execAction},
		get("/v1/job/{id...}/actions", op.JobActions, namedJob, list(func(r *op.JobActionsReply) []*op.JobAction { return r.Actions })),
	}
}

func execCommand(r *request) (any, error) {
	req := &op.ExecRequest{OnAlloc: *onAlloc(r), Task: r.param("task"), Tty: r.flag("tty")}
	if err := json.Unmarshal([]byte(r.param("command")), &req.Cmd); err != nil {
		r.refuse(op.Errorf(http.StatusInternalServerError, "command must be a list of strings in JSON: %v", err))
	}
	return nil, exec(r, req)
}

func execAction(r *request) (any, error) {
	req := &op.ExecRequest{Task: r.param("task"), Tty: r.flag("tty"), JobID: r.id(), Action: r.param("action")}
	req.AllocID = r.param("allocID")
	r.require(req.AllocID != "", "must provide a valid alloc id")
	r.require(req.Action != "", "must provide an action")
	return nil, exec(r, req)
}

// exec joins a websocket to a command. Once that is open, an error is the reason for its closing.
func exec(r *request, req *op.ExecRequest) error {
	handshake := r.flag("ws_handshake")
	if err := r.addOptions(req); err != nil {
		return err
	}
	ws, err := r.upgrade()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.in.Context())
	defer cancel()
	if handshake {
		if req.AuthToken, err = ws.readToken(); err != nil {
			ws.refuse(err)
			return nil
		}
	}
	command, err := op.Exec.Open(ctx, r.Caller, req)
	if err != nil {
		ws.refuse(err)
		return nil
	}

	var helpers sync.WaitGroup
	helpers.Go(func() {
		defer cancel()
		ws.keepAlive(ctx)
	})
	helpers.Go(func() {
		defer cancel()
		relayInput(ws, command)
	})
	ws.end(relayOutput(ws, command))
	command.Close()
	helpers.Wait()
	ws.Close()
	return nil
}

// relayInput returns when the websocket has closed. It reads on after the
// command has ended: closing with input unread could cost the peer the last output.
func relayInput(ws socket, command io.Writer) {
	for {
		var input op.ExecInput
		if err := ws.readJSON(&input); err != nil {
			ws.end(err)
			return
		}
		if message, err := msgpack.Marshal(input); err == nil && input != (op.ExecInput{}) {
			_, _ = command.Write(message) // the output says why it has ended
		}
	}
}

func relayOutput(ws socket, command io.Reader) error {
	for payload, err := range op.ReadFrames(command) {
		if err == nil {
			err = ws.WriteMessage(websocket.TextMessage, payload)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
