package place

import (
	"math"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

// terms are the parts of a node's score.
type terms struct {
	binpack      float64
	antiAffinity float64
	penalty      float64
	affinity     float64
	spread       float64
	preemption   float64
}

// mean returns the score: the mean of the terms that apply.
func (t terms) mean(hasAffinities bool) float64 {
	sum, count := t.binpack+t.affinity, 1.0
	if hasAffinities {
		count++
	}
	for _, term := range [...]float64{t.antiAffinity, t.penalty, t.spread, t.preemption} {
		if term != 0 {
			sum, count = sum+term, count+1
		}
	}
	return sum / count
}

// named returns the terms as placement metrics show them.
func (t terms) named(perNode bool) model.Scores {
	scores := model.Scores{Binpack: &t.binpack}
	if !perNode {
		scores.AntiAffinity, scores.Penalty, scores.Affinity = &t.antiAffinity, &t.penalty, &t.affinity
	}
	if t.spread != 0 {
		scores.Spread = &t.spread
	}
	if t.preemption != 0 {
		scores.Preemption = &t.preemption
	}
	return scores
}

// packing scores how full a node would be: from 0 to 1 as it fills, or the reverse for the spread algorithm.
func packing(capacity, used fit.Size, algorithm model.SchedulerAlgorithm) float64 {
	weigh := func(used, capacity int64) float64 {
		return math.Exp(math.Ln10 * (1 - float64(used)/float64(max(1, capacity))))
	}
	sum := weigh(used.CPU, capacity.CPU) + weigh(used.MemoryMB, capacity.MemoryMB)
	score := 20 - sum
	if algorithm == model.AlgorithmSpread {
		score = sum - 2
	}
	return min(max(score/18, 0), 1)
}

// affinity is a test of nodes, and its share of the group's weights.
type affinity struct {
	matches func(*model.Node) bool
	share   float64
}

func affinitiesOf(job *model.Job, group *model.TaskGroup) []affinity {
	all := slices.Concat(job.Affinities, group.Affinities)
	for _, task := range group.Tasks {
		all = append(all, task.Affinities...)
	}
	var total float64
	for _, a := range all {
		total += math.Abs(float64(a.Weight))
	}
	var affinities []affinity
	for _, a := range all {
		affinities = append(affinities, affinity{matcher(a.LTarget, a.Operand, a.RTarget), float64(a.Weight) / max(1, total)})
	}
	return affinities
}

// spread scores the values of one spread block.
type spread struct {
	*tally
	share  float64            // of the weights of the group's blocks
	wanted map[string]float64 // allocations by value; nil for an even spread
	rest   float64            // allocations wanted on the values that have no target

	others      int // allocations on the other values, as of the last survey
	least, most int // the extreme counts of the values in use, likewise
}

func spreadsOf(job *model.Job, group *model.TaskGroup, c *census) []*spread {
	all := slices.Concat(job.Spreads, group.Spreads)
	var total float64
	for _, block := range all {
		total += float64(block.Weight)
	}
	var spreads []*spread
	for _, block := range all {
		s := &spread{tally: c.tally(block.Attribute, group.Name), share: float64(block.Weight) / max(1, total)}
		percent := 100
		for _, target := range block.SpreadTarget {
			if s.wanted == nil {
				s.wanted = map[string]float64{}
			}
			if target.Value != "*" { // which names the rest
				s.wanted[target.Value] = float64(int(target.Percent)*group.Count) / 100
				percent -= int(target.Percent)
			}
		}
		s.rest = float64(percent*group.Count) / 100
		spreads = append(spreads, s)
	}
	return spreads
}

// survey reads the counts. It must be called before score, whenever they have changed.
func (s *spread) survey() {
	s.least, s.most, s.others = math.MaxInt, 0, 0
	for value, c := range s.cells {
		if c.count == 0 {
			continue
		}
		s.least, s.most = min(s.least, c.count), max(s.most, c.count)
		if _, listed := s.wanted[value]; !listed {
			s.others += c.count
		}
	}
}

// score returns the block's term for a node with that cell, which is nil if it lacks the attribute.
func (s *spread) score(c *cell) float64 {
	switch {
	case c == nil:
		return -1
	case s.wanted != nil:
		want, listed := s.wanted[c.value]
		have := c.count
		if !listed {
			want, have = s.rest, s.others
		}
		if want <= 0 {
			return -1
		}
		return (want - float64(have+1)) / want * s.share
	case s.most == 0:
		return 0
	case c.count != s.least:
		return float64(s.least-c.count) / float64(s.least)
	case s.least == s.most:
		return -1
	default:
		return float64(s.most-s.least) / float64(s.least)
	}
}
