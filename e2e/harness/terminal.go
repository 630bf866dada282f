package harness

import (
	"io"
	"os"
	"os/exec"
	"syscall"

	"github.com/creack/pty"
	"github.com/shoenig/test/must"
)

// Terminal is a run of the CLI on a terminal of its own. Stdout returns all that was shown.
type Terminal struct {
	*Command
	master *os.File
}

// Terminal starts the CLI against the agent, on 24 rows of 80 columns, and does not wait.
func (a *Agent) Terminal(args ...string) *Terminal {
	a.t.Helper()
	master, tty, err := pty.Open()
	must.NoError(a.t, err)
	defer tty.Close()
	screen, err := os.CreateTemp(a.Dir, "screen")
	must.NoError(a.t, err)
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		defer screen.Close()
		_, _ = io.Copy(screen, master) // ends, with an error, when the CLI does
	}()
	a.t.Cleanup(func() {
		<-copied
		master.Close()
	})

	c := &Command{t: a.t, cmd: exec.Command(binary(a.t, "CLI"), args...), stdout: screen.Name(), done: make(chan struct{})}
	c.cmd.Stdin, c.cmd.Stdout, c.cmd.Stderr = tty, tty, tty
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	terminal := &Terminal{Command: c, master: master}
	terminal.Resize(24, 80)
	a.begin(c)
	return terminal
}

// Type presses keys.
func (t *Terminal) Type(keys string) {
	t.t.Helper()
	_, err := t.master.WriteString(keys)
	must.NoError(t.t, err)
}

// Resize changes the terminal's size, as its user's window would.
func (t *Terminal) Resize(rows, columns uint16) {
	t.t.Helper()
	must.NoError(t.t, pty.Setsize(t.master, &pty.Winsize{Rows: rows, Cols: columns}))
}
