package client

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/model/modeltest"
)

func TestWhatAStepCounts(t *testing.T) {
	type task = lifecycle.Task
	started := model.TaskState{StartedAt: modeltest.Epoch}
	starved := model.TaskState{Restarts: 1, Events: []*model.TaskEvent{{Time: 1, Details: map[string]string{"oom_killed": "true"}}}}
	waiting := []lifecycle.Debt{{Held: true}, {}}
	for _, c := range []struct {
		was, is task
		want    []string
	}{
		{task{}, task{Report: started}, []string{"client.allocs.running"}},
		{task{}, task{Report: starved}, []string{"client.allocs.restart", "client.allocs.oom_killed"}},
		{task{}, task{Phase: lifecycle.Dead}, []string{"client.allocs.complete"}},
		{task{}, task{Phase: lifecycle.Dead, Report: model.TaskState{Failed: true}}, []string{"client.allocs.failed"}},
		{task{}, task{Debts: waiting}, []string{"client.template.deferrals"}},
		{task{Debts: waiting}, task{}, nil},
	} {
		must.Eq(t, c.want, countersOf(c.was, c.is))
		must.Nil(t, countersOf(c.is, c.is))
	}
}

func TestMetaCannotReplaceALabel(t *testing.T) {
	job := modeltest.ServiceJob()
	job.Meta = map[string]string{"namespace": "other", "host": "other", "alloc-id": "other", "own-er": "me", "tier": "web"}
	alloc := modeltest.Alloc(job, modeltest.Node(), 0)
	name := job.TaskGroups[0].Tasks[0].Name
	plain := MetricsConfig{}.taskLabels(alloc, name)
	must.Eq(t, plain.With("own_er", "me").With("tier", "web"), MetricsConfig{Meta: true}.taskLabels(alloc, name))
	must.Eq(t, plain.With("own_er", "me"), MetricsConfig{Meta: true, MetaKeys: []string{"own-er"}}.taskLabels(alloc, name))
}
