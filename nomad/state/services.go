package state

import (
	"iter"
	"strings"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

type registration = model.ServiceRegistration

var (
	serviceTable = newTable("services", func(s *registration) key { return keyOf(s.Namespace, s.ID) }, servicesByName, servicesByJob, servicesByAlloc)

	servicesByName  = newIndex(func(s *registration) key { return keyOf(s.Namespace, s.ServiceName, s.ID) })
	servicesByJob   = newIndex(func(s *registration) key { return keyOf(s.Namespace, s.JobID) })
	servicesByAlloc = newIndex(func(s *registration) key { return keyOf(s.AllocID) })
)

// Services yields the registrations of a namespace, or of all, by namespace and service name.
func (r *Reader) Services(namespace string) iter.Seq[*model.ServiceRegistration] {
	if namespace == op.AllNamespaces {
		return servicesByName.scan(r, keyOf())
	}
	return servicesByName.scan(r, keyOf(namespace))
}

// ListInstances lists the registrations of one service by ID. Tokens are "<namespace>.<ID>".
func (r *Reader) ListInstances(name string, q *op.QueryOptions) Listing[model.ServiceRegistration] {
	var from key
	if _, id, ok := strings.Cut(q.NextToken, "."); ok {
		from = keyOf(q.Namespace, name, id)
	}
	return Listing[registration]{
		Rows:  servicesByName.scanFrom(r, keyOf(q.Namespace, name), from, q.Reverse),
		Token: func(s *registration) string { return s.Namespace + "." + s.ID },
	}
}

// JobServices yields the registrations of a job's allocations.
func (r *Reader) JobServices(job model.NamespacedID) iter.Seq[*model.ServiceRegistration] {
	return servicesByJob.scan(r, keyOf(job.Namespace, job.ID))
}

// AllocServices yields the registrations of an allocation.
func (r *Reader) AllocServices(allocID string) iter.Seq[*model.ServiceRegistration] {
	return servicesByAlloc.scan(r, keyOf(allocID))
}

// ServicesIndex returns the index of the last change to any registration. It is never 0, so that a caller can block on it.
func (r *Reader) ServicesIndex() uint64 {
	return max(r.watermark().Tables[serviceTable.table], builtInIndex)
}

// writeService is the only writer of the service table. Either row may be nil.
func (tx *Txn) writeService(old, service *registration) {
	if service != nil {
		service.CreateIndex, service.ModifyIndex = tx.index, tx.index
		if old != nil {
			service.CreateIndex = old.CreateIndex
		}
	}
	change := Change[registration]{Old: old, New: service}
	serviceTable.write(tx, change)
	tx.changes.Services = append(tx.changes.Services, change)
}

// A registration lasts only while both its allocation and its node can serve. Either may be nil.
func allocServes(alloc *model.Allocation) bool { return alloc != nil && !alloc.ClientStatus.Terminal() }
func nodeServes(node *model.Node) bool         { return node != nil && node.Status != model.NodeDown }

func (tx *Txn) dropAllocServices(c Change[model.Allocation]) {
	if allocServes(c.Old) && !allocServes(c.New) {
		tx.dropServices(c.Old.ID)
	}
}

func (tx *Txn) dropNodeServices(c Change[model.Node]) {
	if nodeServes(c.Old) && !nodeServes(c.New) {
		for alloc := range tx.NodeAllocs(c.Old.ID) {
			tx.dropServices(alloc.ID)
		}
	}
}

func (tx *Txn) dropServices(allocID string) {
	for service := range tx.AllocServices(allocID) {
		tx.writeService(service, nil)
	}
}

// RegisterServices adds or replaces registrations of a node's own allocations.
// One that comes too late is skipped: an error would have its client fail the task.
type RegisterServices struct {
	NodeID   string
	Services []*model.ServiceRegistration
}

func (c RegisterServices) apply(tx *Txn) (Done, error) {
	node, _ := tx.Node(c.NodeID)
	for _, service := range c.Services {
		alloc, known := tx.Alloc(service.AllocID)
		if !known {
			continue
		}
		old, exists := serviceTable.get(&tx.Reader, serviceTable.keyOf(service))
		own := alloc.NodeID == c.NodeID && service.NodeID == c.NodeID && service.Namespace == alloc.Namespace && service.JobID == alloc.JobID
		if !own || exists && old.AllocID != alloc.ID {
			return Done{}, op.ErrPermissionDenied
		}
		if service.Tags == nil {
			service.Tags = []string{}
		}
		if nodeServes(node) && allocServes(alloc) && (!exists || !old.Same(service)) {
			tx.writeService(old, service)
		}
	}
	return Done{}, nil
}

// DeleteService removes a registration.
type DeleteService struct {
	Name model.NamespacedID
	// NodeID is set if a node asks, which may remove only its own.
	NodeID string
}

func (c DeleteService) apply(tx *Txn) (Done, error) {
	old, ok := serviceTable.get(&tx.Reader, keyOf(c.Name.Namespace, c.Name.ID))
	switch {
	case !ok:
		return Done{}, op.ErrNoSuchService
	case c.NodeID != "" && c.NodeID != old.NodeID:
		return Done{}, op.ErrPermissionDenied
	}
	tx.writeService(old, nil)
	return Done{}, nil
}
