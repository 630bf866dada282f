package model

// The keys of a scaling policy's or request's Target.
const (
	TargetNamespace = "Namespace"
	TargetJob       = "Job"
	TargetGroup     = "Group"
)

// JobKey returns the name of the job that the policy belongs to.
func (p *ScalingPolicy) JobKey() NamespacedID {
	return NamespacedID{Namespace: p.Target[TargetNamespace], ID: p.Target[TargetJob]}
}

// ScalingPolicyListStub is a scaling policy as lists show it.
type ScalingPolicyListStub struct {
	ID          string
	Enabled     bool
	Type        string
	Target      map[string]string
	CreateIndex uint64
	ModifyIndex uint64
}

// Stub returns the policy's list form.
func (p *ScalingPolicy) Stub() *ScalingPolicyListStub {
	return &ScalingPolicyListStub{
		ID: p.ID, Enabled: p.Enabled, Type: p.Type, Target: p.Target, CreateIndex: p.CreateIndex, ModifyIndex: p.ModifyIndex,
	}
}

// ScalingEvent records a change of a group's count or, if it has no Count, only an autoscaler's remark.
type ScalingEvent struct {
	Time          int64
	Count         *int64
	PreviousCount int64
	Message       string
	Error         bool
	Meta          FreeForm
	EvalID        *string
	CreateIndex   uint64
}

// JobScaleStatus is what an autoscaler needs to know of a job.
type JobScaleStatus struct {
	JobID          string
	Namespace      string
	JobCreateIndex uint64
	JobModifyIndex uint64
	JobStopped     bool
	TaskGroups     map[string]*TaskGroupScaleStatus
}

// TaskGroupScaleStatus compares a group's count with its allocations.
type TaskGroupScaleStatus struct {
	Desired   int
	Placed    int
	Running   int
	Healthy   int
	Unhealthy int
	Events    []*ScalingEvent // newest first
}

// Count adds a live allocation. A canary is not part of the group's count until it is promoted.
func (s *TaskGroupScaleStatus) Count(a *Allocation) {
	if a.DeploymentStatus.IsCanary() {
		return
	}
	s.Placed++
	if a.ClientStatus == ClientRunning {
		s.Running++
	}
	if a.DeploymentStatus.IsHealthy() {
		s.Healthy++
	} else if a.DeploymentStatus.IsUnhealthy() {
		s.Unhealthy++
	}
}
