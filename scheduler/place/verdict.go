package place

import (
	"errors"
	"iter"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// ObstacleKind is a way in which a node can fail a group. A node is tried in this order.
type ObstacleKind uint8

const (
	NoObstacle         ObstacleKind = iota
	UnmetConstraint                 // Constraint
	MissingDriver                   //
	MissingNetwork                  // of the mode Name
	MissingHostNetwork              // Name
	MissingVolume                   //
	SharedHost                      // against distinct_hosts
	SharedProperty                  // Number allocations have the node's value of Name already, or it has none
	PortTaken                       // Number, with the label Name
	NoRoom                          // Lacks
)

// Obstacle is what keeps an allocation off a node. Its kind says which fields are set.
type Obstacle struct {
	Kind       ObstacleKind
	Constraint *model.Constraint
	Name       string
	Number     int
	Lacks      fit.Exhausted
}

// Verdict is how one node answers a request.
type Verdict struct {
	Node *model.Node
	Obstacle
	Capacity *fit.Capacity
	Usage    fit.Usage // as the plan leaves it
}

// Verdicts tries a request on each node that Place would, without evicting, and takes nothing.
func (p *Placer) Verdicts(req Request) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		if old := req.Replaces; old != nil && !p.released[old.ID] {
			p.Release(old)
			defer p.retain(old)
		}
		s := p.searchFor(req)
		s.needs = s.volumeNeedsOf(req)
		if req.Only != "" {
			if position, ok := s.scope.byID[req.Only]; ok {
				yield(s.verdict(position))
			}
			return
		}
		for position := range s.scope.hosts {
			if !yield(s.verdict(position)) {
				return
			}
		}
	}
}

func (s *search) verdict(position int) Verdict {
	h := s.scope.hosts[position]
	v := Verdict{Node: h.Node, Capacity: &h.capacity}
	if s.ruledOut(position) != "" {
		v.Obstacle = s.disqualification(position)
		return v
	}
	v.Usage = s.usageOf(h.ID)
	_, err := s.shape.demandOn(h, v.Usage, s.Rand)
	lacks, full := errors.AsType[fit.Exhausted](err)
	if !full {
		return v
	}
	v.Obstacle = Obstacle{Kind: NoRoom, Lacks: lacks}
	for _, port := range s.shape.ports {
		if port.static && lacks == fit.Collision(port.Label, port.Value) {
			v.Obstacle = Obstacle{Kind: PortTaken, Name: port.Label, Number: port.Value}
		}
	}
	return v
}

// disqualification is the reason of ruledOut, for a host that it has ruled out.
func (s *search) disqualification(position int) Obstacle {
	node := s.scope.hosts[position].Node
	if failed := s.verdicts[position] - 2; failed >= 0 {
		return s.filters[failed].obstacle
	}
	if !s.volumesSuit(node) {
		return Obstacle{Kind: MissingVolume}
	}
	broken := s.limits[slices.IndexFunc(s.limits, func(l limit) bool { return exceeded([]limit{l}, node) != "" })]
	if broken.op == model.OpDistinctHosts {
		return Obstacle{Kind: SharedHost}
	}
	return Obstacle{Kind: SharedProperty, Name: broken.attribute, Number: broken.most}
}

// Requirements yields a test for each thing that a group requires of a node, whatever runs there.
func Requirements(job *model.Job, group *model.TaskGroup) iter.Seq2[Obstacle, func(*model.Node) bool] {
	return func(yield func(Obstacle, func(*model.Node) bool) bool) {
		for _, f := range filtersOf(job, group) {
			if !yield(f.obstacle, f.passes) {
				return
			}
		}
	}
}

// Asks returns what one allocation of a group takes: its size, and the cores that it reserves beside that.
func Asks(group *model.TaskGroup) (size fit.Size, cores int) {
	s := shapeOf(group, false)
	return s.size, s.cores
}

// Value returns the value that a constraint's target has on a node, and whether it has one.
func Value(target string, node *model.Node) (string, bool) { return resolve(target, node) }

// HasDriver reports whether a node can run tasks of a driver.
func HasDriver(node *model.Node, name string) bool { return hasDriver(node, name) }
