package model

import (
	"cmp"
	"slices"

	"github.com/drover-sched/drover/internal/deep"
)

// ConsulIdentityName names the identity with which a task logs in to Consul.
const ConsulIdentityName = "consul_" + defaultIntegration

// ConsulIdentities are those that servers give to the services and tasks that name none for Consul. Either may be nil.
type ConsulIdentities struct{ Service, Task *WorkloadIdentity }

// HasConsulIdentity reports whether the task logs in to Consul.
func (t *Task) HasConsulIdentity() bool {
	return slices.ContainsFunc(t.Identities, func(id *WorkloadIdentity) bool { return id.Name == ConsulIdentityName })
}

// AddConsulIdentities completes a normalized job. Of the tasks, only those under a consul block get one.
func (j *Job) AddConsulIdentities(defaults ConsulIdentities) {
	for _, group := range j.TaskGroups {
		for _, service := range group.allServices() {
			if service.Provider == ProviderConsul && service.Identity == nil && defaults.Service != nil {
				service.Identity = deep.Copy(defaults.Service)
				service.nameIdentity()
			}
		}
		for _, task := range group.Tasks {
			if cmp.Or(task.Consul, group.Consul) != nil && !task.HasConsulIdentity() && defaults.Task != nil {
				identity := deep.Copy(defaults.Task)
				identity.Name = ConsulIdentityName
				task.Identities = append(task.Identities, identity)
			}
		}
		group.addImpliedConstraints()
	}
}

// nameIdentity gives the service's identity, if it has one, a name that is unique in the group.
func (s *Service) nameIdentity() {
	if s.Identity == nil || s.Provider != ProviderConsul {
		return
	}
	name := s.Name + "-" + s.PortLabel
	if s.TaskName != "" {
		name = s.TaskName + "-" + name
	}
	s.Identity.Name, s.Identity.ServiceName = "consul-service_"+name, s.Name
}

// ServiceIdentity returns the identity of that name, of a service of that name, or nil.
func (g *TaskGroup) ServiceIdentity(service, name string) *WorkloadIdentity {
	for _, s := range g.allServices() {
		if s.Name == service && s.Identity != nil && s.Identity.Name == name {
			return s.Identity
		}
	}
	return nil
}

func isDefaultIntegration(name string) bool { return oneOf(name, "", defaultIntegration) }

// inOtherNamespace is false for nil.
func (c *Consul) inOtherNamespace() bool { return c != nil && !isDefaultIntegration(c.Namespace) }

// validateConsul checks the consul blocks of the group and its tasks, and what Consul asks of their services.
func (g *TaskGroup) validateConsul() (problems Problems) {
	blocks := []*Consul{g.Consul}
	for _, task := range g.Tasks {
		blocks = append(blocks, task.Consul)
	}
	otherCluster := slices.ContainsFunc(blocks, func(c *Consul) bool { return c != nil && !isDefaultIntegration(c.Cluster) })
	for _, s := range g.allServices() {
		if s.Provider != ProviderConsul {
			problems.addIf(s.Identity != nil, "Service %s has an identity, which only a service in Consul can use", s.Name)
			continue
		}
		otherCluster = otherCluster || !isDefaultIntegration(s.Cluster)
		problems.addIf(!oneOf(s.Kind, "", "api-gateway", "connect-proxy", "ingress-gateway", "mesh-gateway", "terminating-gateway"),
			"Service %s kind must be one of consul service kind or empty", s.Name)
		if id := s.Identity; id != nil {
			problems.addIf(len(id.Audience) == 0, "Service identity must provide at least one target aud value (service %s)", s.Name)
			problems.addIf(id.TTL < 0, "Service identity ttl must be >= 0 (service %s)", s.Name)
		}
		for _, check := range s.Checks {
			problems.nest(check.validateForConsul(), "Check %s invalid", check.Name)
			task := cmp.Or(check.TaskName, s.TaskName)
			if _, known := g.Task(task); check.Kind() == CheckScript && !known {
				problems.addIf(task == "", "Service [%s]->%s or Check %s must specify task parameter", g.Name, s.Name, check.Name)
				problems.addIf(task != check.TaskName, "Service %s invalid: refers to non-existent task %s", s.Name, task)
			}
		}
	}
	problems.addIf(otherCluster, "non-default Consul cluster requires Nomad Enterprise")
	return problems
}

func (c *ServiceCheck) validateForConsul() (problems Problems) {
	threshold := func(name string, count int) {
		problems.addIf(count < 0, "%s must be non-negative", name)
		problems.addIf(count > 0 && c.Kind() == CheckScript, "%s not supported for check of type %q", name, c.Type)
	}
	threshold("success_before_passing", c.SuccessBeforePassing)
	threshold("failures_before_warning", c.FailuresBeforeWarning)
	threshold("failures_before_critical", c.FailuresBeforeCritical)
	problems.addIf(c.OnUpdate == OnUpdateIgnoreWarnings && c.CheckRestart != nil && !c.CheckRestart.IgnoreWarnings,
		`on_update value "ignore_warnings" not supported with check_restart ignore_warnings value "false"`)
	return problems
}
