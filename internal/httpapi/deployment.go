package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func deploymentRoutes() []route {
	deployments := list(func(r *op.DeploymentListReply) []*model.Deployment { return r.Deployments })
	return []route{
		get("/v1/deployments", op.ListDeployments, optionsOnly, deployments),
		get("/v1/deployment/{id}", op.GetDeployment, namedDeployment,
			one("deployment", func(r *op.DeploymentReply) *model.Deployment { return r.Deployment })),
		get("/v1/deployment/allocations/{id}", op.DeploymentAllocations, namedDeployment, allocStubs),
		get("/v1/job/{id...}/deployments", op.JobDeployments, namedJob, deployments),
		get("/v1/job/{id...}/deployment", op.LatestDeployment, namedJob,
			func(r *op.DeploymentReply) (any, error) { return r.Deployment, nil }), // null if there is none

		put("/v1/deployment/fail/{id}", op.FailDeployment, deploymentFailure, whole),
		put("/v1/deployment/pause/{id}", op.PauseDeployment, deploymentAction[op.DeploymentPauseRequest], whole),
		put("/v1/deployment/promote/{id}", op.PromoteDeployment, deploymentAction[op.DeploymentPromoteRequest], whole),
		put("/v1/deployment/allocation-health/{id}", op.SetAllocHealth, deploymentAction[op.AllocHealthRequest], whole),
	}
}

func namedDeployment(r *request) *op.DeploymentRequest {
	return &op.DeploymentRequest{DeploymentID: r.id()}
}

func deploymentFailure(r *request) *op.DeploymentWriteRequest {
	return &op.DeploymentWriteRequest{DeploymentID: r.id()}
}

// deploymentAction reads a body that must name the path's deployment.
func deploymentAction[T any, Req interface {
	*T
	Deployment() string
}](r *request) Req {
	req := Req(body[T](r))
	r.require(req.Deployment() != "", "DeploymentID must be specified")
	r.require(req.Deployment() == r.id(), "Deployment ID does not match")
	return req
}
