package alloc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/hashicorp/nomad/api"
	"golang.org/x/term"

	"github.com/drover-sched/drover/command/cmd"
)

// noEscape is the value of -e that turns the escape character off.
const noEscape = "none"

// console holds the flags that say how a remote command meets the user's streams.
type console struct {
	input    bool
	terminal *bool // nil until the flag or settle decides
	escape   string
}

// streams are what the remote command is joined to.
type streams struct {
	cmd.Streams
	terminal bool
	sizes    chan api.TerminalSize
}

func (c *console) declare(f *cmd.Flags) {
	f.BoolVar(&c.input, "i", true, "Pass on standard input.")
	f.BoolFunc("t", "Give the command a terminal. This is the default if standard input and output are one.", func(value string) error {
		on, err := strconv.ParseBool(value)
		c.terminal = &on
		return err
	})
	f.StringVar(&c.escape, "e", "~", "On a terminal, this `character` and a dot at the start of a line end the session. \"none\" turns that off.")
}

// settle checks the flags, and decides about a terminal.
func (c *console) settle(env *cmd.Env) error {
	_, shown := terminalOf(env.Raw.Out)
	c.terminal = cmp.Or(c.terminal, new(c.input && env.Interactive() && shown))
	switch {
	case *c.terminal && !c.input:
		return errors.New("-i must be enabled if running with tty")
	case len(c.escape) > 1 && c.escape != noEscape:
		return errors.New("-e requires 'none' or a single character")
	}
	return nil
}

// attach runs a remote command, and returns its exit code as a cmd.Exit. A
// signal ends the session, and with it the command.
func (c *console) attach(ctx context.Context, env *cmd.Env, run func(context.Context, streams) (int, error)) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	s := streams{Streams: env.Raw}
	if !c.input {
		s.In = strings.NewReader("")
	}
	var code int
	var err error
	if *c.terminal {
		code, err = c.onTerminal(ctx, s, run)
	} else {
		code, err = run(ctx, s)
	}
	if err != nil {
		return fmt.Errorf("failed to exec into task: %w", err)
	}
	return cmd.Exit(code)
}

// onTerminal passes every key to the remote terminal, Ctrl-C included, and keeps that at this one's size.
func (c *console) onTerminal(ctx context.Context, s streams, run func(context.Context, streams) (int, error)) (int, error) {
	fd, ok := terminalOf(s.In)
	if !ok {
		return 0, errors.New("not a terminal")
	}
	modes, err := term.MakeRaw(fd)
	if err != nil {
		return 0, err
	}
	defer func() { _ = term.Restore(fd, modes) }() // fails only if the terminal has gone

	ctx, cancel := context.WithCancelCause(ctx)
	var sizing sync.WaitGroup
	defer sizing.Wait()
	defer cancel(nil)
	s.terminal, s.sizes = true, make(chan api.TerminalSize)
	sizing.Go(func() { reportSizes(ctx, fd, s.sizes) })
	if len(c.escape) == 1 {
		s.In = newEscaper(s.In, c.escape[0], func() { cancel(errEscaped) })
	}
	code, err := run(ctx, s)
	if err != nil && errors.Is(context.Cause(ctx), errEscaped) {
		fmt.Fprint(s.Err, "\r\n")
		return 0, errEscaped
	}
	return code, err
}

func reportSizes(ctx context.Context, fd int, sizes chan<- api.TerminalSize) {
	changed := make(chan os.Signal, 1)
	signal.Notify(changed, syscall.SIGWINCH)
	defer signal.Stop(changed)
	for {
		width, height, _ := term.GetSize(fd) // zero is a terminal's way to say unknown
		select {
		case sizes <- api.TerminalSize{Height: height, Width: width}:
		case <-ctx.Done():
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// terminalOf returns the descriptor of a stream that is a terminal.
func terminalOf(stream any) (int, bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}
