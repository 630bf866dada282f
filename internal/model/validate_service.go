package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"sync"
)

var (
	dnsLabel         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)$`) })
	runtimeReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]+\}`) })
)

func (g *TaskGroup) validateServices() Problems {
	problems := validateServiceList(g.Services)
	for _, service := range g.Services {
		problems.addIf(service.AddressMode == AddressDriver,
			`service %q cannot use address_mode="driver", only services defined in a "task" block can use this mode`, service.Name)
		for _, check := range service.Checks {
			_, known := g.Task(check.TaskName)
			problems.addIf(check.TaskName != "" && !known, "Check %s invalid: refers to non-existent task %s", check.Name, check.TaskName)
		}
	}
	problems.include(g.validateConsul())
	services := g.allServices()
	problems.addIf(slices.ContainsFunc(services, func(s *Service) bool { return s.Provider != services[0].Provider }),
		"Multiple service providers used: task group services must use the same provider")

	var seen, repeated []string
	for owner, service := range g.ServicesByOwner() {
		name := fmt.Sprintf("%s->%s:%s", cmp.Or(owner, "group"), service.Name, service.PortLabel)
		if key := owner + "/" + name; slices.Contains(seen, key) {
			repeated = append(repeated, name)
		} else {
			seen = append(seen, key)
		}
	}
	problems.addIf(len(repeated) > 0, "Services are not unique: %s", repeated)
	return problems
}

func (t *Task) validateServices(group *TaskGroup) Problems {
	if len(t.Services) == 0 {
		return nil
	}
	declared := map[string]bool{"": true}
	for _, network := range slices.Concat(group.Networks, t.Resources.Networks) {
		for _, port := range network.ports() {
			declared[port.Label] = true
		}
	}
	problems := validateServiceList(t.Services)
	for _, service := range t.Services {
		problems.addIf(service.TaskName != t.Name,
			"Service %s is invalid: may only specify task the service belongs to, got %q", service.Name, service.TaskName)
		problems.include(service.validateInTask(declared))
	}
	return problems
}

// validateInTask checks what holds only for a task's service, given the labels of the ports that the task has.
func (s *Service) validateInTask(declared map[string]bool) (problems Problems) {
	const unknownPort = "port label %q referenced by services %s does not exist"
	isNumber := func(label string) bool { _, err := strconv.Atoi(label); return err == nil }

	problems.addIf(oneOf(s.AddressMode, AddressAlloc, AddressAllocIPv6),
		`service %q cannot use address_mode=%q, only services defined in a "group" block can use this mode`, s.Name, s.AddressMode)
	problems.addIf(!declared[s.PortLabel] && (!isNumber(s.PortLabel) || s.AddressMode != AddressDriver), unknownPort, s.PortLabel, s.Name)
	for i, check := range s.Checks {
		problems.addIf(slices.ContainsFunc(s.Checks[:i], func(c *ServiceCheck) bool { return c.Name == check.Name }), "check %q is duplicate", check.Name)
		problems.addIf(oneOf(check.AddressMode, AddressAlloc, AddressAllocIPv6),
			`check %q cannot use address_mode=%q, only checks defined in a "group" service block can use this mode`, check.Name, check.AddressMode)
		switch label := cmp.Or(check.PortLabel, s.PortLabel); {
		case !check.needsPort() || declared[label]:
		case isNumber(label):
			problems.addIf(check.AddressMode != AddressDriver,
				`check %q cannot use a numeric port %s without setting address_mode="driver"`, check.Name, label)
		case label != s.PortLabel:
			problems.add(unknownPort, label, s.Name)
		}
	}
	return problems
}

func validateServiceList(services []*Service) (problems Problems) {
	for i, service := range services {
		problems.nest(service.validate(), "Service[%d] %s validation failed", i, service.Name)
	}
	return problems
}

func (s *Service) validate() (problems Problems) {
	problems.addIf(!dnsLabel().MatchString(runtimeReference().ReplaceAllString(s.Name, "x")),
		"Service name must be valid per RFC 1123: at most 63 letters, digits and dashes; not %q", s.Name)
	problems.addIf(!oneOf(s.AddressMode, "", AddressAuto, AddressHost, AddressDriver, AddressAlloc, AddressAllocIPv6),
		`Service address_mode must be "auto", "host", "driver", "alloc" or "alloc_ipv6"; not %q`, s.AddressMode)
	problems.addIf(s.Address != "" && !oneOf(s.AddressMode, "", AddressAuto), `Service address_mode must be "auto" if address is set`)
	problems.addIf(!isOnUpdate(s.OnUpdate), `Service on_update must be "require_healthy", "ignore_warnings", or "ignore"; not %q`, s.OnUpdate)
	problems.addIf(!oneOf(s.Provider, ProviderConsul, ProviderNomad), `Service provider must be "consul", or "nomad"; not %q`, s.Provider)
	problems.addIf(s.Provider == ProviderNomad && s.Connect != nil, "Service with provider nomad cannot include Connect blocks")
	for _, check := range s.Checks {
		problems.nest(check.validate(s), "Check %s invalid", check.Name)
	}
	return problems
}

func isOnUpdate(text string) bool {
	return oneOf(text, "", OnUpdateRequireHealthy, OnUpdateIgnoreWarnings, OnUpdateIgnore)
}
