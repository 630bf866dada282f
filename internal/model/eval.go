package model

import (
	"encoding/json"
	"time"
)

// EvalStatus is how far an evaluation has got.
type EvalStatus string

const (
	EvalPending  EvalStatus = "pending"
	EvalBlocked  EvalStatus = "blocked"
	EvalComplete EvalStatus = "complete"
	EvalFailed   EvalStatus = "failed"
	EvalCanceled EvalStatus = "canceled"
)

// Trigger is the reason for an evaluation.
type Trigger string

const (
	TriggerJobRegister       Trigger = "job-register"
	TriggerJobDeregister     Trigger = "job-deregister"
	TriggerJobScaling        Trigger = "job-scaling"
	TriggerPeriodicJob       Trigger = "periodic-job"
	TriggerNodeUpdate        Trigger = "node-update"
	TriggerNodeDrain         Trigger = "node-drain"
	TriggerAllocStop         Trigger = "alloc-stop"
	TriggerAllocFailure      Trigger = "alloc-failure"
	TriggerAllocReschedule   Trigger = "alloc-reschedule"
	TriggerDeployment        Trigger = "deployment-watcher"
	TriggerPreemption        Trigger = "preemption"
	TriggerDisconnectTimeout Trigger = "max-disconnect-timeout"
	TriggerReconnect         Trigger = "reconnect"
	TriggerQueuedAllocs      Trigger = "queued-allocs"
	TriggerMaxPlanAttempts   Trigger = "max-plan-attempts"
	TriggerFailedFollowUp    Trigger = "failed-follow-up"
)

// Evaluation asks the scheduler to compare a job with its allocations, and records the outcome.
type Evaluation struct {
	sparse
	ID                string     `json:",omitempty"`
	Namespace         string     `json:",omitempty"`
	Priority          int        `json:",omitempty"`
	Type              JobType    `json:",omitempty"`
	TriggeredBy       Trigger    `json:",omitempty"`
	JobID             string     `json:",omitempty"`
	JobModifyIndex    uint64     `json:",omitempty"`
	NodeID            string     `json:",omitempty"`
	NodeModifyIndex   uint64     `json:",omitempty"`
	DeploymentID      string     `json:",omitempty"`
	Status            EvalStatus `json:",omitempty"`
	StatusDescription string     `json:",omitempty"`
	WaitUntil         time.Time  `json:",omitzero"`
	NextEval          string     `json:",omitempty"`
	PreviousEval      string     `json:",omitempty"`
	BlockedEval       string     `json:",omitempty"`

	RelatedEvals         []*EvaluationStub       `json:",omitempty"` // filled in on request, never stored
	FailedTGAllocs       map[string]*AllocMetric `json:",omitempty"`
	PlanAnnotations      *PlanAnnotations        `json:",omitempty"`
	ClassEligibility     map[string]bool         `json:",omitempty"`
	EscapedComputedClass bool                    `json:",omitempty"`
	AnnotatePlan         bool                    `json:",omitempty"`
	QueuedAllocations    map[string]int          `json:",omitempty"`
	SnapshotIndex        uint64                  `json:",omitempty"` // of the state that the scheduler saw

	CreateIndex uint64 `json:",omitempty"`
	ModifyIndex uint64 `json:",omitempty"`
	CreateTime  int64  `json:",omitempty"`
	ModifyTime  int64  `json:",omitempty"`
}

// NewEvaluation returns a pending evaluation of job.
func NewEvaluation(id string, job *Job, trigger Trigger, now time.Time) *Evaluation {
	return &Evaluation{
		ID: id, Namespace: job.Namespace, JobID: job.ID, JobModifyIndex: job.JobModifyIndex,
		Priority: job.Priority, Type: job.Type, TriggeredBy: trigger, Status: EvalPending,
		CreateTime: now.UnixNano(), ModifyTime: now.UnixNano(),
	}
}

// JobKey returns the name of the evaluation's job.
func (e *Evaluation) JobKey() NamespacedID { return NamespacedID{Namespace: e.Namespace, ID: e.JobID} }

// Terminal reports whether the scheduler is done with the evaluation.
func (e *Evaluation) Terminal() bool { return e.Status != EvalPending && e.Status != EvalBlocked }

// EvaluationStub is an evaluation as another's RelatedEvals shows it.
type EvaluationStub struct {
	ID                string
	Namespace         string
	Priority          int
	Type              JobType
	TriggeredBy       Trigger
	JobID             string
	NodeID            string
	DeploymentID      string
	Status            EvalStatus
	StatusDescription string
	WaitUntil         time.Time
	NextEval          string
	PreviousEval      string
	BlockedEval       string
	CreateIndex       uint64
	ModifyIndex       uint64
	CreateTime        int64
	ModifyTime        int64
}

// MarshalJSON writes null for the time of an evaluation that does not wait.
func (e *EvaluationStub) MarshalJSON() ([]byte, error) {
	type plain EvaluationStub
	return json.Marshal(struct {
		*plain
		WaitUntil *time.Time
	}{(*plain)(e), orNull(e.WaitUntil)})
}

// Stub returns the evaluation's short form.
func (e *Evaluation) Stub() *EvaluationStub {
	return &EvaluationStub{
		ID: e.ID, Namespace: e.Namespace, Priority: e.Priority, Type: e.Type, TriggeredBy: e.TriggeredBy,
		JobID: e.JobID, NodeID: e.NodeID, DeploymentID: e.DeploymentID,
		Status: e.Status, StatusDescription: e.StatusDescription, WaitUntil: e.WaitUntil,
		NextEval: e.NextEval, PreviousEval: e.PreviousEval, BlockedEval: e.BlockedEval,
		CreateIndex: e.CreateIndex, ModifyIndex: e.ModifyIndex, CreateTime: e.CreateTime, ModifyTime: e.ModifyTime,
	}
}
