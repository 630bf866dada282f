package supervisor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/driver/meter"
)

// killPatience is how long a command that was called off is waited for.
const killPatience = 5 * time.Second

// Exec runs p beside the run id, connected as command says; p holds the
// arguments. The supervisor starts it, and the bytes bypass the supervisor.
func (c *Client) Exec(ctx context.Context, id driver.RunID, p Process, command driver.Command) (driver.Exit, error) {
	// This waits for a supervisor. What follows is never repeated.
	if _, err := c.live(ctx, id); err != nil {
		return driver.Exit{}, err
	}
	stdio, err := openConsole(command)
	if err != nil {
		return driver.Exit{}, fmt.Errorf("preparing the command's input and output: %w", err)
	}
	defer stdio.close()

	p.Terminal = command.Terminal
	answer, err := c.once(ctx, request{Version: protocolVersion, Call: callExec, ID: id, Process: &p}, stdio.theirs)
	if ctx.Err() != nil {
		return driver.Exit{}, context.Cause(ctx)
	} else if err != nil {
		return driver.Exit{}, driver.Recoverable(fmt.Errorf("lost the task supervisor while it ran the command: %w", err))
	}
	run, err := answer.result()
	if err != nil {
		return driver.Exit{}, notRunning(err)
	}
	return *run.Exit, nil
}

// Stats implements driver.Driver.
func (c *Client) Stats(ctx context.Context, id driver.RunID) (driver.Usage, error) {
	run, err := c.live(ctx, id)
	if err != nil {
		return driver.Usage{}, err
	}
	return meter.Read(run), nil
}

// live returns a run that has not ended, or else driver.ErrNotRunning.
func (c *Client) live(ctx context.Context, id driver.RunID) (driver.Run, error) {
	run, err := c.Recover(ctx, id)
	if run.Exit != nil {
		return run, driver.ErrNotRunning
	}
	return run, notRunning(err)
}

func notRunning(err error) error {
	if errors.Is(err, driver.ErrNoRun) {
		return driver.ErrNotRunning
	}
	return err
}

// once makes a call that hands over files. If ctx ends it hangs up, but still
// hears the answer, which says that the supervisor has undone the call.
func (c *Client) once(ctx context.Context, req request, files []*os.File) (reply, error) {
	conn, err := dial(c.dir)
	if err != nil {
		return reply{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(c.life, func() { conn.Close() })()
	defer context.AfterFunc(ctx, func() {
		_ = conn.CloseWrite()
		_ = conn.SetDeadline(time.Now().Add(killPatience))
	})()
	if err := send(&courier{conn, files}, req); err != nil {
		return reply{}, err
	}
	closeAll(files)
	return receive[reply](conn)
}
