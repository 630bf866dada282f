package fit

import (
	"iter"
	"slices"

	"github.com/drover-sched/drover/internal/model"
)

// Volumes is the state that decides who may use a host volume.
type Volumes interface {
	HostVolume(model.NamespacedID) (*model.HostVolume, bool)
	NodeAllocs(nodeID string) iter.Seq[*model.Allocation]
}

// Tenant is an allocation, placed or not, as far as its volumes go.
type Tenant struct {
	Namespace string
	Volumes   map[string]*model.VolumeRequest
	Index     int // in its name
}

// TenantOf describes an allocation that has its job.
func TenantOf(a *model.Allocation) Tenant {
	group, ok := a.Group()
	if !ok || len(group.Volumes) == 0 {
		return Tenant{}
	}
	return Tenant{a.Namespace, group.Volumes, a.Index()}
}

// Uses reports whether the tenant asks for the node's volume of that name.
func (t Tenant) Uses(name string) bool {
	for _, request := range t.Volumes {
		if request.SourceFor(t.Index) == name {
			return true
		}
	}
	return false
}

// OfferedBy reports whether a node has each of the tenant's volumes, writable where it must be.
func (t Tenant) OfferedBy(node *model.Node) bool {
	for _, request := range t.Volumes {
		if offered := node.HostVolumes[request.SourceFor(t.Index)]; offered == nil || offered.ReadOnly && !request.ReadOnly {
			return false
		}
	}
	return true
}

// Lodging is a node as a plan would leave it.
type Lodging struct {
	State    Volumes
	Node     *model.Node
	Leaving  map[string]bool // IDs of allocations that the plan stops
	Arriving []Tenant
}

// Admits reports whether the node's volumes can serve one more tenant. Access modes bind only dynamic volumes.
func (l Lodging) Admits(t Tenant) bool {
	if !t.OfferedBy(l.Node) {
		return false
	}
	for _, request := range t.Volumes {
		name := request.SourceFor(t.Index)
		id := l.Node.HostVolumes[name].ID
		if id == "" {
			continue
		}
		volume, ok := l.State.HostVolume(model.NamespacedID{Namespace: t.Namespace, ID: id})
		if !ok || volume.Name != name || volume.State != model.VolumeReady || !volume.Offers(request) || l.contested(volume, request) {
			return false
		}
	}
	return true
}

// contested reports whether another tenant's use of a volume rules a request out.
func (l Lodging) contested(volume *model.HostVolume, request *model.VolumeRequest) bool {
	excludes := func(other Tenant) bool {
		for _, held := range other.Volumes {
			if held.SourceFor(other.Index) == volume.Name && held.Excludes(request) {
				return true
			}
		}
		return false
	}
	for alloc := range l.State.NodeAllocs(l.Node.ID) {
		if Holds(alloc) && !l.Leaving[alloc.ID] && excludes(TenantOf(alloc)) {
			return true
		}
	}
	return slices.ContainsFunc(l.Arriving, excludes)
}
