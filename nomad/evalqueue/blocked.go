package evalqueue

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"slices"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/nomad/state"
)

// need is equal for two evaluations only if, when nothing of one can be placed, nothing of the other can.
type need string

// needOf gives jobs of one spec, such as the children of a parent, the same need. A job that
// has allocations or volume claims is placed with regard to those, and so has a need of its own.
func needOf(now *state.Reader, eval *model.Evaluation) need {
	own := need(eval.ID)
	job, ok := now.Job(eval.JobKey())
	if !ok || slices.ContainsFunc(job.TaskGroups, func(g *model.TaskGroup) bool { return len(g.Volumes) > 0 }) {
		return own
	}
	for range now.JobAllocs(job.Key()) {
		return own
	}
	spec, err := json.Marshal([]any{
		job.Namespace, job.Type, job.Priority, eval.Priority, job.AllAtOnce, job.NodePool, job.Datacenters, job.Constraints, job.TaskGroups,
	})
	if err != nil {
		return own
	}
	sum := sha256.Sum256(spec)
	return need(sum[:])
}

// blocked keeps the evaluations that wait for room in a line for each need. When there may be room, a line
// sends its oldest as scouts, and more only if those get somewhere. So the end of one
// allocation costs a few passes, however many thousands of dispatches wait for its place.
type blocked struct {
	// party is how many scouts a line sends: one for each planner, or an idle one would give the room to a lower priority.
	party int

	lines  map[need]*line
	inLine map[string]member // by ID
	scouts map[string]need   // by ID
}

type line struct {
	evals  []*model.Evaluation // oldest first
	scouts int
}

type member struct {
	eval *model.Evaluation
	need need
}

func newBlocked() blocked {
	return blocked{party: 1, lines: map[need]*line{}, inLine: map[string]member{}, scouts: map[string]need{}}
}

func byAge(a, b *model.Evaluation) int {
	return cmp.Or(cmp.Compare(a.CreateIndex, b.CreateIndex), cmp.Compare(a.ID, b.ID))
}

func (b *blocked) join(eval *model.Evaluation, n need) {
	l := b.lines[n]
	if l == nil {
		l = &line{}
		b.lines[n] = l
	}
	at, _ := slices.BinarySearchFunc(l.evals, eval, byAge)
	l.evals, b.inLine[eval.ID] = slices.Insert(l.evals, at, eval), member{eval, n}
}

// leave takes an evaluation out of its line, if it is in one.
func (b *blocked) leave(id string) {
	m, ok := b.inLine[id]
	if !ok {
		return
	}
	l := b.lines[m.need]
	at, _ := slices.BinarySearchFunc(l.evals, m.eval, byAge)
	l.evals = slices.Delete(l.evals, at, at+1)
	delete(b.inLine, id)
	b.tidy(m.need)
}

func (b *blocked) tidy(n need) {
	if l := b.lines[n]; len(l.evals)+l.scouts == 0 {
		delete(b.lines, n)
	}
}

// scout fills a line's party from its front, and returns those that it sends.
// One that is out already, and misses the room, comes back with an older SnapshotIndex.
func (b *blocked) scout(n need) []*model.Evaluation {
	l := b.lines[n]
	if l == nil {
		return nil
	}
	sent := slices.Clone(l.evals[:min(max(0, b.party-l.scouts), len(l.evals))])
	for _, eval := range sent {
		l.scouts++
		b.scouts[eval.ID] = n
		b.leave(eval.ID)
	}
	return sent
}

// scoutAll is scout for every line. The oldest comes first.
func (b *blocked) scoutAll() (sent []*model.Evaluation) {
	for n := range b.lines {
		sent = append(sent, b.scout(n)...)
	}
	slices.SortFunc(sent, byAge)
	return sent
}

// recall notes that an evaluation has had its pass. If it was a scout, it returns of which line.
func (b *blocked) recall(id string) (need, bool) {
	n, ok := b.scouts[id]
	if ok {
		delete(b.scouts, id)
		b.lines[n].scouts--
		b.tidy(n)
	}
	return n, ok
}

// holds reports whether an evaluation belongs to a line, in it or as its scout.
func (b *blocked) holds(n need, id string) bool { return b.inLine[id].need == n || b.scouts[id] == n }

// waiting returns the IDs of those that are in line.
func (b *blocked) waiting() []string {
	ids := make([]string, 0, len(b.inLine))
	for id := range b.inLine {
		ids = append(ids, id)
	}
	return ids
}
