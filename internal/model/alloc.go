package model

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// DesiredStatus is what the servers want of an allocation.
type DesiredStatus string

const (
	DesiredRun   DesiredStatus = "run"
	DesiredStop  DesiredStatus = "stop"
	DesiredEvict DesiredStatus = "evict"
)

// ClientStatus is what an allocation is doing. Its client reports it, except
// that the servers set lost and unknown.
type ClientStatus string

const (
	ClientPending  ClientStatus = "pending"
	ClientRunning  ClientStatus = "running"
	ClientComplete ClientStatus = "complete"
	ClientFailed   ClientStatus = "failed"
	ClientLost     ClientStatus = "lost"
	ClientUnknown  ClientStatus = "unknown"
)

// Terminal reports whether the allocation's tasks have ended for good.
func (s ClientStatus) Terminal() bool {
	return s == ClientComplete || s == ClientFailed || s == ClientLost
}

// Allocation is one instance of a task group on one node.
type Allocation struct {
	sparse
	ID        string `json:",omitempty"`
	Namespace string `json:",omitempty"`
	EvalID    string `json:",omitempty"`
	Name      string `json:",omitempty"`
	NodeID    string `json:",omitempty"`
	NodeName  string `json:",omitempty"`
	JobID     string `json:",omitempty"`
	Job       *Job   `json:",omitempty"` // shared with the other allocations of this version
	TaskGroup string `json:",omitempty"`

	AllocatedResources *AllocatedResources `json:",omitempty"`
	Metrics            *AllocMetric        `json:",omitempty"`

	// These three are never stored: see WithOlderResources.

	Resources       *Resources            `json:",omitempty"`
	SharedResources *Resources            `json:",omitempty"`
	TaskResources   map[string]*Resources `json:",omitempty"`

	DesiredStatus      DesiredStatus     `json:",omitempty"`
	DesiredDescription string            `json:",omitempty"`
	DesiredTransition  DesiredTransition `json:",omitzero"`

	ClientStatus      ClientStatus           `json:",omitempty"`
	ClientDescription string                 `json:",omitempty"`
	TaskStates        map[string]*TaskState  `json:",omitempty"`
	NetworkStatus     *AllocNetworkStatus    `json:",omitempty"`
	AllocStates       []*AllocState          `json:",omitempty"`
	DeploymentID      string                 `json:",omitempty"`
	DeploymentStatus  *AllocDeploymentStatus `json:",omitempty"`

	PreviousAllocation    string             `json:",omitempty"`
	NextAllocation        string             `json:",omitempty"`
	RescheduleTracker     *RescheduleTracker `json:",omitempty"`
	FollowupEvalID        string             `json:",omitempty"`
	PreemptedAllocations  []string           `json:",omitempty"`
	PreemptedByAllocation string             `json:",omitempty"`

	// SignedIdentities holds each task's default identity on the way to a
	// client. Only SigningKeyID, from which they follow, is stored.
	SignedIdentities map[string]Credential `json:"-"`
	SigningKeyID     string                `json:",omitempty"`

	CreateIndex      uint64 `json:",omitempty"`
	ModifyIndex      uint64 `json:",omitempty"`
	AllocModifyIndex uint64 `json:",omitempty"` // moves only with what the client must see
	CreateTime       int64  `json:",omitempty"`
	ModifyTime       int64  `json:",omitempty"`
}

// DesiredTransition marks an allocation for the next scheduling pass.
type DesiredTransition struct {
	sparse
	Migrate                 *bool
	Reschedule              *bool
	ForceReschedule         *bool
	NoShutdownDelay         *bool
	MigrateDisablePlacement *bool
}

// ShouldMigrate reports whether the allocation is to be stopped and replaced.
func (t DesiredTransition) ShouldMigrate() bool { return isTrue(t.Migrate) }

// ShouldReschedule reports whether a deployment has allowed the allocation's rescheduling.
func (t DesiredTransition) ShouldReschedule() bool { return isTrue(t.Reschedule) }

// ShouldForceReschedule reports whether a user asked for the failed allocation's replacement.
func (t DesiredTransition) ShouldForceReschedule() bool { return isTrue(t.ForceReschedule) }

// SkipsShutdownDelay reports whether the allocation is to stop without its shutdown delays.
func (t DesiredTransition) SkipsShutdownDelay() bool { return isTrue(t.NoShutdownDelay) }

// SkipsReplacement reports whether a migration is to place nothing in the allocation's stead.
func (t DesiredTransition) SkipsReplacement() bool { return isTrue(t.MigrateDisablePlacement) }

// AllocDeploymentStatus is an allocation's health. Healthy is nil until there is a verdict.
type AllocDeploymentStatus struct {
	Healthy     *bool
	Timestamp   time.Time
	Canary      bool
	ModifyIndex uint64
}

// MarshalJSON writes null for the time of a verdict that has not come yet.
func (s *AllocDeploymentStatus) MarshalJSON() ([]byte, error) {
	type plain AllocDeploymentStatus
	return json.Marshal(struct {
		*plain
		Timestamp *time.Time
	}{(*plain)(s), orNull(s.Timestamp)})
}

// HasVerdict reports whether health has been decided. The receiver may be nil, here and below.
func (s *AllocDeploymentStatus) HasVerdict() bool { return s != nil && s.Healthy != nil }

// IsHealthy reports whether the verdict is healthy.
func (s *AllocDeploymentStatus) IsHealthy() bool { return s.HasVerdict() && *s.Healthy }

// IsUnhealthy reports whether the verdict is unhealthy.
func (s *AllocDeploymentStatus) IsUnhealthy() bool { return s.HasVerdict() && !*s.Healthy }

// IsCanary reports whether the allocation is a canary that has not been promoted.
func (s *AllocDeploymentStatus) IsCanary() bool { return s != nil && s.Canary }

// AllocNetworkStatus is the address that an allocation has in its own network.
type AllocNetworkStatus struct {
	InterfaceName string
	Address       string
	AddressIPv6   string
	DNS           *DNSConfig
}

// AllocState records when the servers set an allocation's client status, as on a disconnect.
type AllocState struct {
	Field uint8 // always 0, for the client status
	Value ClientStatus
	Time  time.Time
}

// RescheduleTracker is the history of the failures that led to an allocation.
type RescheduleTracker struct {
	Events         []*RescheduleEvent
	LastReschedule string
}

// RescheduleEvent is one replacement of a failed allocation.
type RescheduleEvent struct {
	RescheduleTime int64
	PrevAllocID    string
	PrevNodeID     string
	Delay          time.Duration
}

// AllocName returns the name of a group's allocation with that index.
func AllocName(jobID, group string, index int) string {
	return jobID + "." + group + "[" + strconv.Itoa(index) + "]"
}

// Index returns the number in the allocation's name.
func (a *Allocation) Index() int {
	digits := strings.TrimSuffix(a.Name[strings.LastIndexByte(a.Name, '[')+1:], "]")
	index, _ := strconv.Atoi(digits) // AllocName made it
	return index
}

// JobKey returns the name of the allocation's job.
func (a *Allocation) JobKey() NamespacedID { return NamespacedID{Namespace: a.Namespace, ID: a.JobID} }

// Group returns the allocation's group, as of the job version that it runs.
func (a *Allocation) Group() (*TaskGroup, bool) {
	if a.Job == nil {
		return nil, false
	}
	return a.Job.Group(a.TaskGroup)
}

// ServerTerminal reports whether the servers have told the allocation to stop.
func (a *Allocation) ServerTerminal() bool { return a.DesiredStatus != DesiredRun }

// Terminal reports whether the allocation has ended, or has been told to.
func (a *Allocation) Terminal() bool { return a.ServerTerminal() || a.ClientStatus.Terminal() }

// AllocListStub is an allocation as lists show it.
type AllocListStub struct {
	ID                    string
	EvalID                string
	Name                  string
	Namespace             string
	NodeID                string
	NodeName              string
	JobID                 string
	JobType               JobType
	JobVersion            uint64
	TaskGroup             string
	AllocatedResources    *AllocatedResources `json:",omitempty"`
	DesiredStatus         DesiredStatus
	DesiredDescription    string
	ClientStatus          ClientStatus
	ClientDescription     string
	DesiredTransition     DesiredTransition
	TaskStates            map[string]*TaskState
	DeploymentStatus      *AllocDeploymentStatus
	FollowupEvalID        string
	NextAllocation        string
	RescheduleTracker     *RescheduleTracker
	PreemptedAllocations  []string
	PreemptedByAllocation string
	CreateIndex           uint64
	ModifyIndex           uint64
	CreateTime            int64
	ModifyTime            int64
}

// Stub returns the allocation's list form, without its resources.
func (a *Allocation) Stub() *AllocListStub {
	return &AllocListStub{
		ID: a.ID, EvalID: a.EvalID, Name: a.Name, Namespace: a.Namespace,
		NodeID: a.NodeID, NodeName: a.NodeName,
		JobID: a.JobID, JobType: a.Job.Type, JobVersion: a.Job.Version, TaskGroup: a.TaskGroup,
		DesiredStatus: a.DesiredStatus, DesiredDescription: a.DesiredDescription, DesiredTransition: a.DesiredTransition,
		ClientStatus: a.ClientStatus, ClientDescription: a.ClientDescription,
		TaskStates: a.TaskStates, DeploymentStatus: a.DeploymentStatus,
		FollowupEvalID: a.FollowupEvalID, NextAllocation: a.NextAllocation, RescheduleTracker: a.RescheduleTracker,
		PreemptedAllocations: a.PreemptedAllocations, PreemptedByAllocation: a.PreemptedByAllocation,
		CreateIndex: a.CreateIndex, ModifyIndex: a.ModifyIndex, CreateTime: a.CreateTime, ModifyTime: a.ModifyTime,
	}
}
