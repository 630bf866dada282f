package place

import (
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// scoresKept is how many of the best candidates a metric lists.
const scoresKept = 5

func (s *search) newMetric() *model.AllocMetric {
	return &model.AllocMetric{NodePool: s.job.NodePool, NodesInPool: len(s.scope.hosts), NodesAvailable: s.scope.byDatacenter}
}

// Exclusions returns a metric of the nodes that do not qualify for a group of the current version.
func (p *Placer) Exclusions(group *model.TaskGroup) *model.AllocMetric {
	s := p.searchFor(Request{Job: p.Job, Group: group})
	metric := s.newMetric()
	for position, h := range s.scope.hosts {
		metric.NodesEvaluated++
		if reason := s.ruledOut(position); reason != "" {
			recordFiltered(metric, h.Node, reason)
		}
	}
	return metric
}

func recordFiltered(m *model.AllocMetric, node *model.Node, reason string) {
	m.NodesFiltered++
	bump(&m.ClassFiltered, node.NodeClass, 1)
	bump(&m.ConstraintFiltered, reason, 1)
}

func recordExhausted(m *model.AllocMetric, node *model.Node, dimension string) {
	m.NodesExhausted++
	bump(&m.ClassExhausted, node.NodeClass, 1)
	bump(&m.DimensionExhausted, dimension, 1)
}

// bump adds to a count, unless it has no name. Most metrics never need their maps, so they are made late.
func bump(counts *map[string]int, name string, n int) {
	if name == "" {
		return
	}
	if *counts == nil {
		*counts = map[string]int{}
	}
	(*counts)[name] += n
}

func (s *search) recordScores(m *model.AllocMetric, leaders []*candidate) {
	scores := make([]model.NodeScoreMeta, len(leaders))
	m.ScoreMetaData = make([]*model.NodeScoreMeta, len(leaders))
	for i, c := range leaders {
		scores[i] = model.NodeScoreMeta{NodeID: c.ID, Scores: c.terms.named(s.job.Type.PerNode()), NormScore: c.score}
		m.ScoreMetaData[i] = &scores[i]
	}
}

// recordShortage notes what each task asked for of the CPU and memory that ran out.
func (s *search) recordShortage(m *model.AllocMetric) {
	cpu, memory := m.DimensionExhausted[string(fit.CPU)] > 0, m.DimensionExhausted[string(fit.Memory)] > 0
	if !cpu && !memory {
		return
	}
	m.ResourcesExhausted = map[string]*model.Resources{}
	for _, task := range s.shape.group.Tasks {
		short := &model.Resources{}
		if cpu {
			short.CPU = task.Resources.CPU
		}
		if memory {
			short.MemoryMB = task.Resources.MemoryMB
		}
		m.ResourcesExhausted[task.Name] = short
	}
}

// Coalesce adds a further failure to the metric of a group's first. The other
// is the metric of a node that the first did not look at, or nil.
func Coalesce(first, other *model.AllocMetric) {
	first.CoalescedFailures++
	if other == nil {
		return
	}
	first.NodesEvaluated += other.NodesEvaluated
	first.NodesExhausted += other.NodesExhausted
	for class, n := range other.ClassExhausted {
		bump(&first.ClassExhausted, class, n)
	}
	for dimension, n := range other.DimensionExhausted {
		bump(&first.DimensionExhausted, dimension, n)
	}
}
