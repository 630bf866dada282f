package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/stdcopy"
	"github.com/moby/moby/client"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	// The engine tells of a command's start and end only when it is asked.
	execPoll    = 20 * time.Millisecond
	killTimeout = 5 * time.Second
	// detachKeys replace the engine's Ctrl-P Ctrl-Q, which a shell needs, with what nobody types.
	detachKeys = "ctrl-^,ctrl-@,ctrl-^,ctrl-_,ctrl-]"
	endOfInput = "\x04"
)

// Exec implements driver.Driver. The command has its container's user, directory and environment.
func (d *Driver) Exec(ctx context.Context, spec driver.Spec, command driver.Command) (driver.Exit, error) {
	var feeding sync.WaitGroup
	defer feeding.Wait()
	if command.Stdin != nil {
		defer command.Stdin.Close()
	}
	if len(command.Args) == 0 {
		return driver.Exit{}, errors.New("command is not present")
	}
	r, err := d.findLive(ctx, spec.ID)
	if err != nil {
		return driver.Exit{}, err
	}
	created, err := d.engine.ExecCreate(ctx, r.container, client.ExecCreateOptions{
		Cmd: command.Args, TTY: command.Terminal, DetachKeys: detachKeys,
		AttachStdin: command.Stdin != nil, AttachStdout: true, AttachStderr: true,
	})
	if err != nil {
		return driver.Exit{}, execError(err)
	}
	session, err := d.engine.ExecAttach(ctx, created.ID, client.ExecAttachOptions{TTY: command.Terminal})
	if err != nil {
		d.killCommand(ctx, r, created.ID)
		return driver.Exit{}, execError(err)
	}
	defer session.Close()
	attached, detach := context.WithCancel(ctx)
	defer detach()
	context.AfterFunc(attached, session.Close)
	feeding.Go(func() { feed(session.HijackedResponse, command) })
	feeding.Go(func() { d.resize(attached, created.ID, command.Resize) })

	stdout, stderr := lenient{command.Stdout}, lenient{command.Stderr}
	// A broken connection ends the output like an exit. The command's state tells them apart.
	if command.Terminal {
		_, _ = io.Copy(stdout, session.Reader)
	} else {
		_, _ = stdcopy.StdCopy(stdout, stderr, session.Reader)
	}
	exit, err := d.awaitCommand(ctx, created.ID, command.Args[0])
	if ctx.Err() != nil {
		d.killCommand(ctx, r, created.ID)
		return driver.Exit{}, ctx.Err()
	}
	return exit, err
}

func execError(err error) error {
	if errdefs.IsConflict(err) || errdefs.IsNotFound(err) {
		return driver.ErrNotRunning
	}
	return driver.Recoverable(err)
}

// lenient drops what has no reader, so that the command goes on.
type lenient struct{ to io.Writer }

func (l lenient) Write(data []byte) (int, error) {
	if l.to != nil {
		_, _ = l.to.Write(data)
	}
	return len(data), nil
}

// feed passes on the input and its end. A command need not read it, so errors mean nothing.
func feed(session client.HijackedResponse, command driver.Command) {
	if command.Stdin == nil {
		return
	}
	_, _ = io.Copy(session.Conn, command.Stdin)
	if command.Terminal { // there the engine would take a close for the end of the output too
		_, _ = io.WriteString(session.Conn, endOfInput)
	} else {
		_ = session.CloseWrite()
	}
}

func (d *Driver) resize(ctx context.Context, id string, sizes <-chan driver.Size) {
	for {
		select {
		case size := <-sizes:
			_, _ = d.engine.ExecResize(ctx, id, client.ExecResizeOptions{Height: uint(size.Rows), Width: uint(size.Columns)}) // it may have ended
		case <-ctx.Done():
			return
		}
	}
}

func (d *Driver) awaitCommand(ctx context.Context, id, program string) (driver.Exit, error) {
	for delay := execPoll; ; delay = min(2*delay, retryPause) {
		state, err := d.engine.ExecInspect(ctx, id, client.ExecInspectOptions{})
		switch {
		case errdefs.IsNotFound(err), errdefs.IsConflict(err): // it went with its container
			return driver.Exit{Code: 128 + int(syscall.SIGKILL), At: time.Now()}, nil
		case err != nil:
			return driver.Exit{}, driver.Recoverable(err)
		case state.Running:
			pause.For(ctx, delay)
		case state.PID == 0:
			return driver.Exit{}, fmt.Errorf("the command %q could not be started in the container", program)
		default:
			return driver.Exit{Code: state.ExitCode, At: time.Now()}, nil
		}
	}
}

// killCommand does what the engine has no call for. It takes an engine on this host, and the right to signal its processes.
func (d *Driver) killCommand(ctx context.Context, r *run, id string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killTimeout)
	defer cancel()
	state, err := d.engine.ExecInspect(ctx, id, client.ExecInspectOptions{})
	for err == nil && state.PID == 0 && state.ExitCode == 0 && pause.For(ctx, execPoll) { // it is still being started
		state, err = d.engine.ExecInspect(ctx, id, client.ExecInspectOptions{})
	}
	if err != nil || !state.Running {
		return
	}
	// The runtime makes each command the leader of a process group.
	if pid := localPID(state.PID, r.container); pid == 0 || syscall.Kill(-pid, syscall.SIGKILL) != nil {
		d.logger.Warn("could not kill an abandoned command, which may run until its container ends", "container", r.container)
	}
}
