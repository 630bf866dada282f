package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/driver"
)

// serve answers calls until there is no connection and no running task. A call
// that arrives just then is hung up on, and its client starts a successor.
func serve(listener net.Listener, runs *table) {
	ctx, cancel := context.WithCancel(context.Background())
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	workers.Go(func() { runs.children.reap(ctx) })

	// The agent that started this process has already dialled.
	idle := sync.OnceFunc(func() {
		workers.Go(func() {
			runs.busy.awaitZero()
			listener.Close()
		})
	})
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of descriptors, until a task or a call ends
			time.Sleep(maxPause)
			continue
		}
		if !runs.busy.add() {
			conn.Close()
			continue
		}
		workers.Go(func() {
			defer runs.busy.done()
			handle(conn.(*net.UnixConn), runs)
		})
		idle()
	}
}

func handle(conn *net.UnixConn, runs *table) {
	defer conn.Close()
	in := courier{conn: conn}
	req, err := receive[request](&in)
	defer closeAll(in.files)
	if err != nil {
		return
	}
	ctx, hungUp := context.WithCancel(context.Background())
	go func() {
		awaitHangup(conn)
		hungUp()
	}()
	// If the reply is lost the agent is gone, and its successor asks again.
	_ = send(conn, newReply(answer(ctx, req, in.files, runs)))
	<-ctx.Done()
}

func answer(ctx context.Context, req request, files []*os.File, runs *table) (driver.Run, error) {
	if req.Version > protocolVersion {
		return driver.Run{}, fmt.Errorf("the task supervisor speaks protocol %d, and this needs %d: drain the node and restart its agent",
			protocolVersion, req.Version)
	}
	switch req.Call {
	case callAttach, callKeepOff:
		runs.keepOff(req.Reserved)
		return driver.Run{}, nil
	case callStart:
		return runs.start(req.ID, req.Process)
	case callRelease:
		return driver.Run{}, runs.release(ctx, req.ID)
	default:
		r := runs.find(req.ID)
		if r == nil {
			return driver.Run{}, driver.ErrNoRun
		}
		if req.Call == callExec {
			exit, err := r.exec(ctx, req.Process, files, runs.children)
			return driver.Run{Exit: &exit}, err
		}
		err := act(ctx, req, r)
		return r.status(), err
	}
}

func act(ctx context.Context, req request, r *run) error {
	switch req.Call {
	case callRecover:
		if r.main == nil { // it must not be taken for alive while its remains are cleared up
			return r.wait(ctx)
		}
		return nil
	case callWait:
		return r.wait(ctx)
	case callSignal:
		return r.signal(req.Signal)
	case callKill:
		return r.kill()
	default:
		return fmt.Errorf("the task supervisor has no call %q", req.Call)
	}
}

// usage counts the connections and running tasks that keep the supervisor
// alive. Its end is final: once awaitZero has returned, add refuses.
type usage struct {
	mu      sync.Mutex // guards count and ended
	changed sync.Cond
	count   int
	ended   bool
}

func newUsage() *usage {
	u := new(usage)
	u.changed.L = &u.mu
	return u
}

func (u *usage) add() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.count++
	return !u.ended
}

func (u *usage) done() {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.count--; u.count == 0 {
		u.changed.Signal()
	}
}

func (u *usage) awaitZero() {
	u.mu.Lock()
	defer u.mu.Unlock()
	for u.count > 0 {
		u.changed.Wait()
	}
	u.ended = true
}
