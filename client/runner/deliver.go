package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/client/setup"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	// probePause spaces looks at a young process's handlers, of which the kernel sends no news.
	probePause = 50 * time.Millisecond
	// exitGrace is how long after a script's failure the task's exit still counts as its cause.
	exitGrace            = 500 * time.Millisecond
	defaultScriptTimeout = 5 * time.Second
)

// probe tells the machine when the process has a handler, and first if it has none yet.
func (r *Runner) probe(ctx context.Context, d driver.Driver, e lifecycle.Probe) {
	run, err := d.Recover(ctx, e.ID)
	if err != nil || run.Exit != nil {
		return // the exit will be reported, or else the signal falls due regardless
	}
	if !mayHandle(run.PID, e.Signal) {
		r.send(ctx, lifecycle.Probed{Run: e.Run, Action: e.Action})
	}
	for !mayHandle(run.PID, e.Signal) {
		if !time.Now().Before(e.Until) || !pause.For(ctx, probePause) {
			return
		}
	}
	r.send(ctx, lifecycle.Probed{Run: e.Run, Action: e.Action, Handled: true})
}

// mayHandle is false only if the system shows that the process has no handler for sig.
func mayHandle(pid int, sig syscall.Signal) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "\nSigCgt:")
	mask, _, _ := strings.Cut(rest, "\n")
	caught, err := strconv.ParseUint(strings.TrimSpace(mask), 16, 64)
	return err != nil || caught&(1<<(sig-1)) != 0
}

func (r *Runner) deliver(ctx context.Context, d driver.Driver, task *setup.Task, e lifecycle.Deliver) lifecycle.Event {
	task.AwaitFiles()
	var failure, err error
	if e.Action.Mode == model.ChangeRun {
		failure, err = r.runScript(ctx, d, e.Run, e.Action.Script)
	} else {
		err = sendOwedSignal(ctx, d, e)
	}
	if err == nil {
		return lifecycle.Delivered{Run: e.Run, Action: e.Action, ScriptErr: failure}
	}
	if ctx.Err() == nil && !errors.Is(err, driver.ErrNoRun) && !errors.Is(err, driver.ErrNotRunning) {
		task.Logger.Warn("could not tell a task of a change; trying again", "action", e.Action, "error", err)
	}
	return lifecycle.Undelivered(e)
}

func sendOwedSignal(ctx context.Context, d driver.Driver, e lifecycle.Deliver) error {
	sig, err := driver.ParseSignal(e.Action.Signal)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, driverTimeout)
	defer cancel()
	return d.Signal(ctx, e.ID, sig)
}

// runScript returns the script's own failure, or else an error that kept it from having its chance.
func (r *Runner) runScript(ctx context.Context, d driver.Driver, run lifecycle.Run, script *model.ChangeScript) (failure, err error) {
	launch, _ := r.Launch(run.Task)
	if launch.Spec.ID != run.ID {
		return nil, driver.ErrNotRunning // its set-up is still being resumed
	}
	timeout := cmp.Or(max(script.Timeout, 0), defaultScriptTimeout)
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	exit, err := d.Exec(limited, launch.Spec, driver.Command{Args: append([]string{script.Command}, script.Args...)})
	switch {
	case err == nil && exit.Successful():
		return nil, nil
	case errors.Is(err, driver.ErrNotRunning) || driver.IsRecoverable(err):
		return nil, err
	case limited.Err() != nil:
		failure = fmt.Errorf("it did not end within %v", timeout)
	case err != nil:
		failure = err
	default:
		failure = lifecycle.ExitStatus(exit.Code)
	}
	grace, cancel := context.WithTimeout(ctx, exitGrace)
	defer cancel()
	if _, err := d.Wait(grace, run.ID); err == nil || errors.Is(err, driver.ErrNoRun) {
		return nil, driver.ErrNotRunning
	}
	return failure, nil
}
