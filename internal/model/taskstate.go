package model

import (
	"encoding/json"
	"slices"
	"time"
)

// TaskStatus is where a task is in its life. It is pending again while it waits to restart.
type TaskStatus string

const (
	TaskPending TaskStatus = "pending"
	TaskRunning TaskStatus = "running"
	TaskDead    TaskStatus = "dead"
)

// MaxTaskEvents is how many events a task keeps.
const MaxTaskEvents = 10

// TaskState is what a client reports of one task.
type TaskState struct {
	sparse
	State       TaskStatus
	Failed      bool
	Restarts    uint64
	LastRestart time.Time
	StartedAt   time.Time
	FinishedAt  time.Time
	Events      []*TaskEvent
	Paused      string
}

// orNull is a time as JSON shows it: null if it has not come yet.
func orNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// MarshalJSON writes null for a time that has not come yet, and {} for an event without details.
func (s *TaskState) MarshalJSON() ([]byte, error) {
	events := slices.Clone(s.Events)
	for i, event := range events {
		if event != nil && event.Details == nil {
			events[i] = new(*event)
			events[i].Details = map[string]string{}
		}
	}
	type plain TaskState
	return json.Marshal(struct {
		*plain
		LastRestart, StartedAt, FinishedAt *time.Time
		Events                             []*TaskEvent
	}{(*plain)(s), orNull(s.LastRestart), orNull(s.StartedAt), orNull(s.FinishedAt), events})
}

// TaskEventType names what happened to a task. Programs match these texts.
type TaskEventType string

const (
	EventReceived              TaskEventType = "Received"
	EventTaskSetup             TaskEventType = "Task Setup"
	EventSetupFailure          TaskEventType = "Setup Failure"
	EventFailedValidation      TaskEventType = "Failed Validation"
	EventDownloadingArtifacts  TaskEventType = "Downloading Artifacts"
	EventArtifactFailed        TaskEventType = "Failed Artifact Download"
	EventDriver                TaskEventType = "Driver"
	EventDriverFailure         TaskEventType = "Driver Failure"
	EventStarted               TaskEventType = "Started"
	EventTerminated            TaskEventType = "Terminated"
	EventRestartSignaled       TaskEventType = "Restart Signaled"
	EventRestarting            TaskEventType = "Restarting"
	EventNotRestarting         TaskEventType = "Not Restarting"
	EventSignaling             TaskEventType = "Signaling"
	EventKilling               TaskEventType = "Killing"
	EventKilled                TaskEventType = "Killed"
	EventWaitingShutdownDelay  TaskEventType = "Waiting for shutdown delay"
	EventSkippingShutdownDelay TaskEventType = "Skipping shutdown delay"
	EventSiblingFailed         TaskEventType = "Sibling Task Failed"
	EventLeaderDead            TaskEventType = "Leader Task Dead"
	EventMainDead              TaskEventType = "Main Tasks Dead"
	EventRestoreFailed         TaskEventType = "Failed Restoring Task"
	EventMigrationFailed       TaskEventType = "Disk Migration Failed"
	EventReconnected           TaskEventType = "Reconnected"
	EventTemplate              TaskEventType = "Template"
	EventHookMessage           TaskEventType = "Task hook message"
	EventHookFailed            TaskEventType = "Task hook failed"
	EventAllocUnhealthy        TaskEventType = "Alloc Unhealthy"
)

// Keys of a TaskEvent's Details that only Drover's clients set.
const (
	DetailArtifact = "artifact" // the source of one whose download is slow
	DetailMissing  = "missing"  // the lookups that a template waits for, one a line, if the message cannot name them all
)

// TaskEvent is one line of a task's history. Which fields are set depends on Type.
type TaskEvent struct {
	sparse
	Type             TaskEventType
	Time             int64
	Message          string
	DisplayMessage   string
	Details          map[string]string
	FailsTask        bool
	RestartReason    string
	SetupError       string
	DriverError      string
	ExitCode         int
	Signal           int
	KillTimeout      time.Duration
	KillError        string
	KillReason       string
	StartDelay       int64
	DownloadError    string
	ValidationError  string
	DiskLimit        int64
	FailedSibling    string
	VaultError       string
	TaskSignalReason string
	TaskSignal       string
	DriverMessage    string
	GenericSource    string
}
