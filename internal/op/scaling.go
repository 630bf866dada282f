package op

import "github.com/drover-sched/drover/internal/model"

// Scaling.
var (
	ScaleJob            = write[*JobScaleRequest, JobRegisterReply]("Job.Scale", inNamespace(CapScaleJob))
	JobScaleStatus      = read[*JobRequest, JobScaleStatusReply]("Job.ScaleStatus", inNamespace(CapReadJobScaling))
	ListScalingPolicies = read[*ScalingPolicyListRequest, ScalingPolicyListReply]("Scaling.ListPolicies", inNamespace(CapListScalingPolicies).filtered())
	GetScalingPolicy    = read[*ScalingPolicyRequest, ScalingPolicyReply]("Scaling.GetPolicy", inNamespace(CapReadScalingPolicy))
)

// What an autoscaler's token needs, besides CapScaleJob.
const (
	CapReadJobScaling      Capability = "read-job-scaling"
	CapListScalingPolicies Capability = "list-scaling-policies"
	CapReadScalingPolicy   Capability = "read-scaling-policy"
)

// JobScaleRequest sets the count of the group that Target names. Without a Count it only records an event.
type JobScaleRequest struct {
	WriteRequest
	JobID   string
	Target  map[string]string
	Count   *int64
	Message string
	Error   bool
	Meta    model.FreeForm
	// JobModifyIndex, unless it is 0, must be the job's.
	JobModifyIndex uint64
}

type JobScaleStatusReply struct {
	QueryMeta
	JobScaleStatus *model.JobScaleStatus
}

// ScalingPolicyListRequest may name a job, and the start of a type.
type ScalingPolicyListRequest struct {
	QueryOptions
	Job  string
	Type string
}

type ScalingPolicyListReply struct {
	QueryMeta
	Policies []*model.ScalingPolicyListStub
}

type ScalingPolicyRequest struct {
	QueryOptions
	ID string
}

type ScalingPolicyReply struct {
	QueryMeta
	Policy *model.ScalingPolicy
}
