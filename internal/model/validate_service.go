package model

import (
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"
)

const minCheckPeriod = time.Second

var (
	dnsLabel         = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?i:[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?)$`) })
	runtimeReference = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{[^}]+\}`) })
)

func (g *TaskGroup) validateServices() Problems {
	problems := validateServiceList(g.Services)
	services := g.allServices()
	problems.addIf(slices.ContainsFunc(services, func(s *Service) bool { return s.Provider != services[0].Provider }),
		"Multiple service providers used: task group services must use the same provider")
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
		_, err := strconv.Atoi(service.PortLabel)
		isLiteral := err == nil && (service.AddressMode == "driver" || service.Address != "")
		problems.addIf(!declared[service.PortLabel] && !isLiteral,
			"port label %q referenced by services %s does not exist", service.PortLabel, service.Name)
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
	problems.addIf(!oneOf(s.AddressMode, "", "auto", "host", "driver", "alloc", "alloc_ipv6"),
		`Service address_mode must be "auto", "host", "driver", "alloc" or "alloc_ipv6"; not %q`, s.AddressMode)
	problems.addIf(!oneOf(s.OnUpdate, "", "require_healthy", "ignore_warnings", "ignore"),
		`Service on_update must be "require_healthy", "ignore_warnings", or "ignore"; not %q`, s.OnUpdate)
	problems.addIf(!oneOf(s.Provider, ProviderConsul, ProviderNomad), `Service provider must be "consul", or "nomad"; not %q`, s.Provider)
	for _, check := range s.Checks {
		problems.nest(check.validate(s.Provider), "Check %s invalid", check.Name)
	}
	return problems
}

func (c *ServiceCheck) validate(provider ServiceProvider) (problems Problems) {
	types := []string{"tcp", "http"}
	if provider == ProviderConsul {
		types = append(types, "grpc", "script")
	}
	problems.addIf(!oneOf(c.Type, types...), "invalid check type (%q), must be one of %q", c.Type, types)
	problems.addIf(c.Type == "http" && c.Path == "", "http type must have http path")
	problems.addIf(c.Type == "script" && c.Command == "", "script type must have a valid script path")
	problems.addIf(c.Interval < minCheckPeriod, "interval (%v) cannot be lower than %v", c.Interval, minCheckPeriod)
	problems.addIf(c.Timeout < minCheckPeriod, "timeout (%v) cannot be lower than %v", c.Timeout, minCheckPeriod)
	if restart := c.CheckRestart; restart != nil {
		problems.addIf(restart.Limit < 0 || restart.Grace < 0, "check_restart's limit and grace cannot be negative")
	}
	return problems
}
