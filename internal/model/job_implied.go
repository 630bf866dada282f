package model

import (
	"slices"
	"strings"
)

// bridgePlugins are the CNI plugins of which a bridge network is made.
var bridgePlugins = []string{"bridge", "firewall", "host-local", "loopback", "portmap"}

// Feature is something that a group may use, and for which it gets a constraint that nobody wrote.
type Feature uint8

const (
	NoFeature Feature = iota
	FeatureConsul
	FeatureVault
	FeatureSecret
	FeatureSignals
	FeatureBridge
	FeatureDiscovery
)

// ImpliedBy returns the feature for which addImpliedConstraints adds such a constraint. A user may have written it too.
func (c *Constraint) ImpliedBy() Feature {
	on := func(prefix string, op Operator) bool {
		return c.Operand == op && strings.HasPrefix(c.LTarget, "${attr."+prefix)
	}
	switch {
	case on("consul.", OpSemver) && c.RTarget == leastConsul:
		return FeatureConsul
	case on("vault.", OpSemver) && c.RTarget == leastVault:
		return FeatureVault
	case on("plugins.secrets.", OpIsSet):
		return FeatureSecret
	case on("os.signals}", OpSetContains):
		return FeatureSignals
	case on("plugins.cni.version.", OpSemver) && c.RTarget == leastCNI:
		return FeatureBridge
	case on("nomad.service_discovery}", OpEqual):
		return FeatureDiscovery
	}
	return NoFeature
}

// The least versions of other programs.
const leastConsul, leastVault, leastCNI = ">= 1.8.0", ">= 0.6.1", ">= 0.4.0"

// addImpliedConstraints keeps a group off the nodes that cannot give it what it uses.
func (g *TaskGroup) addImpliedConstraints() {
	require := func(attribute string, op Operator, value string) {
		addConstraint(&g.Constraints, attribute, op, value)
	}
	for _, task := range g.Tasks {
		if task.Vault != nil {
			require(VaultAttribute(task.Vault.Cluster, "version"), OpSemver, leastVault)
		}
		for _, secret := range task.Secrets {
			require("plugins.secrets."+secret.Provider+".version", OpIsSet, "")
		}
	}
	if signals := g.signals(); len(signals) > 0 {
		require("os.signals", OpSetContains, strings.Join(signals, ","))
	}
	services := g.allServices()
	if slices.ContainsFunc(services, func(s *Service) bool { return s.Provider == ProviderNomad }) {
		require("nomad.service_discovery", OpEqual, "true")
	}
	g.addConsulConstraints()
	if slices.ContainsFunc(g.Networks, func(n *NetworkResource) bool { return n.Mode == NetworkModeBridge }) {
		for _, plugin := range bridgePlugins {
			require("plugins.cni.version."+plugin, OpSemver, leastCNI)
		}
	}
	if slices.ContainsFunc(services, func(s *Service) bool { return s.Provider == ProviderNomad && len(s.Checks) > 0 }) {
		require("nomad.version", OpSemver, ">= 1.4.0")
	}
	if slices.ContainsFunc(g.Tasks, func(t *Task) bool { return len(t.Identities) > 0 }) ||
		slices.ContainsFunc(services, func(s *Service) bool { return s.Identity != nil }) {
		require("nomad.version", OpSemver, ">= 1.7.0-a")
	}
}

// addConsulConstraints puts the need for Consul on the group or the task that has the
// service, unless that has its own word on Consul's version.
func (g *TaskGroup) addConsulConstraints() {
	add := func(to *[]*Constraint, services []*Service, consul *Consul) {
		for _, service := range services {
			version := clusterAttribute("consul", service.Cluster, "version")
			constrained := slices.ContainsFunc(*to, func(c *Constraint) bool { return c.LTarget == "${attr."+version+"}" })
			if service.Provider == ProviderConsul && !constrained {
				addConstraint(to, version, OpSemver, leastConsul)
			}
		}
		if consul != nil && consul.Partition != "" {
			addConstraint(to, clusterAttribute("consul", consul.Cluster, "partition"), OpEqual, consul.Partition)
		}
	}
	add(&g.Constraints, g.Services, g.Consul)
	for _, task := range g.Tasks {
		add(&task.Constraints, task.Services, task.Consul)
	}
}

func addConstraint(to *[]*Constraint, attribute string, op Operator, value string) {
	implied := Constraint{LTarget: "${attr." + attribute + "}", Operand: op, RTarget: value}
	if !slices.ContainsFunc(*to, func(c *Constraint) bool { return *c == implied }) {
		*to = append(*to, &implied)
	}
}

// clusterAttribute names what a node reports about one of its Consul or Vault clusters.
func clusterAttribute(product, cluster, fact string) string {
	if cluster == "" || cluster == defaultIntegration {
		return product + "." + fact
	}
	return product + "." + cluster + "." + fact
}

// signals returns, in order, the signals that the group's tasks may be sent.
func (g *TaskGroup) signals() []string {
	var signals []string
	for _, task := range g.Tasks {
		if task.KillSignal != "" {
			signals = append(signals, task.KillSignal)
		}
		if task.Vault != nil && task.Vault.ChangeMode == ChangeSignal {
			signals = append(signals, task.Vault.ChangeSignal)
		}
		for _, template := range task.Templates {
			if template.ChangeMode == ChangeSignal {
				signals = append(signals, template.ChangeSignal)
			}
		}
	}
	slices.Sort(signals)
	return slices.Compact(signals)
}

// allServices returns the services of the group and of its tasks.
func (g *TaskGroup) allServices() []*Service {
	services := slices.Clone(g.Services)
	for _, task := range g.Tasks {
		services = append(services, task.Services...)
	}
	return services
}
