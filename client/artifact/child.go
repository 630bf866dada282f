package artifact

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/self"
)

// ChildCommand is the argument with which the agent starts its own binary for a download.
const ChildCommand = "internal-artifact"

const (
	// resultName is the file or directory, within an order's, that holds the download.
	resultName = "result"
	// maxErrorBytes bounds what the child's error adds to a task event.
	maxErrorBytes = 2 << 10
)

// order is what the child reads from its standard input. It holds secrets, which arguments would show to all.
type order struct {
	Config   Config
	Artifact *model.TaskArtifact
	Dir      string
}

func runChild(ctx context.Context, o order) error {
	binary, err := self.Path()
	if err != nil {
		return err
	}
	child := exec.CommandContext(ctx, binary, ChildCommand)
	child.Args[0], child.Dir, child.Env = "nomad", o.Dir, o.environment()
	var complaint bytes.Buffer
	child.Stderr, child.WaitDelay = &complaint, time.Second
	// The group takes in git and what git starts.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	child.Cancel = func() error { return syscall.Kill(-child.Process.Pid, syscall.SIGKILL) }
	stdin, err := child.StdinPipe()
	if err != nil {
		return err
	}
	if err := child.Start(); err != nil {
		return err
	}
	sendErr := json.NewEncoder(stdin).Encode(o) // stdin stays open, for the child to see the agent die
	if err := child.Wait(); err != nil && complaint.Len() > 0 {
		return errors.New(strings.TrimSpace(complaint.String()))
	} else if err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return sendErr
}

// environment is all that the child gets of the agent's.
func (o order) environment() []string {
	protocols := "http:https:ssh:git"
	if o.Config.SkipIsolation || len(o.Config.ExtraPaths) > 0 {
		protocols += ":file" // the operator has opened some of the host
	}
	env := []string{"TMPDIR=" + o.Dir, "GIT_TERMINAL_PROMPT=0", "GIT_ALLOW_PROTOCOL=" + protocols}
	for _, name := range append([]string{"PATH", "HOME"}, o.Config.PassEnv...) {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// RunChild is the main function of the child. It returns the exit code.
func RunChild() int {
	var o order
	err := json.NewDecoder(os.Stdin).Decode(&o)
	if err == nil {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) // the agent has gone
		}()
		err = o.carryOut()
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%.*s", maxErrorBytes, redact(err.Error(), o.Artifact))
		return 1
	}
	return 0
}

func (o order) carryOut() error {
	if !o.Config.SkipIsolation {
		if err := confine(append(neededPaths(), append(o.Config.ExtraPaths, Path{Name: o.Dir, Write: true})...)); err != nil {
			return fmt.Errorf("cannot confine the download: %w", err)
		}
	}
	return download(context.Background(), o.Config, o.Artifact, filepath.Join(o.Dir, resultName))
}
