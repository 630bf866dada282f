package services

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	consul "github.com/hashicorp/consul/api"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/internal/pause"
)

const (
	// scriptRetry spaces attempts to run a script, and to report its outcome.
	scriptRetry = 500 * time.Millisecond
	// maxScriptOutput is as much as Consul keeps.
	maxScriptOutput = 4 << 10
	taskIsDown      = "the task is not running"
)

// Followed is a check whose state Consul holds.
type Followed struct {
	// ID is Consul's name for it.
	ID       string
	Identity *op.TaskIdentity
	// A warning may count as a pass for a deployment, and may not count as a failure for check_restart.
	WarningPasses, WarningExcused bool
	// Script is nil if Consul runs the check.
	Script *Script
}

// Script is a check that runs inside a task.
type Script struct {
	Task string
	// Args begin with the program. Their references are the task's to resolve.
	Args []string
	// Down says that the task has run, and does not now.
	Down bool
}

// State is that of a check in Consul. It is zero if Consul does not answer, or lacks the check.
type State struct{ Status, Output string }

// Monitor reads and sets the state of checks in Consul.
type Monitor interface {
	// Next waits for the next look at Consul's checks, which all callers share.
	Next(ctx context.Context, checkID string) State
	Report(ctx context.Context, check *Followed, state State) error
}

// Exec runs a command in a task's current run, as driver.Driver does.
type Exec func(ctx context.Context, task string, command driver.Command) (driver.Exit, error)

// outcome says what a state means for the allocation. Only a check that has run
// and failed counts against a task: neither Consul's absence nor its restart does.
func (c Check) outcome(state State) lifecycle.Checked {
	outcome := lifecycle.Checked{ID: c.Labels.ID}
	switch {
	case state.Status == consul.HealthPassing:
		outcome.Passed = true
	case state.Status == consul.HealthWarning && c.Consul.WarningPasses:
		outcome.Passed = true
	case state.Status == consul.HealthWarning && c.Consul.WarningExcused, state.Output == "", state.Output == taskIsDown:
		outcome.Excused = true
	}
	return outcome
}

// follow tells of each change in a check's state at once, and repeats it at the check's interval.
func (c *Checker) follow(ctx context.Context, check Check) {
	var last lifecycle.Checked
	for due := time.Now(); ; {
		outcome := check.outcome(c.consul.Next(ctx, check.Consul.ID))
		if ctx.Err() != nil {
			return
		}
		if now := time.Now(); outcome != last || !now.Before(due) {
			last, due = outcome, now.Add(check.Interval)
			c.tell(ctx, outcome)
		}
	}
}

// keepRunning runs a check's script at each interval, and gives Consul the outcome.
func (c *Checker) keepRunning(ctx context.Context, check Check) {
	for wait := firstProbeAfter; pause.For(ctx, wait); {
		due := time.Now().Add(max(check.Interval, minInterval))
		state, ran := c.runScript(ctx, check)
		if wait = scriptRetry; !ran {
			continue
		}
		for c.consul.Report(ctx, check.Consul, state) != nil && time.Until(due) > scriptRetry { // Consul may not have the check yet
			if !pause.For(ctx, scriptRetry) {
				return
			}
		}
		wait = time.Until(due)
	}
}

// runScript returns false if the script had no chance to run, which says nothing of the task's health.
func (c *Checker) runScript(ctx context.Context, check Check) (_ State, ran bool) {
	script := check.Consul.Script
	if script.Down {
		return State{consul.HealthCritical, taskIsDown}, true
	}
	limited, cancel := context.WithTimeout(ctx, check.Timeout)
	defer cancel()
	var output head
	exit, err := c.exec(limited, script.Task, driver.Command{Args: script.Args, Stdout: &output, Stderr: &output})
	state := State{Status: consul.HealthCritical, Output: output.String()}
	switch {
	case ctx.Err() != nil:
		return State{}, false
	case err == nil && exit.Successful():
		state.Status = consul.HealthPassing
	case limited.Err() != nil:
		state.Output = fmt.Sprintf("the script did not end within %v", check.Timeout)
	case errors.Is(err, driver.ErrNotRunning) || driver.IsRecoverable(err):
		return State{}, false
	case err != nil:
		state.Output = err.Error()
	case exit.Code == 1:
		state.Status = consul.HealthWarning
	}
	if state.Output == "" && state.Status != consul.HealthPassing {
		state.Output = fmt.Sprintf("exit status %d", exit.Code)
	}
	return state, true
}

// head keeps the beginning of what is written to it, from any goroutine.
type head struct {
	mu   sync.Mutex
	kept []byte
}

func (h *head) Write(data []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.kept = append(h.kept, data[:min(len(data), maxScriptOutput-len(h.kept))]...)
	return len(data), nil
}

func (h *head) String() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return string(h.kept)
}
