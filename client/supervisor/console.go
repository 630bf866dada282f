package supervisor

import (
	"errors"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/drover-sched/drover/client/driver"
)

// endOfInput is the key that ends a terminal's input, Ctrl-D.
const endOfInput = "\x04"

// console connects a command's standard files to its caller's streams, in the agent.
type console struct {
	command driver.Command
	theirs  []*os.File // the command's three
	input   *os.File
	outputs []*output

	done             chan struct{}
	feeding, copying sync.WaitGroup
}

func openConsole(command driver.Command) (*console, error) {
	c := &console{command: command, done: make(chan struct{})}
	open := c.openPipes
	if command.Terminal {
		open = c.openTerminal
	}
	if err := open(); err != nil {
		c.close()
		return nil, err
	}
	c.feeding.Go(c.feed)
	return c, nil
}

func (c *console) openPipes() error {
	stdin, input, err := os.Pipe()
	if err != nil {
		return err
	}
	c.theirs, c.input = []*os.File{stdin}, input
	for _, to := range []io.Writer{c.command.Stdout, c.command.Stderr} {
		ours, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		c.theirs = append(c.theirs, theirs)
		if err := c.forward(ours, to); err != nil {
			return err
		}
	}
	return nil
}

func (c *console) openTerminal() error {
	master, terminal, err := pty.Open()
	if err != nil {
		return err
	}
	defer master.Close()
	c.theirs = []*os.File{terminal, terminal, terminal}

	// The library's file blocks, so nothing could interrupt a read or a write on it.
	fd, err := unix.FcntlInt(master.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return err
	}
	err = syscall.SetNonblock(fd, true)
	c.input = os.NewFile(uintptr(fd), master.Name())
	if err != nil {
		return err
	}
	select {
	case size := <-c.command.Resize:
		c.resize(size)
	default:
	}
	c.feeding.Go(c.followSize)
	return c.forward(c.input, c.command.Stdout)
}

// forward copies a file to a stream, and closes the file in the end.
func (c *console) forward(from *os.File, to io.Writer) error {
	o, err := newOutput(from, func(data []byte) {
		if to != nil {
			_, _ = to.Write(data) // a caller that has lost its stream ends the context
		}
	})
	if err == nil {
		c.outputs = append(c.outputs, o)
		c.copying.Go(o.copy)
	}
	return err
}

func (c *console) feed() {
	if c.command.Stdin != nil {
		if _, err := io.Copy(c.input, c.command.Stdin); errors.Is(err, syscall.EPIPE) {
			// The command wants no more, and the caller must not be kept waiting.
			_, _ = io.Copy(io.Discard, c.command.Stdin)
		}
	}
	if c.command.Terminal {
		_, _ = c.input.WriteString(endOfInput)
	} else {
		c.input.Close()
	}
}

func (c *console) followSize() {
	for {
		select {
		case size := <-c.command.Resize:
			c.resize(size)
		case <-c.done:
			return
		}
	}
}

func (c *console) resize(size driver.Size) {
	if raw, err := c.input.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			_ = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: size.Rows, Col: size.Columns})
		})
	}
}

// close delivers what the command has written, and does not wait for more from its children.
func (c *console) close() {
	closeAll(c.theirs)
	for _, o := range c.outputs {
		o.finish()
	}
	c.copying.Wait()
	close(c.done)
	c.input.Close()
	if c.command.Stdin != nil {
		c.command.Stdin.Close()
	}
	c.feeding.Wait()
}
