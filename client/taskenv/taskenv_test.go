package taskenv

import (
	"testing"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/allocdir"
	"github.com/drover-sched/drover/client/driver"
	"github.com/drover-sched/drover/internal/model"
)

func TestReferences(t *testing.T) {
	task := &model.Task{Name: "t", Meta: map[string]string{"k": "${node.datacenter}"}, Env: map[string]string{"A": "a", "B": "${A} ${NOMAD_META_K} ${HOME} ${VAULT_TOKEN}"}}
	alloc := &model.Allocation{
		Name: "j.g[3]",
		Job:  &model.Job{TaskGroups: []*model.TaskGroup{{}}, Meta: map[string]string{"k": "overridden"}},
		AllocatedResources: &model.AllocatedResources{Shared: model.AllocatedSharedResources{
			Ports: []model.AllocatedPortMapping{{Label: "a-b", HostIP: "::1", Value: 20000, To: 80}},
		}},
	}
	host := Host{
		Node: &model.Node{Datacenter: "dc1", Attributes: map[string]string{"kernel.name": "linux"}},
		Env:  Inherit([]string{"HOME=/home/x", "VAULT_TOKEN=secret"}, DefaultDenylist()),
	}
	env := New(host, alloc, task, allocdir.New("/allocs", "id").Task("t"), driver.HostRoot, Extras{})
	for text, want := range map[string]string{
		"${B}":                                        "${A} dc1 /home/x ${VAULT_TOKEN}",
		"${NOMAD_ALLOC_INDEX} ${NOMAD_TASK_DIR}":      "3 /allocs/id/t/local",
		"${NOMAD_PARENT_CGROUP}":                      "drover.slice",
		"${NOMAD_PORT_a_b} ${NOMAD_HOST_ADDR_a-b}":    "80 [::1]:20000",
		`${env["A"]} ${attr.kernel.name} $${A} %%{x}`: "a linux ${A} %{x}",
	} {
		got, err := env.Config(model.FreeForm{"key": text})
		must.NoError(t, err)
		must.Eq(t, model.FreeForm{"key": want}, got)
	}
	_, err := env.Config(model.FreeForm{"args": []string{"${meta.nope}"}})
	must.ErrorContains(t, err, `"meta.nope"`)
}

func TestRehearse(t *testing.T) {
	resolved, withExpressions := Rehearse(model.FreeForm{
		"names": []any{`${attr["a.b"]}${ NOMAD_PORT_a-b }`, "$${a + b}"}, "size": 2,
		"nested": []map[string]any{{"k": `${upper(A)}`}},
	})
	must.Eq[any](t, []any{"11", "${a + b}"}, resolved["names"])
	must.Eq(t, 2, resolved["size"])
	must.Eq(t, []string{"nested"}, withExpressions)
}
