package model

import "time"

// DeploymentStatus is how a deployment stands.
type DeploymentStatus string

const (
	DeploymentRunning    DeploymentStatus = "running"
	DeploymentPaused     DeploymentStatus = "paused"
	DeploymentSuccessful DeploymentStatus = "successful"
	DeploymentFailed     DeploymentStatus = "failed"
	DeploymentCancelled  DeploymentStatus = "cancelled"
)

// Deployment follows the roll-out of one job version.
type Deployment struct {
	ID                 string
	Namespace          string
	JobID              string
	JobVersion         uint64
	JobModifyIndex     uint64
	JobSpecModifyIndex uint64
	JobCreateIndex     uint64
	IsMultiregion      bool
	TaskGroups         map[string]*DeploymentState
	Status             DeploymentStatus
	StatusDescription  string
	EvalPriority       int
	CreateIndex        uint64
	ModifyIndex        uint64
	CreateTime         int64
	ModifyTime         int64
}

// DeploymentState is one group's part of a deployment.
type DeploymentState struct {
	AutoRevert        bool
	AutoPromote       bool
	ProgressDeadline  time.Duration
	RequireProgressBy time.Time
	Promoted          bool
	DesiredCanaries   int
	DesiredTotal      int

	// The state store derives these from the allocations.

	PlacedCanaries  []string
	PlacedAllocs    int
	HealthyAllocs   int
	UnhealthyAllocs int
}

// JobKey returns the name of the deployment's job.
func (d *Deployment) JobKey() NamespacedID { return NamespacedID{Namespace: d.Namespace, ID: d.JobID} }

// Active reports whether the deployment has not ended.
func (d *Deployment) Active() bool {
	return d.Status == DeploymentRunning || d.Status == DeploymentPaused
}
