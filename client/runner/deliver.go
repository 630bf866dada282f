package runner

import (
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
)

// probePause spaces looks at a young process's handlers, of which the kernel sends no news.
const probePause = 50 * time.Millisecond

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
		if !time.Now().Before(e.Until) || !sleep(ctx, probePause) {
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
	sig, err := driver.ParseSignal(e.Action.Signal)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, driverTimeout)
		defer cancel()
		task.Steady(func() { err = d.Signal(ctx, e.ID, sig) })
	}
	if err == nil {
		return lifecycle.Delivered{Run: e.Run, Action: e.Action}
	}
	if ctx.Err() == nil && !errors.Is(err, driver.ErrNoRun) {
		task.Logger.Warn("could not tell a task of a change; trying again", "action", e.Action, "error", err)
	}
	return lifecycle.Undelivered{Run: e.Run, Action: e.Action}
}
