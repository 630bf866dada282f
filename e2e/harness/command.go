package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/shoenig/test/must"
)

// Command is a run of the binary. Its output goes to files, which what it leaves running may keep open.
type Command struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr string
	done           chan struct{}
}

// Run runs the CLI against the agent, expects it to succeed, and returns its standard output.
func (a *Agent) Run(args ...string) string {
	a.t.Helper()
	return a.Command(args...).Expect(0).Stdout()
}

// Command starts the CLI against the agent, and does not wait.
func (a *Agent) Command(args ...string) *Command {
	a.t.Helper()
	return a.Pipe("", args...)
}

// CommandWith is Command with more variables, each as NAME=value.
func (a *Agent) CommandWith(env []string, args ...string) *Command {
	a.t.Helper()
	return a.startCLI("env", slices.Concat(env, []string{a.cli()}, args), "")
}

// Pipe is Command with standard input.
func (a *Agent) Pipe(input string, args ...string) *Command {
	a.t.Helper()
	return a.startCLI(a.cli(), args, input)
}

func (a *Agent) cli() string {
	if a.CLI != "" {
		return a.CLI
	}
	return binary(a.t, "CLI")
}

// Shell starts a script where the agent's CLI would run, with its variables. It ends at the first failure.
func (a *Agent) Shell(script string) *Command {
	a.t.Helper()
	return a.startCLI("sh", []string{"-ec", script}, "")
}

func (a *Agent) startCLI(path string, args []string, input string) *Command {
	a.t.Helper()
	dir, err := os.MkdirTemp(a.Dir, "output")
	must.NoError(a.t, err)
	return a.spawn(path, args, input, filepath.Join(dir, "stdout"), filepath.Join(dir, "stderr"))
}

func (a *Agent) spawn(path string, args []string, input, stdout, stderr string) *Command {
	a.t.Helper()
	appendTo := func(path string) *os.File {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
		must.NoError(a.t, err)
		return file
	}
	out, errOut := appendTo(stdout), appendTo(stderr)
	defer out.Close()
	defer errOut.Close()

	c := &Command{t: a.t, cmd: exec.Command(path, args...), stdout: stdout, stderr: stderr, done: make(chan struct{})}
	if input != "" {
		c.cmd.Stdin = strings.NewReader(input)
	}
	c.cmd.Stdout, c.cmd.Stderr = out, errOut
	a.begin(c)
	return c
}

// begin starts a command in the agent's surroundings. The test's end kills it.
func (a *Agent) begin(c *Command) {
	a.t.Helper()
	c.cmd.Dir = a.Dir
	c.cmd.Env = append(slices.DeleteFunc(os.Environ(), isSetting), "NOMAD_ADDR="+a.URL(""), "NOMAD_TOKEN="+a.Token, "TMPDIR="+a.Dir)
	c.cmd.Env = append(c.cmd.Env, a.tlsVariables()...)
	if a.authority != "" && slices.Index(c.cmd.Args, "agent") == 1 { // Nomad's templates fail on an https NOMAD_ADDR
		c.cmd.Env = slices.DeleteFunc(c.cmd.Env, isSetting)
	}
	forking.RLock()
	defer forking.RUnlock()
	must.NoError(a.t, c.cmd.Start())
	go func() {
		defer close(c.done)
		_ = c.cmd.Wait() // Wait reports the exit code
	}()
	a.t.Cleanup(func() {
		_ = c.cmd.Process.Kill() // it may have ended
		<-c.done
	})
}

// isSetting picks the variables that would point a test at the developer's own cluster.
func isSetting(variable string) bool {
	prefix, _, _ := strings.Cut(variable, "_")
	return prefix == "NOMAD" || prefix == "CONSUL" || prefix == "VAULT" || prefix == "NOTIFY"
}

// Signal sends the process a signal, unless it has ended.
func (c *Command) Signal(signal syscall.Signal) {
	c.t.Helper()
	if err := c.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		must.NoError(c.t, err)
	}
}

// Exited reports whether the process has ended.
func (c *Command) Exited() bool {
	select {
	case <-c.done:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end, and returns its exit code, or -1 if a signal ended it.
func (c *Command) Wait() int {
	c.t.Helper()
	select {
	case <-c.done:
	case <-time.After(patience):
		c.t.Fatalf("%q is still running:\n%s", c.cmd.Args[1:], c.Stdout())
	}
	return c.cmd.ProcessState.ExitCode()
}

// Expect waits for the process to end with that exit code.
func (c *Command) Expect(code int) *Command {
	c.t.Helper()
	if got := c.Wait(); got != code {
		c.t.Fatalf("%q exited with %d, not %d:\n%s%s", c.cmd.Args[1:], got, code, c.Stdout(), c.Stderr())
	}
	return c
}

// Stdout returns the standard output so far.
func (c *Command) Stdout() string { return readText(c.stdout) }

// Stderr returns the standard error so far.
func (c *Command) Stderr() string { return readText(c.stderr) }

// readText reads a file that may not exist yet.
func readText(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}
