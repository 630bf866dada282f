package lifecycle

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

// Status returns what the servers are to be told of the allocation.
func (m Machine) Status() *model.Allocation {
	status := &model.Allocation{
		ID:            m.Wish.Alloc.ID,
		NodeID:        m.Wish.Alloc.NodeID,
		NetworkStatus: m.NetworkStatus(),
		TaskStates:    make(map[string]*model.TaskState, len(m.State.Tasks)),
	}
	var failed, running, pending bool
	for _, t := range m.State.Tasks {
		switch {
		case t.Phase == Dead:
			t.Report.State, failed = model.TaskDead, failed || t.Report.Failed
		case t.hasProcess():
			t.Report.State, running = model.TaskRunning, true
		default:
			t.Report.State, pending = model.TaskPending, true
		}
		status.TaskStates[t.Name] = &t.Report
	}
	switch {
	case failed:
		status.ClientStatus, status.ClientDescription = model.ClientFailed, "Failed tasks"
	case running:
		status.ClientStatus, status.ClientDescription = model.ClientRunning, "Tasks are running"
	case pending:
		status.ClientStatus, status.ClientDescription = model.ClientPending, "No tasks have started"
	default:
		status.ClientStatus, status.ClientDescription = model.ClientComplete, "All tasks have completed"
	}
	if health := m.State.Health; health.Verdict != nil {
		status.DeploymentStatus = &model.AllocDeploymentStatus{Healthy: health.Verdict, Timestamp: health.At}
	}
	return status
}

// record adds an event to the task's history, which earlier states and reports still share.
func (t *Task) record(event *model.TaskEvent, now time.Time) {
	stamped := *event
	stamped.Time = now.UnixNano()
	kept := t.Report.Events[max(0, len(t.Report.Events)-model.MaxTaskEvents+1):]
	t.Report.Events = append(slices.Clip(kept), &stamped)
	t.Report.Failed = t.Report.Failed || event.FailsTask
}

// The events below have Nomad's fields and texts, which programs match.

func plain(kind model.TaskEventType, text string) *model.TaskEvent {
	return &model.TaskEvent{Type: kind, DisplayMessage: text, Details: map[string]string{}}
}

func detailed(kind model.TaskEventType, text, key, value string) *model.TaskEvent {
	e := plain(kind, text)
	e.Details[key] = value
	return e
}

func failing(e *model.TaskEvent) *model.TaskEvent {
	e.FailsTask, e.Details["fails_task"] = true, "true"
	return e
}

func message(kind model.TaskEventType, text string) *model.TaskEvent {
	e := detailed(kind, text, "message", text)
	e.Message = text
	return e
}

func setupFailure(err error) *model.TaskEvent {
	e := detailed(model.EventSetupFailure, err.Error(), "setup_error", err.Error())
	e.SetupError = err.Error()
	return e
}

func failedValidation(err error) *model.TaskEvent {
	e := detailed(model.EventFailedValidation, err.Error(), "validation_error", err.Error())
	e.ValidationError = err.Error()
	return e
}

func driverFailure(err error) *model.TaskEvent {
	e := detailed(model.EventDriverFailure, err.Error(), "driver_error", err.Error())
	e.DriverError = err.Error()
	return e
}

// DriverProgress returns an event that tells how the download of a task's image goes.
func DriverProgress(image, text string) *model.TaskEvent {
	e := detailed(model.EventDriver, text, "image", image)
	e.DriverMessage = text
	return e
}

func terminated(exit driver.Exit) *model.TaskEvent {
	e := plain(model.EventTerminated, fmt.Sprintf("Exit Code: %d", exit.Code))
	e.ExitCode, e.Signal = exit.Code, exit.Signal
	e.Details = map[string]string{"exit_code": strconv.Itoa(exit.Code), "signal": strconv.Itoa(exit.Signal), "oom_killed": strconv.FormatBool(exit.OutOfMemory)}
	if exit.Signal != 0 {
		e.DisplayMessage += fmt.Sprintf(", Signal: %d", exit.Signal)
	}
	switch {
	case exit.Unknown:
		e.Message = "the process is gone, and its exit status is unknown"
	case exit.OutOfMemory:
		e.Message = "OOM Killed"
	}
	if e.Message != "" {
		e.Details["exit_message"] = e.Message
		e.DisplayMessage += fmt.Sprintf(", Exit Message: %q", e.Message)
	}
	return e
}

const delayReason = "Exceeded allowed attempts, applying a delay"

func restarting(reason string, delay time.Duration) *model.TaskEvent {
	text := fmt.Sprintf("Task restarting in %v", delay)
	if reason == delayReason {
		text = reason + " - " + text
	}
	e := detailed(model.EventRestarting, text, "restart_reason", reason)
	e.RestartReason, e.StartDelay = reason, int64(delay)
	e.Details["start_delay"] = strconv.FormatInt(e.StartDelay, 10)
	return e
}

func notRestarting(reason string) *model.TaskEvent {
	e := detailed(model.EventNotRestarting, reason, "restart_reason", reason)
	e.RestartReason = reason
	return failing(e)
}

func restartSignaled(reason string) *model.TaskEvent {
	e := detailed(model.EventRestartSignaled, reason, "restart_reason", reason)
	e.RestartReason = reason
	return e
}

func signaling(signal string) *model.TaskEvent {
	return detailed(model.EventSignaling, "Task being sent a signal", "signal", signal)
}

func signalingFor(sig syscall.Signal, reason string) *model.TaskEvent {
	e := detailed(model.EventSignaling, reason, "task_signal", sig.String())
	e.TaskSignal = sig.String()
	return e
}

// ExitStatus is the ScriptErr of a script that exited with it.
type ExitStatus int

func (e ExitStatus) Error() string { return fmt.Sprintf("it exited with code: %d", int(e)) }

func scriptOutcome(script *model.ChangeScript, failure error) *model.TaskEvent {
	if failure == nil {
		return HookMessage(fmt.Sprintf("Template successfully ran script %v with arguments: %v. Exit code: 0", script.Command, script.Args))
	}
	format := "Template failed to run script %v with arguments %v on change: %v"
	if _, ran := errors.AsType[ExitStatus](failure); ran {
		format = "Template ran script %v with arguments %v on change but %v"
	}
	return plain(model.EventHookFailed, fmt.Sprintf(format, script.Command, script.Args, failure))
}

// HookMessage returns an event that only informs.
func HookMessage(text string) *model.TaskEvent { return plain(model.EventHookMessage, text) }

// HookFailed returns an event that tells of a failure which the task survives.
func HookFailed(text string) *model.TaskEvent { return message(model.EventHookFailed, text) }

// Fatal returns an event that fails its task, whatever the restart policy.
func Fatal(text string) *model.TaskEvent { return failing(plain(model.EventKilling, text)) }

func killing(timeout time.Duration) *model.TaskEvent {
	e := detailed(model.EventKilling, fmt.Sprintf("Sent interrupt. Waiting %v before force killing", timeout), "kill_timeout", timeout.String())
	e.KillTimeout = timeout
	return e
}

func siblingFailed(name string) *model.TaskEvent {
	e := detailed(model.EventSiblingFailed, fmt.Sprintf("Task's sibling %q failed", name), "failed_sibling", name)
	e.FailedSibling = name
	return e
}
