package nomad

import (
	"fmt"
	"slices"
	"testing"

	"github.com/shoenig/test/must"
	"pgregory.net/rapid"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

func TestPagesOfStatusesHoldEachJobOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var jobs, seen []*model.Job
		for i, index := range rapid.SliceOf(rapid.Uint64Range(1, 4)).Draw(t, "indexes") {
			jobs = append(jobs, &model.Job{Namespace: "default", ID: fmt.Sprint("a.", i), ModifyIndex: index})
		}
		q := &op.QueryOptions{PerPage: rapid.Int32Range(1, 3).Draw(t, "size"), Reverse: rapid.Bool().Draw(t, "reverse")}
		for range len(jobs) + 1 {
			list, err := byLastChange(slices.Clone(jobs), q)
			must.NoError(t, err)
			var meta op.QueryMeta
			rows, err := page(list, q, &meta, itself)
			must.NoError(t, err)
			if seen, q.NextToken = append(seen, rows...), meta.NextToken; q.NextToken == "" {
				break
			}
		}
		must.Len(t, len(jobs), seen)
		for _, job := range jobs {
			must.True(t, slices.Contains(seen, job))
		}
	})
}

func TestTheUpgradeCheckFindsTasksWithoutAVaultIdentity(t *testing.T) {
	task := &model.Task{}
	job := &model.Job{TaskGroups: []*model.TaskGroup{{Tasks: []*model.Task{task}}}}
	must.False(t, lacksVaultIdentity(job))
	task.Vault = &model.Vault{Cluster: "default"}
	must.True(t, lacksVaultIdentity(job))
	task.Identities = []*model.WorkloadIdentity{{Name: "vault_default"}}
	must.False(t, lacksVaultIdentity(job))
}
