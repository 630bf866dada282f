package acl

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/drover-sched/drover/internal/model"
	"github.com/drover-sched/drover/internal/op"
)

// maxCompiled bounds the sets of policies whose Rights are remembered.
const maxCompiled = 1024

// Compiler unites policies, and remembers the result by their hashes, so it is never out of date. The zero value is ready.
type Compiler struct {
	mu       sync.RWMutex
	compiled map[string]*Rights
}

// Compile returns the Rights that the policies give together.
func (c *Compiler) Compile(policies []*model.ACLPolicy) (*Rights, error) {
	key := make([]byte, 0, 4*sha256.Size)
	for _, policy := range policies {
		if key = append(key, policy.Hash...); len(policy.Hash) == 0 {
			key = append(key, policy.Digest()...)
		}
	}
	c.mu.RLock()
	rights, ok := c.compiled[string(key)]
	c.mu.RUnlock()
	if ok {
		return rights, nil
	}

	rights = &Rights{}
	for _, policy := range policies {
		rules, err := ParseStored(policy.Rules)
		if err != nil {
			return nil, fmt.Errorf("cannot read ACL policy %q: %w", policy.Name, err)
		}
		rights.add(rules)
	}
	for _, rules := range []ruleSet{rights.namespaces, rights.variables, rights.pools, rights.volumes} {
		slices.SortFunc(rules, byPrecedence)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.compiled == nil || len(c.compiled) >= maxCompiled {
		c.compiled = map[string]*Rights{}
	}
	c.compiled[string(key)] = rights
	return rights, nil
}

func (r *Rights) add(rules *model.ACLRules) {
	for _, rule := range rules.Namespaces {
		granted := r.namespaces.at(rule.Name, "")
		granted.add(rule.Capabilities...)
		if granted[op.CapReadJob] {
			granted[op.CapReadServices] = true
		}
		if granted[op.CapReadJob] && granted[op.CapListJobs] {
			granted[op.CapListScalingPolicies], granted[op.CapReadScalingPolicy] = true, true
		}
		if rule.Variables != nil {
			for _, path := range rule.Variables.Paths {
				r.variables.at(rule.Name, path.PathSpec).add(path.Capabilities...)
			}
		}
	}
	for _, rule := range rules.NodePools {
		r.pools.at(rule.Name, "").add(rule.Capabilities...)
	}
	for _, rule := range rules.HostVolumes {
		r.volumes.at(rule.Name, "").add(rule.Capabilities...)
	}
	r.agent.addLevel(rules.Agent)
	r.node.addLevel(rules.Node)
	r.plugin.addLevel(rules.Plugin)
	if rule := rules.Operator; rule != nil {
		r.operator.addLevel(&model.LevelRule{Policy: rule.Policy})
		r.operator.add(rule.Capabilities...)
	}
}

// grants is the capabilities of all the blocks with one label.
type grants map[op.Capability]bool

func (g grants) add(capabilities ...string) {
	for _, capability := range capabilities {
		g[op.Capability(capability)] = true
		for part := range strings.FieldsSeq(included(capability)) {
			g[op.Capability(part)] = true
		}
	}
}

// addLevel adds a policy, and those below it.
func (g *grants) addLevel(rule *model.LevelRule) {
	if rule == nil {
		return
	}
	if *g == nil {
		*g = grants{}
	}
	rising := []string{list, read, write, deny}
	g.add(rising[:slices.Index(rising, rule.Policy)+1]...)
}

func (g grants) allow(needs op.Capability) bool {
	return !g[deny] && (g[needs] || needs == "" && len(g) > 0)
}

// rule is for the objects whose name matches label, and for variables also whose path matches path.
type rule struct {
	label, path string
	grants      grants
}

// ruleSet is in order of precedence once compiled: the first rule that matches decides.
type ruleSet []rule

func (s *ruleSet) at(label, path string) grants {
	i := slices.IndexFunc(*s, func(r rule) bool { return r.label == label && r.path == path })
	if i < 0 {
		i, *s = len(*s), append(*s, rule{label, path, grants{}})
	}
	return (*s)[i].grants
}

// byPrecedence puts exact names first, and then the patterns with the most literal characters.
func byPrecedence(a, b rule) int {
	x, y := a.label+"\x00"+a.path, b.label+"\x00"+b.path
	xStars, yStars := strings.Count(x, "*"), strings.Count(y, "*")
	return cmp.Or(cmp.Compare(min(xStars, 1), min(yStars, 1)), cmp.Compare(len(y)-yStars, len(x)-xStars), strings.Compare(y, x))
}
