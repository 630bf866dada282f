package model

import "time"

// RestartMode says what happens when a task has used up its restarts.
type RestartMode string

const (
	RestartModeFail  RestartMode = "fail"
	RestartModeDelay RestartMode = "delay"
)

// RestartPolicy governs starting a task again within its allocation.
type RestartPolicy struct {
	Attempts        int
	Interval        time.Duration
	Delay           time.Duration
	Mode            RestartMode
	RenderTemplates bool
}

// DelayFunction says how the delay grows from one reschedule to the next.
type DelayFunction string

const (
	DelayConstant    DelayFunction = "constant"
	DelayExponential DelayFunction = "exponential"
	DelayFibonacci   DelayFunction = "fibonacci"
)

// ReschedulePolicy governs replacing a failed allocation with a new one.
type ReschedulePolicy struct {
	Attempts      int
	Interval      time.Duration
	Delay         time.Duration
	DelayFunction DelayFunction
	MaxDelay      time.Duration
	Unlimited     bool
}

// Enabled reports whether the policy, which may be nil, ever grants an attempt.
func (p *ReschedulePolicy) Enabled() bool {
	return p != nil && (p.Unlimited || p.Attempts > 0)
}

// HealthCheck says what makes an allocation healthy.
type HealthCheck string

const (
	HealthByChecks     HealthCheck = "checks"
	HealthByTaskStates HealthCheck = "task_states"
	HealthByHand       HealthCheck = "manual"
)

// UpdateStrategy paces the replacement of a group's allocations by a new version.
type UpdateStrategy struct {
	Stagger          time.Duration
	MaxParallel      int
	HealthCheck      HealthCheck
	MinHealthyTime   time.Duration
	HealthyDeadline  time.Duration
	ProgressDeadline time.Duration
	AutoRevert       bool
	AutoPromote      bool
	Canary           int
}

// Rolling reports whether the strategy, which may be nil, calls for deployments.
func (u *UpdateStrategy) Rolling() bool { return u != nil && u.MaxParallel > 0 }

// MigrateStrategy paces the move of a group's allocations off draining nodes.
type MigrateStrategy struct {
	MaxParallel     int
	HealthCheck     HealthCheck
	MinHealthyTime  time.Duration
	HealthyDeadline time.Duration
}

// ReconcileStrategy picks the survivor when a disconnected allocation meets its replacement.
type ReconcileStrategy string

const (
	ReconcileKeepOriginal    ReconcileStrategy = "keep_original"
	ReconcileKeepReplacement ReconcileStrategy = "keep_replacement"
	ReconcileBestScore       ReconcileStrategy = "best_score"
	ReconcileLongestRunning  ReconcileStrategy = "longest_running"
)

// DisconnectStrategy says what becomes of allocations whose node loses the servers.
type DisconnectStrategy struct {
	LostAfter         time.Duration
	StopOnClientAfter *time.Duration
	Replace           *bool
	Reconcile         ReconcileStrategy
}

// ScalingPolicy bounds a count or a resource, and carries an autoscaler's settings.
type ScalingPolicy struct {
	ID          string
	Type        string
	Target      map[string]string
	Policy      FreeForm
	Min         int64
	Max         int64
	Enabled     bool
	CreateIndex uint64
	ModifyIndex uint64
}
