package place

import (
	"math/bits"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/scheduler/fit"
)

const (
	// wideSample is the least number of nodes compared for a group with affinities or spreads.
	wideSample = 100

	// secondChances is how many nodes that score 0 or less do not count towards a sample.
	secondChances = 3
)

// search finds nodes for the allocations of one group. It walks the scope in a
// random order and takes the best of the first few nodes that fit.
type search struct {
	*Placer
	settings
	job   *model.Job // the version being placed
	scope *scope
	shape shape

	filters  []filter
	verdicts []int32 // by position: 0 if not yet known, else firstFailed + 2
	visited  []*site // by position; nil unless the group is so large that the walk comes round again
	limits   []limit
	needs    volumeNeeds // of the allocation being placed

	peers      *tally // the group's allocations by node
	affinities []affinity
	spreads    []*spread

	cursor, stride int // the walk; the stride is coprime to the number of hosts
	size           int // of a sample

	// A wide sample is kept from one allocation to the next, and only the nodes
	// that have changed are assessed again.
	wide    bool
	sample  []candidate
	scratch []candidate // holds the candidates of one run, until the next
	sampled []bool      // by position; nil unless wide

}

// candidate is a node on which the allocation fits.
type candidate struct {
	*host
	position int
	demand   fit.Demand
	victims  []*model.Allocation
	terms    terms
	score    float64
	cells    []*cell // one for each spread

	site     *site // set in a wide sample
	revision int   // of the site, when it was assessed
}

func (p *Placer) searchFor(req Request) *search {
	if s, ok := p.searches[req.Group]; ok {
		return s
	}
	job, group := req.Job, req.Group
	s := &search{
		Placer: p, settings: p.settingsFor(job), job: job, scope: p.Fleet.scopeOf(job),
		filters: filtersOf(job, group), limits: p.census.limitsOf(job, group),
		peers: p.census.tally(byNode, group.Name),
	}
	s.shape = shapeOf(group, s.oversubscribe)
	if !job.Type.PerNode() {
		s.affinities, s.spreads = affinitiesOf(job, group), spreadsOf(job, group, p.census)
	}
	hosts := max(1, len(s.scope.hosts))
	s.verdicts = make([]int32, hosts)
	s.cursor, s.stride = p.Rand.IntN(hosts), 1+p.Rand.IntN(hosts)
	for gcd(s.stride, hosts) != 1 {
		s.stride++
	}
	switch {
	case len(s.affinities)+len(s.spreads) > 0:
		s.size, s.wide, s.sampled = max(wideSample, group.Count), true, make([]bool, hosts)
	case job.Type == model.JobTypeBatch:
		s.size = 2
	default:
		s.size = max(2, bits.Len(uint(hosts-1)))
	}
	if !job.Type.PerNode() && s.size*group.Count > hosts {
		s.visited = make([]*site, hosts)
	}
	p.searches[req.Group] = s
	return s
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// run returns the best candidate, or nil, and the record of the search. It
// evicts only if nothing fits as things are.
func (s *search) run(req Request) (*candidate, *model.AllocMetric) {
	s.needs = s.volumeNeedsOf(req)
	for _, sp := range s.spreads {
		sp.survey()
	}
	if req.Prefer != "" && req.Only == "" {
		metric := s.newMetric()
		if found := s.single(req.Prefer, false, metric); len(found) > 0 {
			return s.rank(found, req.Penalty, metric), metric
		}
	}
	gather := func(evict bool) ([]candidate, *model.AllocMetric) {
		metric := s.newMetric()
		switch {
		case req.Only != "":
			return s.single(req.Only, evict, metric), metric
		case s.wide && !evict:
			s.refresh(metric)
			s.sample = s.walk(s.sample, req.Penalty, false, metric)
			return s.sample, metric
		default:
			s.scratch = s.walk(s.scratch[:0], req.Penalty, evict, metric)
			return s.scratch, metric
		}
	}
	found, metric := gather(false)
	if len(found) == 0 && s.preempt && metric.NodesExhausted > 0 {
		found, metric = gather(true)
	}
	if len(found) == 0 {
		s.recordShortage(metric)
		return nil, metric
	}
	return s.rank(found, req.Penalty, metric), metric
}

// single returns the candidate of one node, if it is one.
func (s *search) single(nodeID string, evict bool, metric *model.AllocMetric) []candidate {
	if position, ok := s.scope.byID[nodeID]; ok {
		if c, ok := s.assess(position, evict, metric); ok {
			return []candidate{c}
		}
	}
	return nil
}

// walk adds candidates to a sample until it is full, or every node has been seen.
func (s *search) walk(sample []candidate, penalty []string, evict bool, metric *model.AllocMetric) []candidate {
	keep := s.wide && !evict
	size, hosts := s.size, len(s.scope.hosts)
	for seen := 0; seen < hosts && len(sample) < size; seen++ {
		s.cursor = (s.cursor + s.stride) % hosts
		if keep && s.sampled[s.cursor] {
			continue
		}
		c, ok := s.assess(s.cursor, evict, metric)
		if !ok {
			continue
		}
		if keep {
			s.watch(&c)
		}
		if s.rescore(&c, penalty); c.score <= 0 && size < s.size+secondChances {
			size++
		}
		sample = append(sample, c)
	}
	return sample
}

func (s *search) watch(c *candidate) {
	s.sampled[c.position], c.site = true, s.site(c.ID)
	c.revision = c.site.revision
}

// refresh brings the kept sample up to date. A node that drops out is counted when the walk next meets it.
func (s *search) refresh(metric *model.AllocMetric) {
	for i := 0; i < len(s.sample); {
		c := &s.sample[i]
		position := c.position
		if c.revision == c.site.revision && exceeded(s.limits, c.Node) == "" && s.volumesSuit(c.Node) {
			i++
		} else if fresh, ok := s.assess(position, false, &model.AllocMetric{}); ok {
			*c = fresh
			s.watch(c)
			i++
		} else {
			s.sampled[position] = false
			*c = s.sample[len(s.sample)-1]
			s.sample = s.sample[:len(s.sample)-1]
		}
	}
	metric.NodesEvaluated += len(s.sample)
}

// assess reports whether the allocation fits on a host, and works out the terms that depend on that host alone.
func (s *search) assess(position int, evict bool, metric *model.AllocMetric) (candidate, bool) {
	c := candidate{host: s.scope.hosts[position], position: position}
	metric.NodesEvaluated++
	if reason := s.ruledOut(position); reason != "" {
		recordFiltered(metric, c.Node, reason)
		return c, false
	}
	usage := s.usageAt(position)
	if evict {
		if c.victims, usage = s.victimsOn(c.host); len(c.victims) > 0 {
			c.terms.preemption = preemptionScore(c.victims)
		}
	}
	var err error
	if c.demand, err = s.shape.demandOn(c.host, usage, s.Rand); err != nil {
		recordExhausted(metric, c.Node, err.Error())
		return c, false
	}

	c.terms.binpack = packing(c.capacity.Size, usage.Size().Plus(c.demand.Size), s.algorithm)
	if n := s.peers.countOn(c.Node); n > 0 {
		c.terms.antiAffinity = -float64(n+1) / float64(max(1, s.shape.group.Count))
	}
	for _, a := range s.affinities {
		if a.matches(c.Node) {
			c.terms.affinity += a.share
		}
	}
	for _, sp := range s.spreads {
		c.cells = append(c.cells, sp.cellOf(c.Node))
	}
	return c, true
}

// usageAt is usageOf for a host of the scope.
func (s *search) usageAt(position int) fit.Usage {
	if s.visited == nil {
		return s.usageOf(s.scope.hosts[position].ID)
	}
	if s.visited[position] == nil {
		s.visited[position] = s.site(s.scope.hosts[position].ID)
	}
	return s.visited[position].usage
}

// ruledOut returns why a host does not qualify, or nothing.
func (s *search) ruledOut(position int) string {
	node := s.scope.hosts[position].Node
	if s.verdicts[position] == 0 {
		s.verdicts[position] = int32(firstFailed(s.filters, node) + 2)
	}
	if failed := s.verdicts[position] - 2; failed >= 0 {
		return s.filters[failed].reason
	}
	if !s.volumesSuit(node) {
		return missingVolumes
	}
	return exceeded(s.limits, node)
}

// rescore works out the terms that change from one allocation to the next, and the score.
func (s *search) rescore(c *candidate, penalty []string) {
	c.terms.penalty, c.terms.spread = 0, 0
	if len(penalty) > 0 && slices.Contains(penalty, c.ID) {
		c.terms.penalty = -1
	}
	for i, sp := range s.spreads {
		c.terms.spread += sp.score(c.cells[i])
	}
	c.score = c.terms.mean(len(s.affinities) > 0)
}

// rank returns the best of the candidates, and records the leaders.
func (s *search) rank(candidates []candidate, penalty []string, metric *model.AllocMetric) *candidate {
	leaders := make([]*candidate, 0, scoresKept+1)
	for i := range candidates {
		c := &candidates[i]
		s.rescore(c, penalty)
		at := len(leaders)
		for at > 0 && leaders[at-1].score < c.score {
			at--
		}
		if at < scoresKept {
			leaders = slices.Insert(leaders, at, c)
			leaders = leaders[:min(len(leaders), scoresKept)]
		}
	}
	s.recordScores(metric, leaders)
	return leaders[0]
}
