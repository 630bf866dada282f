package services

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/shoenig/test/must"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

// machine has one running task, t. It or the group has the service.
func machine(owner string, service model.Service) lifecycle.Machine {
	service.Provider = model.ProviderNomad
	group := &model.TaskGroup{Name: "g", Tasks: []*model.Task{{Name: "t"}}}
	if owner == "" {
		group.Services = []*model.Service{&service}
	} else {
		group.Tasks[0].Services = []*model.Service{&service}
	}
	resources := &model.AllocatedResources{Tasks: map[string]*model.AllocatedTaskResources{
		"t": {Networks: []*model.NetworkResource{{IP: "192.0.2.2", ReservedPorts: []model.Port{{Label: "own", Value: 81}}}}},
	}}
	resources.Shared.Networks = []*model.NetworkResource{{IP: "192.0.2.1"}}
	resources.Shared.Ports = []model.AllocatedPortMapping{{Label: "http", Value: 20000, To: 80, HostIP: "2001:db8::1"}}
	alloc := &model.Allocation{ID: "a", TaskGroup: "g", AllocatedResources: resources, Job: &model.Job{TaskGroups: []*model.TaskGroup{group}}}
	task := lifecycle.Task{Name: "t", Phase: lifecycle.Running, Report: model.TaskState{StartedAt: time.Unix(1, 0)}}
	return lifecycle.Machine{Wish: lifecycle.Wish{Alloc: alloc}, State: lifecycle.State{Tasks: []lifecycle.Task{task}}}
}

func resolve(m lifecycle.Machine, partial bool) Wanted {
	scope := Scope{Expand: strings.NewReplacer("${v}", "http", "${empty}", "").Replace, Partial: partial}
	return Resolve(m, &model.Node{}, func(string) Scope { return scope })
}

func TestAddresses(t *testing.T) {
	for _, c := range []struct {
		owner   string
		service model.Service
		want    string // the end of the ID, the address and the port; or of the fault
	}{
		{"", model.Service{Name: "s-${v}", PortLabel: "${v}"}, "_nomad-task-a-group-g-s-http-http 2001:db8::1 20000"},
		{"t", model.Service{Name: "s", PortLabel: "own", AddressMode: "host"}, "_nomad-task-a-t-s-own 192.0.2.2 81"},
		{"", model.Service{Name: "s"}, "-s- 192.0.2.1 0"},
		{"", model.Service{Name: "s", PortLabel: "99"}, "-s-99  99"},
		{"", model.Service{Name: "s", PortLabel: "http", Address: "${v}.test"}, " http.test 20000"},
		{"", model.Service{Name: "s", PortLabel: "own"}, "port label not found"},
		{"", model.Service{Name: "s", PortLabel: "70000"}, "from 1 to 65535"},
		{"", model.Service{Name: "s", AddressMode: "alloc"}, "no allocation network status reported"},
		{"t", model.Service{Name: "s", AddressMode: "driver"}, "no driver network exists"},
		{"t", model.Service{Name: "${empty}"}, "once its references are resolved"},
	} {
		wanted := resolve(machine(c.owner, c.service), false)
		s := wanted.Services[0]
		if s.Presence == Present {
			must.StrHasSuffix(t, c.want, fmt.Sprint(s.ID, " ", s.Address, " ", s.Port))
		} else {
			must.StrHasSuffix(t, c.want, wanted.Faults[0].Cause)
		}
	}
}

func TestCanaryTagsLastUntilPromotion(t *testing.T) {
	m := machine("", model.Service{Name: "s", Tags: []string{"live"}, CanaryTags: []string{"new-${v}"}})
	m.Wish.Alloc.DeploymentStatus = &model.AllocDeploymentStatus{Canary: true}
	canary := resolve(m, false)
	must.Eq(t, []string{"new-http"}, canary.Services[0].Tags)
	m.Wish.Alloc.DeploymentStatus.Canary = false
	promoted := resolve(m, false)
	must.Eq(t, []string{"live"}, promoted.Services[0].Tags)
	must.False(t, promoted.Withdraws(canary))
}

func TestWhatAwaitsAVariableIsLeftAlone(t *testing.T) {
	m := machine("t", model.Service{
		Name: "s", PortLabel: "http", Tags: []string{"${later}"},
		Checks: []*model.ServiceCheck{{Type: "http", Path: "/${later}"}, {Type: "TCP"}},
	})
	restored := resolve(m, true)
	must.Eq(t, AsItIs, restored.Services[0].Presence)
	must.Len(t, 1, restored.Checks)
	must.Eq(t, "[2001:db8::1]:20000", restored.Checks[0].Address)
	must.Len(t, 2, resolve(m, false).Checks)

	m.State.Tasks[0].Phase = lifecycle.Waiting
	must.True(t, resolve(m, true).Withdraws(restored))
}
