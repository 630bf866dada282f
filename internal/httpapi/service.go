package httpapi

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func serviceRoutes() []route {
	return []route{
		get("/v1/services", op.ListServices, optionsOnly,
			list(func(r *op.ServiceListReply) []*model.NamespaceServices { return r.Services })),
		get("/v1/service/{name}", op.GetService, namedService,
			list(func(r *op.ServicesReply) []*model.ServiceRegistration { return r.Services })),
		del("/v1/service/{name}/{id}", op.DeleteService, serviceToDelete, nothing),
		get("/v1/job/{id...}/services", op.JobServices, namedJob, servicesOf("job")),
		get("/v1/allocation/{id}/services", op.AllocServices, namedAlloc, servicesOf("allocation")),

		get("/v1/allocation/{id}/checks", op.AllocChecks, onAlloc, checkResults),
		get("/v1/client/allocation/{id}/checks", op.AllocChecks, onAlloc, checkResults),
	}
}

func namedService(r *request) *op.ServiceRequest {
	r.require(r.path("name") != "", "missing service name")
	return &op.ServiceRequest{ServiceName: r.path("name"), Choose: r.param("choose")}
}

func serviceToDelete(r *request) *op.ServiceDeleteRequest {
	r.require(r.id() != "", "missing service id")
	return &op.ServiceDeleteRequest{ID: r.id()}
}

func servicesOf(owner string) view[op.ServicesReply] {
	return func(reply *op.ServicesReply) (any, error) {
		if reply.Services == nil {
			return nil, notFound(owner)
		}
		return reply.Services, nil
	}
}

func checkResults(reply *op.ChecksReply) (any, error) {
	if reply.Results == nil {
		return struct{}{}, nil
	}
	return reply.Results, nil
}
