package nomad

import (
	"bytes"
	"context"
	"crypto/sha256"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
)

func (s *Server) handleServices() {
	op.Handle(&s.handlers, op.RegisterServices, s.registerServices)
	op.Handle(&s.handlers, op.DeleteService, s.deleteService)
	handleRead(s, op.ListServices, listServices)
	handleRead(s, op.GetService, getService)
	handleRead(s, op.JobServices, jobServices)
	handleRead(s, op.AllocServices, allocServices)
}

func (s *Server) registerServices(ctx context.Context, req *op.ServicesRegisterRequest) (*op.WriteMeta, error) {
	for _, service := range req.Services {
		if err := service.Validate(); err != nil {
			return nil, op.BadRequest("%v", err)
		}
	}
	return commit(ctx, s, state.RegisterServices{NodeID: principalOf(ctx).nodeID, Services: req.Services})
}

func (s *Server) deleteService(ctx context.Context, req *op.ServiceDeleteRequest) (*op.WriteMeta, error) {
	name := model.NamespacedID{Namespace: req.Namespace, ID: req.ID}
	return commit(ctx, s, state.DeleteService{Name: name, NodeID: principalOf(ctx).nodeID})
}

// listServices takes no prefix, filter or page, as in Nomad.
func listServices(ctx context.Context, now *state.Reader, q *op.QueryOptions) (*op.ServiceListReply, error) {
	reply := &op.ServiceListReply{QueryMeta: op.QueryMeta{Index: now.ServicesIndex()}, Services: []*model.NamespaceServices{}}
	var namespace *model.NamespaceServices
	var service *model.ServiceTags
	rights := rightsOf(ctx)
	for instance := range now.Services(q.Namespace) {
		if !rights.InNamespace(instance.Namespace, op.CapReadServices) {
			continue
		}
		if namespace == nil || namespace.Namespace != instance.Namespace {
			namespace, service = &model.NamespaceServices{Namespace: instance.Namespace}, nil
			reply.Services = append(reply.Services, namespace)
		}
		if service == nil || service.ServiceName != instance.ServiceName {
			service = &model.ServiceTags{ServiceName: instance.ServiceName, Tags: []string{}}
			namespace.Services = append(namespace.Services, service)
		}
		for _, tag := range instance.Tags {
			if place, found := slices.BinarySearch(service.Tags, tag); !found {
				service.Tags = slices.Insert(service.Tags, place, tag)
			}
		}
	}
	return reply, nil
}

func getService(_ context.Context, now *state.Reader, req *op.ServiceRequest) (reply *op.ServicesReply, err error) {
	reply = &op.ServicesReply{QueryMeta: op.QueryMeta{Index: now.ServicesIndex()}}
	reply.Services, err = page(now.ListInstances(req.ServiceName, req.Options()), req.Options(), &reply.QueryMeta, itself)
	if err != nil || req.Choose == "" {
		return reply, err
	}
	digits, key, _ := strings.Cut(req.Choose, "|")
	count, err := strconv.Atoi(digits)
	if err != nil || count < 0 || key == "" {
		return nil, op.BadRequest("failed to choose services: Parameter for choose must be in form '<number>|<key>'")
	}
	reply.Services = choose(reply.Services, count, key)
	return reply, nil
}

// choose picks by rendezvous hashing: keys spread evenly over the instances, and
// one that comes or goes changes the choice only of the keys that rank it high.
func choose(instances []*model.ServiceRegistration, count int, key string) []*model.ServiceRegistration {
	ranks := make(map[string][]byte, len(instances))
	for _, instance := range instances {
		rank := sha256.Sum256([]byte(key + "\x00" + instance.ID))
		ranks[instance.ID] = rank[:]
	}
	slices.SortFunc(instances, func(a, b *model.ServiceRegistration) int { return bytes.Compare(ranks[a.ID], ranks[b.ID]) })
	return instances[:min(count, len(instances))]
}

func jobServices(_ context.Context, now *state.Reader, req *op.JobRequest) (*op.ServicesReply, error) {
	job := jobNamed(req, req.JobID)
	if _, ok := now.Job(job); !ok {
		return &op.ServicesReply{}, nil
	}
	return servicesReply(now, now.JobServices(job)), nil
}

func allocServices(_ context.Context, now *state.Reader, req *op.AllocRequest) (*op.ServicesReply, error) {
	if err := checkID("alloc", req.AllocID); err != nil {
		return nil, err
	}
	if alloc, ok := now.Alloc(req.AllocID); !ok || alloc.Namespace != req.Namespace {
		return &op.ServicesReply{}, nil
	}
	return servicesReply(now, now.AllocServices(req.AllocID)), nil
}

func servicesReply(now *state.Reader, services iter.Seq[*model.ServiceRegistration]) *op.ServicesReply {
	return &op.ServicesReply{
		QueryMeta: op.QueryMeta{Index: now.ServicesIndex()},
		Services:  slices.AppendSeq([]*model.ServiceRegistration{}, services),
	}
}
