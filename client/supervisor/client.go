package supervisor

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	// patience is how long a call waits for a supervisor to come up.
	patience = 30 * time.Second
	minPause = 2 * time.Millisecond
	maxPause = time.Second
)

var errClosed = errors.New("the connection to the task supervisor is closed")

// Client is the agent's handle on its supervisor. Its methods keep the
// promises of driver.Driver's, across any number of deaths of the supervisor.
type Client struct {
	// Placement is for all runs. It is set before the first call.
	Placement Placement

	dir    string
	logger hclog.Logger

	life   context.Context
	end    context.CancelCauseFunc
	warm   sync.Once
	keeper sync.WaitGroup

	mu       sync.Mutex    // guards the rest
	attached chan struct{} // closed while a supervisor answers
	failure  error         // why the last attempt to attach failed
	reserved []uint16      // cores, of which each new supervisor is told
}

// NewClient returns the client of the supervisor in dir, an absolute path that
// is the same at each start of the agent. It does nothing until Warm or a call.
func NewClient(dir string, logger hclog.Logger) *Client {
	c := &Client{dir: dir, logger: logger, attached: make(chan struct{})}
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// Warm has the supervisor started in the background, ahead of the first task.
func (c *Client) Warm() {
	c.warm.Do(func() { c.keeper.Go(c.keep) })
}

// Close abandons all calls. The supervisor stays for as long as it has tasks.
func (c *Client) Close() {
	c.end(errClosed)
	c.warm.Do(func() {})
	c.keeper.Wait()
}

// Start runs p, unless the run exists.
func (c *Client) Start(ctx context.Context, id driver.RunID, p Process) (driver.Run, error) {
	p.Placement = c.Placement
	return c.call(ctx, request{Call: callStart, ID: id, Process: &p})
}

// Recover implements driver.Driver.
func (c *Client) Recover(ctx context.Context, id driver.RunID) (driver.Run, error) {
	return c.call(ctx, request{Call: callRecover, ID: id})
}

// Wait implements driver.Driver.
func (c *Client) Wait(ctx context.Context, id driver.RunID) (driver.Exit, error) {
	run, err := c.call(ctx, request{Call: callWait, ID: id})
	if err != nil {
		return driver.Exit{}, err
	}
	return *run.Exit, nil
}

// Signal implements driver.Driver.
func (c *Client) Signal(ctx context.Context, id driver.RunID, sig syscall.Signal) error {
	_, err := c.call(ctx, request{Call: callSignal, ID: id, Signal: sig})
	return err
}

// Kill implements driver.Driver.
func (c *Client) Kill(ctx context.Context, id driver.RunID) error {
	_, err := c.call(ctx, request{Call: callKill, ID: id})
	return err
}

// Release implements driver.Driver.
func (c *Client) Release(ctx context.Context, id driver.RunID) error {
	_, err := c.call(ctx, request{Call: callRelease, ID: id})
	return err
}

// KeepOff implements driver.CoreSharer.
func (c *Client) KeepOff(ctx context.Context, reserved []uint16) {
	c.mu.Lock()
	known := slices.Equal(c.reserved, reserved) // several drivers share this client
	c.reserved = reserved
	c.mu.Unlock()
	if known {
		return
	}
	if _, err := c.call(ctx, request{Call: callKeepOff, Reserved: reserved}); err != nil && ctx.Err() == nil {
		c.logger.Warn("cannot keep tasks off reserved cores", "error", err)
	}
}

// call repeats a request until some supervisor answers it. It gives up only on
// one that cannot have arrived, since a start that arrived may be running.
func (c *Client) call(ctx context.Context, req request) (driver.Run, error) {
	c.Warm()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(errClosed) })()

	var giveUp <-chan time.Time
	if req.Call != callWait {
		giveUp = time.After(patience)
	}
	for delay := minPause; ; delay = min(2*delay, maxPause) {
		attached, _ := c.state()
		select {
		case <-attached:
		case <-giveUp:
			_, failure := c.state()
			return driver.Run{}, driver.Recoverable(errors.Join(errors.New("the task supervisor does not answer"), failure))
		case <-ctx.Done():
			return driver.Run{}, context.Cause(ctx)
		}
		if conn, err := dial(c.dir); err == nil {
			giveUp = nil
			answer, err := exchange(ctx, conn, req)
			conn.Close()
			if err == nil {
				return answer.result()
			}
		}
		if !pause.For(ctx, delay) {
			return driver.Run{}, context.Cause(ctx)
		}
	}
}

func exchange(ctx context.Context, conn net.Conn, req request) (reply, error) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	req.Version = protocolVersion
	if err := send(conn, req); err != nil {
		return reply{}, err
	}
	return receive[reply](conn)
}

// keep holds on to a supervisor until Close. It replaces a dead one at once,
// because a task blocks when nobody empties its FIFOs.
func (c *Client) keep() {
	for delay := minPause; ; delay = min(2*delay, maxPause) {
		began := time.Now()
		err := c.attach()
		if c.life.Err() != nil {
			return
		}
		if err == nil {
			c.logger.Warn("the task supervisor died; starting another")
		} else if delay < maxPause && 2*delay >= maxPause { // once, when it has proved to last
			c.logger.Error("cannot reach the task supervisor", "error", err)
		}
		c.setDetached(err)
		if time.Since(began) > maxPause {
			delay = minPause / 2
		} else if !pause.For(c.life, delay) {
			return
		}
	}
}

// attach finds or starts a supervisor, and returns when that one is gone.
func (c *Client) attach() error {
	conn, child, err := connect(c.dir)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(c.life, func() { conn.Close() })()

	c.mu.Lock()
	greeting := request{Call: callAttach, Reserved: c.reserved}
	c.mu.Unlock()
	_, err = exchange(c.life, conn, greeting)
	if err == nil {
		attached, _ := c.state()
		close(attached)
		awaitHangup(conn)
	} else {
		err = fmt.Errorf("no answer from the supervisor (its log is %s/%s): %w", c.dir, logName, err)
	}
	if child != nil && c.life.Err() == nil {
		// It hangs up only by exiting, so the signal merely makes sure that Wait returns.
		_ = child.Kill()
		_, _ = child.Wait()
	}
	return err
}

func (c *Client) state() (attached chan struct{}, failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.attached, c.failure
}

func (c *Client) setDetached(failure error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failure = failure
	if failure == nil { // it had attached
		c.attached = make(chan struct{})
	}
}
