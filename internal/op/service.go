package op

import (
	"errors"

	"github.com/drover-sched/drover/internal/model"
)

// CapDeleteService lets a user delete a registration. A node may always delete its own.
const CapDeleteService Capability = "delete-service-registration"

// CapReadServices is no word of a policy. It comes with CapReadJob, and every workload has it.
const CapReadServices Capability = "read services"

// ErrNoSuchService answers DeleteService. Clients match its text, and take it for success.
var ErrNoSuchService = errors.New("service registration not found")

// The catalogue of services, and their checks.
var (
	RegisterServices = write[*ServicesRegisterRequest, WriteMeta]("ServiceRegistration.Upsert", nodeItself)
	DeleteService    = write[*ServiceDeleteRequest, WriteMeta]("ServiceRegistration.DeleteByID", inNamespace(CapDeleteService).orNode())
	ListServices     = read[*QueryOptions, ServiceListReply]("ServiceRegistration.List", inNamespace(CapReadServices).filtered())
	GetService       = read[*ServiceRequest, ServicesReply]("ServiceRegistration.GetService", inNamespace(CapReadServices))
	JobServices      = read[*JobRequest, ServicesReply]("Job.GetServiceRegistrations", inNamespace(CapReadJob))
	AllocServices    = read[*AllocRequest, ServicesReply]("Alloc.GetServiceRegistrations", inNamespace(CapReadJob))

	AllocChecks = onNode[*OnAlloc, ChecksReply]("ClientAllocations.Checks", "Allocations.Checks", inNamespace(CapReadJob))
)

type ServicesRegisterRequest struct {
	WriteRequest
	Services []*model.ServiceRegistration
}

type ServiceDeleteRequest struct {
	WriteRequest
	ID string
}

type ServiceListReply struct {
	QueryMeta
	Services []*model.NamespaceServices
}

type ServiceRequest struct {
	QueryOptions
	ServiceName string
	// Choose, as "<number>|<key>", asks for that many instances: the same ones for the same key.
	Choose string
}

type ServicesReply struct {
	QueryMeta
	Services []*model.ServiceRegistration // nil, and not just empty, if the job or the allocation is unknown
}

type ChecksReply struct {
	QueryMeta
	Results map[string]*model.CheckResult // by ID
}
