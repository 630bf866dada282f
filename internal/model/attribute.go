package model

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// reportedAttributes are patterns for all that a Drover client can say of its node.
const reportedAttributes = `
	cpu.arch cpu.frequency cpu.modelname cpu.numcores cpu.reservablecores cpu.totalcompute cpu.usablecompute
	memory.totalbytes numa.node.count numa.node*.cores
	kernel.arch kernel.landlock kernel.name kernel.version os.cgroups.version os.name os.signals os.version
	drover.version nomad.bridge.hairpin_mode nomad.revision nomad.service_discovery nomad.version
	unique.advertise.address unique.hostname unique.network.ip-address unique.storage.bytestotal unique.storage.volume
	plugins.cni.version.* plugins.host_volume.mkdir.version plugins.secrets.nomad.version plugins.secrets.vault.version
	driver.docker driver.docker.bridge_ip driver.docker.os_type driver.docker.privileged.enabled driver.docker.runtimes
	driver.docker.version driver.docker.volumes.enabled
	driver.exec driver.java driver.java.runtime driver.java.version driver.java.vm driver.raw_exec
	consul.connect consul.datacenter consul.dns.port consul.ft.namespaces consul.grpc consul.partition consul.revision
	consul.segment consul.server consul.sku consul.version unique.consul.dns.addr unique.consul.name
	vault*.accessible vault*.cluster_id vault*.cluster_name vault*.version`

// ClientsReport says whether a Drover client reports the node attribute, on a host where it applies.
func ClientsReport(attribute string) bool {
	for pattern := range strings.FieldsSeq(reportedAttributes) {
		if matched, _ := path.Match(pattern, attribute); matched { // the patterns are valid
			return true
		}
	}
	return false
}

// CloudAttribute says whether Nomad takes the node attribute from a cloud's metadata service.
func CloudAttribute(attribute string) bool {
	return strings.HasPrefix(strings.TrimPrefix(attribute, "unique."), "platform.")
}

// AttributeRule is a constraint, affinity or spread that reads a node attribute.
type AttributeRule struct {
	Attribute string
	Block     string // as in a jobspec
	Place     string // as in `group "web"`
	// Needed means that a node without the attribute is ruled out.
	Needed bool
}

// Unreported says what becomes of the rule on nodes that lack the attribute.
func (r AttributeRule) Unreported() string {
	effect := "it cannot tell them apart"
	if r.Needed {
		effect = "it rules them all out"
	}
	return fmt.Sprintf("%s on ${attr.%s} (%s): Drover's clients do not report this attribute, so %s", r.Block, r.Attribute, r.Place, effect)
}

// UnreportedRules lists the job's rules on attributes that no Drover client reports.
func (j *Job) UnreportedRules() []AttributeRule {
	rules := unreportedRules("job", j.Constraints, j.Affinities, j.Spreads)
	for _, group := range j.TaskGroups {
		place := fmt.Sprintf("group %q", group.Name)
		rules = append(rules, unreportedRules(place, group.Constraints, group.Affinities, group.Spreads)...)
		for _, task := range group.Tasks {
			rules = append(rules, unreportedRules(fmt.Sprintf("%s, task %q", place, task.Name), task.Constraints, task.Affinities, nil)...)
		}
	}
	return rules
}

func unreportedRules(place string, constraints []*Constraint, affinities []*Affinity, spreads []*Spread) (rules []AttributeRule) {
	add := func(block string, needed bool, targets ...string) {
		for _, target := range targets {
			name, isAttribute := strings.CutPrefix(strings.TrimSuffix(target, "}"), "${attr.")
			rule := AttributeRule{Attribute: name, Block: block, Place: place, Needed: needed}
			if isAttribute && !ClientsReport(name) && !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	for _, c := range constraints {
		add("constraint", !oneOf(c.Operand, OpNotEqual, OpNot, OpIsNotSet, OpDistinctHosts), c.LTarget, c.RTarget)
	}
	for _, a := range affinities {
		add("affinity", false, a.LTarget, a.RTarget)
	}
	for _, s := range spreads {
		add("spread", false, s.Attribute)
	}
	return rules
}
