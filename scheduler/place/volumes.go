package place

import (
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

const missingVolumes = "missing compatible host volumes"

// Interchangeable reports whether a node that suits one allocation of a group suits any other.
func Interchangeable(group *model.TaskGroup) bool {
	for _, request := range group.Volumes {
		if request.PerAlloc || request.Sticky {
			return false
		}
	}
	return true
}

// volumeNeeds is what the allocation being placed asks of a node's volumes.
type volumeNeeds struct {
	tenant fit.Tenant
	// claims has, for each sticky volume that binds the allocation, the claims of which it must take one.
	claims [][]*model.VolumeClaim
}

func (s *search) volumeNeedsOf(req Request) volumeNeeds {
	needs := volumeNeeds{tenant: fit.Tenant{Namespace: req.Job.Namespace, Volumes: req.Group.Volumes, Index: req.Index}}
	for _, request := range req.Group.Volumes {
		if !request.Sticky || req.Job.Type.PerNode() {
			continue
		}
		claims := slices.Collect(s.Cluster.GroupClaims(req.Job.Key(), req.Group.Name, request.Source))
		if claims = s.binding(claims, req); len(claims) > 0 {
			needs.claims = append(needs.claims, claims)
		}
	}
	return needs
}

// binding narrows a group's claims to those that an allocation must choose from: its predecessor's, or else
// those that nothing uses. Only a group that has fewer claims than allocations may take a new volume.
func (s *search) binding(claims []*model.VolumeClaim, req Request) []*model.VolumeClaim {
	var vacant []*model.VolumeClaim
	for _, claim := range claims {
		if claim.NodeID == req.Follows {
			return []*model.VolumeClaim{claim}
		}
		if node, ok := s.Node(claim.NodeID); !ok || s.peers.countOn(node) == 0 {
			vacant = append(vacant, claim)
		}
	}
	if len(vacant) == 0 && len(claims) >= req.Group.Count {
		return claims
	}
	return vacant
}

// volumesSuit reports whether a node has the volumes for the allocation being placed.
func (s *search) volumesSuit(node *model.Node) bool {
	if len(s.needs.tenant.Volumes) == 0 {
		return true
	}
	for _, claims := range s.needs.claims {
		if !slices.ContainsFunc(claims, func(c *model.VolumeClaim) bool { return c.On(node) }) {
			return false
		}
	}
	return fit.Lodging{State: s.Cluster, Node: node, Leaving: s.released, Arriving: s.tenants[node.ID]}.Admits(s.needs.tenant)
}
