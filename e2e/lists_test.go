package e2e

import (
	"testing"

	"github.com/hashicorp/nomad/api"
	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/e2e/harness"
)

func TestListsPageFilterAndBlock(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Server: true})
	for _, id := range []string{"b/c", "a", "b", "c"} {
		a.Register(harness.Batch(id, "true"))
	}
	list := func(q api.QueryOptions, want ...string) *api.QueryMeta {
		t.Helper()
		jobs, meta, err := a.API.Jobs().List(&q)
		must.NoError(t, err)
		var ids []string
		for _, job := range jobs {
			ids = append(ids, job.ID)
		}
		must.Eq(t, want, ids)
		return meta
	}

	must.Eq(t, "default.c", list(api.QueryOptions{PerPage: 3}, "a", "b", "b/c").NextToken)
	must.Eq(t, "", list(api.QueryOptions{PerPage: 3, NextToken: "default.c"}, "c").NextToken)
	list(api.QueryOptions{Prefix: "b"}, "b", "b/c")
	list(api.QueryOptions{Filter: `ID != "a"`, PerPage: 1}, "b")

	index := list(api.QueryOptions{Prefix: "new"}).LastIndex
	found := make(chan error, 1)
	go func() {
		for {
			jobs, meta, err := a.API.Jobs().List((&api.QueryOptions{Prefix: "new", WaitIndex: index}).WithContext(t.Context()))
			if err != nil || len(jobs) > 0 {
				found <- err
				return
			}
			index = meta.LastIndex
		}
	}()
	a.Register(harness.Batch("new", "true"))
	must.NoError(t, <-found)
}
