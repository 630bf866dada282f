package place

import (
	"cmp"
	"math"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

const (
	// priorityGap is how far below a job's priority its victims' must be.
	priorityGap = 10

	// parallelPenalty is added to a victim's distance for each eviction beyond its group's migrate.max_parallel.
	parallelPenalty = 50
)

// groupKey names a task group within the cluster.
type groupKey struct {
	job   model.NamespacedID
	group string
}

func groupKeyOf(a *model.Allocation) groupKey { return groupKey{a.JobKey(), a.TaskGroup} }

// victimsOn returns the allocations to evict so that the search's group fits on
// a host, and the usage without them. It returns none if evicting does not help.
func (s *search) victimsOn(h *host) ([]*model.Allocation, fit.Usage) {
	fits := func(usage fit.Usage) bool {
		_, err := s.shape.demandOn(h, usage, s.Rand)
		return err == nil
	}
	usage := s.usageOf(h.ID)
	soon, bare := usage, usage
	var pool []*model.Allocation
	for a := range s.Cluster.NodeAllocs(h.ID) {
		switch {
		case !fit.Holds(a) || s.released[a.ID]:
		case a.ServerTerminal():
			soon = soon.Without(a)
		case a.JobKey() != s.Job.Key() && a.Job.Priority <= s.Job.Priority-priorityGap:
			pool, bare = append(pool, a), bare.Without(a)
		}
	}
	// Room that is being freed already is worth waiting for.
	if len(pool) == 0 || fits(soon) || !fits(bare) {
		return nil, usage
	}

	var victims []*model.Allocation
	for !fits(usage) {
		short := usage.Size().Plus(s.shape.size).Minus(h.capacity.Size)
		next := slices.MinFunc(pool, func(a, b *model.Allocation) int {
			return cmp.Or(
				cmp.Compare(a.Job.Priority, b.Job.Priority),
				cmp.Compare(s.cost(a, short, victims), s.cost(b, short, victims)),
				cmp.Compare(a.ID, b.ID),
			)
		})
		pool = slices.DeleteFunc(pool, func(a *model.Allocation) bool { return a == next })
		victims, usage = append(victims, next), usage.Without(next)
	}
	// A later victim may have made an earlier one needless. Spare the most important first.
	for i := len(victims) - 1; i >= 0; i-- {
		if with := usage.With(victims[i]); fits(with) {
			victims, usage = slices.Delete(victims, i, i+1), with
		}
	}
	return victims, usage
}

// cost is how far an allocation's size is from what is short, and more if its group has lost enough.
func (s *search) cost(a *model.Allocation, short fit.Size, chosen []*model.Allocation) float64 {
	gap := func(need, has int64) float64 {
		if need <= 0 {
			return 0
		}
		return float64(need-has) / float64(need)
	}
	size := fit.DemandOf(a.AllocatedResources).Size
	cost := math.Hypot(math.Hypot(gap(short.CPU, size.CPU), gap(short.MemoryMB, size.MemoryMB)), gap(short.DiskMB, size.DiskMB))

	group, ok := a.Group()
	if !ok || group.Migrate == nil || group.Migrate.MaxParallel == 0 {
		return cost
	}
	evicted := s.evicted[groupKeyOf(a)] + 1
	for _, other := range chosen {
		if groupKeyOf(other) == groupKeyOf(a) {
			evicted++
		}
	}
	return cost + parallelPenalty*float64(max(0, evicted-group.Migrate.MaxParallel))
}

// preemptionScore falls from 1 towards 0 as the victims grow in number and priority.
func preemptionScore(victims []*model.Allocation) float64 {
	highest, sum := 1.0, 0.0
	for _, a := range victims {
		highest, sum = max(highest, float64(a.Job.Priority)), sum+float64(a.Job.Priority)
	}
	return 1 / (1 + math.Exp(0.0048*(highest+sum/highest-2048)))
}
