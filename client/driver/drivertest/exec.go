package drivertest

import (
	"bufio"
	"context"
	"io"
	"strings"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/driver"
)

// Session is a script that runs beside a task.
type Session struct {
	Input  io.WriteCloser
	Output *bufio.Reader
	Resize chan driver.Size
	Cancel context.CancelFunc

	ended chan struct{}
	exit  driver.Exit
	err   error
}

// Exec starts a script beside the task.
func (k *Task) Exec(script string, terminal bool) *Session {
	ctx, cancel := context.WithCancel(k.t.Context())
	stdin, input := io.Pipe()
	output, stdout := io.Pipe()
	s := &Session{Input: input, Output: bufio.NewReader(output), Resize: make(chan driver.Size, 1), Cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(s.ended)
		defer stdout.Close()
		s.exit, s.err = k.Driver.Exec(ctx, k.Spec, driver.Command{
			Args: []string{"sh", "-c", script}, Stdin: stdin, Stdout: stdout, Terminal: terminal, Resize: s.Resize,
		})
	}()
	return s
}

// Line returns the next line of output, without its end.
func (s *Session) Line() string {
	line, _ := s.Output.ReadString('\n')
	return strings.TrimSpace(line)
}

// Wait returns the rest of the output, and the outcome.
func (s *Session) Wait() (string, driver.Exit, error) {
	rest, _ := io.ReadAll(s.Output)
	<-s.ended
	return string(rest), s.exit, s.err
}

func (s Subject) exec(t *testing.T) {
	task := s.NewTask(t, "echo file > here; echo ready; "+Pause)
	task.Spec.Env["WORD"] = "word"
	task.Start()
	task.Await("ready")
	task.WithoutAgent(func() {})
	input := strings.Repeat("more than a pipe holds\n", 20000)
	var stdout, stderr strings.Builder
	exit, err := task.Driver.Exec(t.Context(), task.Spec, driver.Command{
		Args:  []string{"sh", "-c", `cat here -; echo "$WORD" >&2; sleep 600 & exit 3`},
		Stdin: io.NopCloser(strings.NewReader(input)), Stdout: &stdout, Stderr: &stderr,
	})
	must.NoError(t, err)
	must.Eq(t, 3, exit.Code)
	must.True(t, stdout.String() == "file\n"+input)
	must.Eq(t, "word\n", stderr.String())

	exit, err = task.Driver.Exec(t.Context(), task.Spec, driver.Command{Args: []string{"cat", "here", "-"}})
	must.NoError(t, err)
	must.True(t, exit.Successful())
	_, err = task.Driver.Exec(t.Context(), task.Spec, driver.Command{Args: []string{"nowhere"}})
	must.ErrorContains(t, err, "nowhere")
}

func (s Subject) execTerminal(t *testing.T) {
	task := s.NewTask(t, Pause)
	task.Start()
	session := task.Exec(`stty -echo; until [ "$(stty size 2>/dev/null)" = "30 100" ]; do sleep 0.02; done; echo sized >&2; exec cat`, true)
	session.Resize <- driver.Size{Rows: 30, Columns: 100}
	must.Eq(t, "sized", session.Line())
	_, _ = io.WriteString(session.Input, "typed\r")
	must.Eq(t, "typed", session.Line())
	_, _ = io.WriteString(session.Input, "\x03")
	_, exit, err := session.Wait()
	must.NoError(t, err)
	must.Eq(t, 130, exit.Code)

	output, _, err := task.Exec("seq 20000", true).Wait()
	must.NoError(t, err)
	must.Eq(t, 20000, strings.Count(output, "\r\n"))
}

func (s Subject) execEnds(t *testing.T) {
	task := s.NewTask(t, Pause)
	refused := func() {
		_, _, err := task.Exec("true", false).Wait()
		must.ErrorIs(t, err, driver.ErrNotRunning)
	}
	refused()
	task.Start()

	// The FIFO's reader sees its end only when the command's child is gone.
	session := task.Exec("mkfifo held; sleep 600 > held & echo made; wait", false)
	must.Eq(t, "made", session.Line())
	reader := task.Exec("exec < held; echo open; cat", false)
	must.Eq(t, "open", reader.Line())
	session.Cancel()
	_, _, err := session.Wait()
	must.ErrorIs(t, err, context.Canceled)
	_, exit, err := reader.Wait()
	must.NoError(t, err)
	must.True(t, exit.Successful())

	session = task.Exec("echo begun; sleep 600", false)
	must.Eq(t, "begun", session.Line())
	task.Proceed()
	_, exit, err = session.Wait()
	must.NoError(t, err)
	must.Eq(t, 137, exit.Code)
	task.Wait()
	refused()
}
