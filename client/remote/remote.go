// Package remote connects a command in a task to the stream of an op.Exec call.
package remote

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/msgpack"
	"github.com/drover-sched/drover/internal/op"
)

const (
	// sizePatience is how long a command waits to start on a terminal of the right size.
	sizePatience  = 200 * time.Millisecond
	probeInterval = 10 * time.Second
)

// Exec is driver.Driver's method, for one run.
type Exec func(context.Context, driver.Command) (driver.Exit, error)

// Serve gives command its streams, runs it, and sends its exit code. The
// command is killed if the caller leaves. Reading goes on until conn is closed.
func Serve(ctx context.Context, conn io.ReadWriter, command driver.Command, exec Exec) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stdin, feed := io.Pipe()
	defer stdin.Close()
	s := &session{conn: conn, stdin: feed, sizes: make(chan driver.Size, 1), sized: make(chan struct{}), fail: cancel}
	go s.receive()

	if command.Terminal {
		s.awaitSize()
	}
	command.Stdin, command.Resize = stdin, s.sizes
	command.Stdout = writer(func(data []byte) error { return s.send(op.ExecOutput{Stdout: &op.ExecData{Data: data}}) })
	command.Stderr = writer(func(data []byte) error { return s.send(op.ExecOutput{Stderr: &op.ExecData{Data: data}}) })
	stopProbing := s.probe(ctx)
	exit, err := exec(ctx, command)
	stopProbing()
	if err != nil {
		return err
	}
	closed := &op.ExecData{Close: true}
	for _, last := range []op.ExecOutput{{Stdout: closed}, {Stderr: closed}, {Exited: true, Result: &op.ExecResult{ExitCode: exit.Code}}} {
		if err := s.send(last); err != nil {
			return err
		}
	}
	return nil
}

type session struct {
	conn    io.ReadWriter
	stdin   io.WriteCloser
	sizes   chan driver.Size // holds the newest
	sized   chan struct{}    // closed by the first
	fail    context.CancelCauseFunc
	sending sync.Mutex
}

func (s *session) receive() {
	announceSize := sync.OnceFunc(func() { close(s.sized) })
	for in := bufio.NewReader(s.conn); ; {
		var input op.ExecInput
		if err := msgpack.Read(in, &input, op.MaxRequestSize); err != nil {
			s.fail(op.BadRequest("reading the command's input: %v", err))
			return
		}
		if size := input.TtySize; size != nil {
			select {
			case <-s.sizes:
			default:
			}
			s.sizes <- driver.Size{Rows: size.Height, Columns: size.Width}
			announceSize()
		}
		if stdin := input.Stdin; stdin != nil {
			if len(stdin.Data) > 0 {
				_, _ = s.stdin.Write(stdin.Data) // fails once nothing reads it
			}
			if stdin.Close {
				s.stdin.Close()
			}
		}
	}
}

// probe sends empty outputs until stop. While input that the command does not
// take holds up receive, only a write that fails can show that the caller has left.
func (s *session) probe(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var probing sync.WaitGroup
	probing.Go(func() {
		for ticks := time.Tick(probeInterval); ; {
			select {
			case <-ticks:
				_ = s.send(op.ExecOutput{}) // a failure ends ctx
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		probing.Wait()
	}
}

func (s *session) awaitSize() {
	select {
	case <-s.sized:
	case <-time.After(sizePatience):
	}
}

func (s *session) send(output op.ExecOutput) error {
	payload, err := json.Marshal(output)
	if err != nil {
		return err
	}
	s.sending.Lock()
	defer s.sending.Unlock()
	if err = op.WriteFrame(s.conn, payload); err != nil {
		s.fail(err)
	}
	return err
}

type writer func([]byte) error

func (w writer) Write(data []byte) (int, error) {
	if err := w(data); err != nil {
		return 0, err
	}
	return len(data), nil
}
