package workload

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"runtime"
	"time"

	"golang.org/x/net/netutil"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/op"
)

const (
	socketName = "api.sock"
	// maxConns bounds what one task can hold of the agent's descriptors.
	maxConns      = 100
	headerTimeout = 30 * time.Second
)

// Socket is the step that serves the agent's API at secrets/api.sock, to callers
// with a valid token. Few tasks use it, so a task starts even if it cannot be opened.
func (s Steps) Socket(task *setup.Task) setup.Prepare {
	serving := false
	return func(context.Context, *setup.Start) error {
		if serving || s.API == nil {
			return nil
		}
		ln, err := listen(task.Dir)
		if err != nil {
			task.Logger.Warn("cannot open the task's API socket", "error", err)
			return nil
		}
		serving = true
		task.Go(func(ctx context.Context) {
			server := &http.Server{
				Handler: s.requireToken(s.API), ReadHeaderTimeout: headerTimeout,
				BaseContext: func(net.Listener) context.Context { return ctx },
			}
			defer context.AfterFunc(ctx, func() { server.Close() })()
			if err := server.Serve(netutil.LimitListener(ln, maxConns)); !errors.Is(err, http.ErrServerClosed) {
				task.Logger.Warn("the task's API socket has failed", "error", err)
			}
		})
		return nil
	}
}

func listen(task allocdir.TaskDir) (net.Listener, error) {
	secrets, _ := task.File(filepath.Join(task.Secrets(), socketName))
	root, err := secrets.OpenDir()
	if err != nil {
		return nil, err
	}
	defer root.Close()
	dir, err := root.Open(".")
	if err := cmp.Or(err, root.RemoveAll(socketName)); err != nil {
		return nil, err
	}
	defer dir.Close()

	path := task.Secrets()
	if runtime.GOOS == "linux" { // a socket's path has room for about 100 bytes, which the directory's alone can exceed
		path = fmt.Sprintf("/proc/self/fd/%d", dir.Fd())
	}
	ln, err := net.ListenUnix("unix", &net.UnixAddr{Name: filepath.Join(path, socketName)})
	if err != nil {
		return nil, err
	}
	ln.SetUnlinkOnClose(false) // by then the descriptor's number means another file
	if err := root.Chmod(socketName, 0o666); err != nil {
		return nil, errors.Join(err, ln.Close())
	}
	return ln, nil
}

func (s Steps) requireToken(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var err error = &op.Error{Status: http.StatusUnauthorized, Message: "Unauthorized"}
		if token := op.TokenOf(r.Header); token != "" {
			err = s.Guard.Admit(r.Context(), &op.Envelope{AuthToken: token}, op.Access{Scope: op.ScopeKnown})
		}
		if err != nil {
			status, message := op.Status(err)
			w.WriteHeader(status)
			fmt.Fprint(w, message)
			return
		}
		api.ServeHTTP(w, r)
	})
}
