package model

import "time"

// Task is one program that a driver runs.
type Task struct {
	Name            string
	Driver          string
	User            string
	Config          FreeForm
	Env             map[string]string
	Services        []*Service
	Vault           *Vault
	Consul          *Consul
	Templates       []*Template
	Secrets         []*Secret
	Constraints     []*Constraint
	Affinities      []*Affinity
	Resources       *Resources
	RestartPolicy   *RestartPolicy
	DispatchPayload *DispatchPayloadConfig
	Lifecycle       *TaskLifecycle
	Meta            map[string]string
	KillTimeout     time.Duration
	LogConfig       *LogConfig
	Artifacts       []*TaskArtifact
	Leader          bool
	ShutdownDelay   time.Duration
	VolumeMounts    []*VolumeMount
	ScalingPolicies []*ScalingPolicy
	KillSignal      string
	Kind            string
	CSIPluginConfig *TaskCSIPluginConfig
	Identity        *WorkloadIdentity // the default one
	Identities      []*WorkloadIdentity
	Actions         []*Action
	Schedule        *TaskSchedule
}

// LifecycleHook says when a task runs, relative to its group's main tasks.
type LifecycleHook string

const (
	HookMain      LifecycleHook = "" // a task with no lifecycle block
	HookPrestart  LifecycleHook = "prestart"
	HookPoststart LifecycleHook = "poststart"
	HookPoststop  LifecycleHook = "poststop"
)

// TaskLifecycle is nil for a main task.
type TaskLifecycle struct {
	Hook    LifecycleHook
	Sidecar bool
}

// Phase returns when the task runs.
func (l *TaskLifecycle) Phase() LifecycleHook {
	if l == nil {
		return HookMain
	}
	return l.Hook
}

// IsSidecar reports whether the task stays up for as long as the main tasks do.
func (l *TaskLifecycle) IsSidecar() bool {
	return l != nil && l.Sidecar && l.Hook != HookPoststop
}

// LogConfig bounds what is kept of each of a task's two output streams.
type LogConfig struct {
	MaxFiles      int
	MaxFileSizeMB int
	Disabled      bool
}

// Action is a named command that a user can run inside a task.
type Action struct {
	Name    string
	Command string
	Args    []string
}

// TaskSchedule limits a task to certain hours. It parses, and is refused at registration.
type TaskSchedule struct {
	Cron *TaskScheduleCron
}

// TaskScheduleCron gives those hours.
type TaskScheduleCron struct {
	Start    string
	End      string
	Timezone string
}
