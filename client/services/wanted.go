// Package services registers the services of a client's allocations, and runs their checks.
//
// Resolve turns an allocation's state into what is Wanted of it now. That is
// handed, whole and after every change, to the client's Registrars and to
// the allocation's Checker, which each make it so. Neither decides anything:
// what an outcome means for a task is the business of package lifecycle.
package services

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-sched/drover/client/lifecycle"
	"github.com/drover-sched/drover/internal/model"
)

// Wanted is what an allocation asks of the catalogue, and the checks that it wants run.
type Wanted struct {
	Services []Service
	Checks   []Check
	// Faults are the services that should be registered, and cannot be.
	Faults []Fault
}

// Presence says whether a service belongs in the catalogue.
type Presence uint8

const (
	Absent Presence = iota
	Present
	// AsItIs leaves the catalogue alone until the service can be resolved, or is Absent.
	AsItIs
)

// Service is an instance with its references resolved.
type Service struct {
	model.ServiceRegistration
	Presence Presence
	Provider model.ServiceProvider
	// Owner is the task that declares it, or "" for the group.
	Owner string
	// Consul is set for a service that is Present in that catalogue.
	Consul *InConsul
}

// Fault says why a service of a task, or for "" of the group, has no address or no name.
type Fault struct{ Owner, Cause string }

// Scope resolves the references in the services of a task, or of the group.
type Scope struct {
	Expand func(string) string
	// Partial says that the task's set-up has yet to add its variables, as just after a restart of the agent.
	Partial bool
}

// Resolve returns what the allocation wants. scopeOf takes a task's name, or "" for the group.
func Resolve(m lifecycle.Machine, node *model.Node, scopeOf func(owner string) Scope) (wanted Wanted) {
	if m.State.Blocked || m.AwaitsNetwork() || m.State.Ended() {
		return wanted
	}
	group, _ := m.Wish.Alloc.Group()
	for owner, spec := range group.ServicesByOwner() {
		if hasTask(m, owner, neverRan) {
			continue
		}
		scope := scopeOf(owner)
		instance, err := register(m, node, owner, spec, scope)
		service := Service{ServiceRegistration: instance, Provider: spec.Provider, Owner: owner}
		var checks []Check
		if spec.Provider == model.ProviderConsul && err == nil && m.Serves(owner) {
			service.Consul, checks, err = forConsul(m, owner, spec, scope, instance)
		}
		switch {
		case !m.Serves(owner):
		case scope.Partial && (err != nil || service.Consul.hasReferences() || anyReference(append([]string{instance.ID, instance.Address}, instance.Tags...)...)):
			service.Presence = AsItIs
		case err != nil:
			wanted.Faults = append(wanted.Faults, Fault{Owner: owner, Cause: fmt.Sprintf("unable to get address for service %q: %v", spec.Name, err)})
		default:
			service.Presence = Present
			wanted.Checks = append(wanted.Checks, checks...)
		}
		wanted.Services = append(wanted.Services, service)
	}
	if m.Serves("") {
		wanted.Checks = append(wanted.Checks, resolveChecks(m, scopeOf)...)
	}
	return wanted
}

// Withdraws reports whether w takes a service out of the catalogue that before had in it.
func (w Wanted) Withdraws(before Wanted) bool {
	return slices.ContainsFunc(before.Services, func(old Service) bool {
		return old.Presence != Absent && !slices.ContainsFunc(w.Services, func(s Service) bool { return s.ID == old.ID && s.Presence != Absent })
	})
}

// In returns the services of one catalogue.
func (w Wanted) In(provider model.ServiceProvider) []Service {
	return slices.DeleteFunc(slices.Clone(w.Services), func(s Service) bool { return s.Provider != provider })
}

func isCanary(alloc *model.Allocation) bool {
	return alloc.DeploymentStatus != nil && alloc.DeploymentStatus.Canary
}

func hasTask(m lifecycle.Machine, name string, is func(lifecycle.Task) bool) bool {
	return slices.ContainsFunc(m.State.Tasks, func(t lifecycle.Task) bool { return t.Name == name && is(t) })
}

func neverRan(t lifecycle.Task) bool { return t.Report.StartedAt.IsZero() }

func anyReference(texts ...string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "${") })
}

// register returns the instance's registration, which has its ID even with an error.
func register(m lifecycle.Machine, node *model.Node, owner string, spec *model.Service, scope Scope) (_ model.ServiceRegistration, err error) {
	alloc := m.Wish.Alloc
	name, label, tags := scope.Expand(spec.Name), scope.Expand(spec.PortLabel), spec.Tags
	if isCanary(alloc) && len(spec.CanaryTags) > 0 {
		tags = spec.CanaryTags
	}
	r := model.ServiceRegistration{
		ID:          strings.Join([]string{IDPrefix, alloc.ID, cmp.Or(owner, "group-"+alloc.TaskGroup), name, label}, "-"),
		ServiceName: name, Namespace: alloc.Namespace, JobID: alloc.JobID, AllocID: alloc.ID,
		NodeID: node.ID, Datacenter: node.Datacenter, Tags: scope.expandAll(tags),
	}
	if name == "" {
		return r, errors.New("its name is empty once its references are resolved")
	}
	r.Address, r.Port, err = locate(m, owner, scope.Expand(spec.Address), spec.AddressMode, label)
	return r, err
}

func (s Scope) expandAll(texts []string) []string {
	expanded := make([]string, len(texts))
	for i, text := range texts {
		expanded[i] = s.Expand(text)
	}
	return expanded
}
