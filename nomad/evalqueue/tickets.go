package evalqueue

import (
	"cmp"
	"time"

	"github.com/drover-sched/drover/internal/model"
)

// ticket is an evaluation's place in the queue.
type ticket struct {
	evalID    string
	job       model.NamespacedID
	jobType   model.JobType
	priority  int
	number    uint64
	issued    time.Time
	leadsLane bool // the job's next turn is kept for it
}

// tickets is a heap.Interface.
type tickets []ticket

func (t tickets) Len() int      { return len(t) }
func (t tickets) Swap(i, j int) { t[i], t[j] = t[j], t[i] }

func (t tickets) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(t[j].priority, t[i].priority), cmp.Compare(t[i].number, t[j].number)) < 0
}

func (t *tickets) Push(x any) { *t = append(*t, x.(ticket)) }

func (t *tickets) Pop() any {
	last := (*t)[len(*t)-1]
	*t = (*t)[:len(*t)-1]
	return last
}
