package op

import "github.com/drover-sched/drover/internal/model"

// Deployments.
var (
	ListDeployments       = read[*QueryOptions, DeploymentListReply]("Deployment.List", inNamespace(CapReadJob).filtered())
	GetDeployment         = read[*DeploymentRequest, DeploymentReply]("Deployment.GetDeployment", inNamespace(CapReadJob))
	DeploymentAllocations = read[*DeploymentRequest, AllocListReply]("Deployment.Allocations", inNamespace(CapReadJob))
	JobDeployments        = read[*JobRequest, DeploymentListReply]("Job.Deployments", inNamespace(CapReadJob))
	LatestDeployment      = read[*JobRequest, DeploymentReply]("Job.LatestDeployment", inNamespace(CapReadJob))

	FailDeployment    = write[*DeploymentWriteRequest, DeploymentUpdateReply]("Deployment.Fail", inNamespace(CapFailDeployment))
	PauseDeployment   = write[*DeploymentPauseRequest, DeploymentUpdateReply]("Deployment.Pause", inNamespace(CapPauseDeployment))
	PromoteDeployment = write[*DeploymentPromoteRequest, DeploymentUpdateReply]("Deployment.Promote", inNamespace(CapPromoteDeployment))
	SetAllocHealth    = write[*AllocHealthRequest, DeploymentUpdateReply]("Deployment.SetAllocHealth", inNamespace(CapSetAllocHealth))
)

type DeploymentRequest struct {
	QueryOptions
	DeploymentID string
}

type DeploymentReply struct {
	QueryMeta
	Deployment *model.Deployment
}

type DeploymentListReply struct {
	QueryMeta
	Deployments []*model.Deployment
}

type DeploymentWriteRequest struct {
	WriteRequest
	DeploymentID string
}

// Deployment returns the ID of the deployment that the request acts on.
func (r *DeploymentWriteRequest) Deployment() string { return r.DeploymentID }

type DeploymentPauseRequest struct {
	DeploymentWriteRequest
	Pause bool
}

// DeploymentPromoteRequest promotes the canaries of all groups, or of those named.
type DeploymentPromoteRequest struct {
	DeploymentWriteRequest
	All    bool
	Groups []string
}

type AllocHealthRequest struct {
	DeploymentWriteRequest
	HealthyAllocationIDs   []string
	UnhealthyAllocationIDs []string
}

type DeploymentUpdateReply struct {
	WriteMeta
	EvalID                string
	EvalCreateIndex       uint64
	DeploymentModifyIndex uint64
	RevertedJobVersion    *uint64
}
