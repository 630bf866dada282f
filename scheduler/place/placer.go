package place

import (
	"cmp"
	"iter"
	"math/rand/v2"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// Cluster is the state that placement reads.
type Cluster interface {
	Node(id string) (*model.Node, bool)
	fit.Volumes
	GroupClaims(job model.NamespacedID, group, volumeName string) iter.Seq[*model.VolumeClaim]
	NodeUsage(nodeID string) fit.Usage
	NodePool(name string) (*model.NodePool, bool)
	SchedulerConfig() *model.SchedulerConfiguration
}

// Input is what a Placer works from.
type Input struct {
	Cluster Cluster
	Fleet   *Fleet
	Job     *model.Job          // the current version; nil if there is nothing to place
	Allocs  []*model.Allocation // all of the job's
	Rand    *rand.Rand
}

// Placer places the allocations of one plan. It remembers what the plan has
// taken and freed so far, and is not safe for concurrent use.
type Placer struct {
	Input
	census   *census                 // of the job's allocations, as the plan leaves them
	sites    map[string]*site        // by node ID
	released map[string]bool         // IDs of the allocations that the plan stops or evicts
	tenants  map[string][]fit.Tenant // by node ID: the placements that use volumes
	evicted  map[groupKey]int
	searches map[*model.TaskGroup]*search
	keeper   keeper
}

// site is a node that the plan has changed or is watching.
type site struct {
	usage    fit.Usage
	revision int // rises with every change
}

// Request asks for room for one allocation.
type Request struct {
	Job   *model.Job
	Group *model.TaskGroup
	Index int // in the allocation's name

	Follows string   // the ID of its predecessor's node, if it has one
	Only    string   // the ID of the one node to consider, if set
	Prefer  string   // the ID of a node to take if it fits, whatever its score
	Penalty []string // IDs of nodes on which predecessors failed

	// Replaces is stopped if the placement succeeds, so its room counts as free. It may be nil.
	Replaces *model.Allocation
}

// Choice is the outcome of a request. If there is no room, only Metric is set.
type Choice struct {
	Node      *model.Node
	Resources *model.AllocatedResources
	Victims   []*model.Allocation
	Metric    *model.AllocMetric
}

// NewPlacer returns a placer for one plan.
func NewPlacer(in Input) *Placer {
	p := &Placer{
		Input: in, census: newCensus(), sites: map[string]*site{}, released: map[string]bool{},
		evicted: map[groupKey]int{}, searches: map[*model.TaskGroup]*search{},
		tenants: map[string][]fit.Tenant{}, keeper: keeper{newCensus(), map[*model.TaskGroup][]filter{}},
	}
	for _, a := range in.Allocs {
		p.count(a, 1)
	}
	return p
}

// Node looks a node up, whether or not it takes allocations.
func (p *Placer) Node(id string) (*model.Node, bool) { return p.Cluster.Node(id) }

// Release frees the room of an allocation that the plan stops.
func (p *Placer) Release(a *model.Allocation) {
	if p.released[a.ID] || !fit.Holds(a) {
		return
	}
	p.released[a.ID] = true
	p.setUsage(a.NodeID, p.usageOf(a.NodeID).Without(a))
	p.count(a, -1)
}

// retain undoes Release.
func (p *Placer) retain(a *model.Allocation) {
	if !p.released[a.ID] {
		return
	}
	delete(p.released, a.ID)
	p.setUsage(a.NodeID, p.usageOf(a.NodeID).With(a))
	p.count(a, 1)
}

// count enters one of the job's allocations in the census, if it is live.
func (p *Placer) count(a *model.Allocation, n int) {
	if p.Job == nil || a.Terminal() || a.JobKey() != p.Job.Key() {
		return
	}
	node, ok := p.Cluster.Node(a.NodeID)
	if !ok {
		return
	}
	p.census.add(node, a.TaskGroup, n)
	if a.Job.JobModifyIndex == p.Job.JobModifyIndex {
		p.keeper.staying.add(node, a.TaskGroup, n)
	}
}

// Place finds room for an allocation and takes it.
func (p *Placer) Place(req Request) Choice {
	if req.Replaces != nil {
		p.Release(req.Replaces)
	}
	s := p.searchFor(req)
	best, metric := s.run(req)
	if best == nil {
		if req.Replaces != nil {
			p.retain(req.Replaces)
		}
		return Choice{Metric: metric}
	}
	for _, victim := range best.victims {
		p.Release(victim)
		p.evicted[groupKeyOf(victim)]++
	}
	usage := p.usageOf(best.ID)
	p.setUsage(best.ID, usage.Plus(best.demand))
	p.census.add(best.Node, req.Group.Name, 1)
	if len(req.Group.Volumes) > 0 {
		p.tenants[best.ID] = append(p.tenants[best.ID], s.needs.tenant)
	}
	return Choice{best.Node, s.shape.resources(best.host, usage, best.demand), best.victims, metric}
}

func (p *Placer) usageOf(nodeID string) fit.Usage {
	if s, ok := p.sites[nodeID]; ok {
		return s.usage
	}
	return p.Cluster.NodeUsage(nodeID)
}

func (p *Placer) setUsage(nodeID string, usage fit.Usage) {
	s := p.site(nodeID)
	s.usage = usage
	s.revision++
}

func (p *Placer) site(nodeID string) *site {
	s, ok := p.sites[nodeID]
	if !ok {
		s = &site{usage: p.Cluster.NodeUsage(nodeID)}
		p.sites[nodeID] = s
	}
	return s
}

// settings are the scheduler's, as they apply to one job.
type settings struct {
	algorithm     model.SchedulerAlgorithm
	oversubscribe bool
	preempt       bool
}

func (p *Placer) settingsFor(job *model.Job) settings {
	config := p.Cluster.SchedulerConfig()
	s := settings{algorithm: config.SchedulerAlgorithm, oversubscribe: config.MemoryOversubscriptionEnabled}
	if pool, ok := p.Cluster.NodePool(job.NodePool); ok && pool.SchedulerConfiguration != nil {
		own := pool.SchedulerConfiguration
		s.algorithm = cmp.Or(own.SchedulerAlgorithm, s.algorithm)
		s.oversubscribe = *cmp.Or(own.MemoryOversubscriptionEnabled, &s.oversubscribe)
	}
	switch job.Type {
	case model.JobTypeService:
		s.preempt = config.PreemptionConfig.ServiceSchedulerEnabled
	case model.JobTypeBatch:
		s.preempt = config.PreemptionConfig.BatchSchedulerEnabled
	case model.JobTypeSystem:
		s.preempt = config.PreemptionConfig.SystemSchedulerEnabled
	case model.JobTypeSysBatch:
		s.preempt = config.PreemptionConfig.SysBatchSchedulerEnabled
	}
	return s
}
