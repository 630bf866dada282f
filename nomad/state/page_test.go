package state_test

import (
	"slices"
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
	"github.com/drover-sched/drover/internal/op"
	"github.com/drover-sched/drover/nomad/state"
	"github.com/drover-sched/drover/nomad/state/statetest"
)

// resumesAnywhere checks that a list has that many rows, the same in reverse,
// and that each row's token gives the rest of it.
func resumesAnywhere[T any](t *testing.T, list func(*op.QueryOptions) state.Listing[T], prefix string, rows int) {
	t.Helper()
	for _, namespace := range []string{model.DefaultNamespace, op.AllNamespaces} {
		q := op.QueryOptions{Envelope: op.Envelope{Namespace: namespace}, Prefix: prefix}
		want := slices.Collect(list(&q).Rows)
		must.Len(t, rows, want)
		for _, q.Reverse = range []bool{false, true} {
			q.NextToken = ""
			must.True(t, slices.Equal(want, slices.Collect(list(&q).Rows)))
			for i, row := range want {
				q.NextToken = list(&q).Token(row)
				must.True(t, slices.Equal(want[i:], slices.Collect(list(&q).Rows)), must.Sprintf("%+v", q))
			}
			slices.Reverse(want)
		}
	}
}

func TestListsResumeFromAnyToken(t *testing.T) {
	w := statetest.New(t)
	node := w.AddNode()
	w.AddNode()
	var alloc *model.Allocation
	for _, id := range []string{"a", "a.b", "a/c", "ab", "b"} {
		alloc = w.Run(edited(modeltest.BatchJob(), func(j *model.Job) { j.ID, j.TaskGroups[0].Count = id, 2 }))[0]
	}
	now := w.Read()
	resumesAnywhere(t, now.ListJobs, "", 5)
	resumesAnywhere(t, now.ListJobs, "a", 4)
	resumesAnywhere(t, now.ListJobs, "c", 0)
	resumesAnywhere(t, now.ListAllocs, "", 10)
	resumesAnywhere(t, now.ListAllocs, alloc.ID[:8], 1)
	resumesAnywhere(t, now.ListEvals, "", 5)
	resumesAnywhere(t, now.ListNodes, "", 2)
	resumesAnywhere(t, now.ListNodes, node.ID, 1)
}
