// Package acl turns policies into decisions. Parse reads a policy's text,
// a Compiler unites policies into Rights, and Rights say what a caller may do.
// Servers and clients decide with the same code.
package acl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/drover-sched/drover/internal/document"
	"github.com/drover-sched/drover/internal/model"
)

const (
	// maxPolicyBytes bounds the text of a new policy.
	maxPolicyBytes = 1 << 20
	maxLabel       = 128
)

// Parse reads the text of a new policy, in HCL or JSON. Its error starts with "rules:<line>".
func Parse(text string) (*model.ACLRules, error) {
	if len(text) > maxPolicyBytes {
		return nil, fmt.Errorf("rules: larger than the limit of %d MiB", maxPolicyBytes>>20)
	}
	return (&parser{strict: true}).parse(text)
}

// ParseStored reads a policy that a server has accepted. That may have been
// Nomad, which lets pass some mistakes that have no effect.
func ParseStored(text string) (*model.ACLRules, error) { return new(parser).parse(text) }

// parser keeps the first error.
type parser struct {
	strict bool
	err    error
}

func (p *parser) fail(n *document.Node, format string, args ...any) {
	p.err = cmp.Or(p.err, n.At.Wrap(fmt.Errorf(format, args...)))
}

// object refuses a mistake that has no effect, if the policy is new.
func (p *parser) object(n *document.Node, format string, args ...any) {
	if p.strict {
		p.fail(n, format, args...)
	}
}

func (p *parser) parse(text string) (*model.ACLRules, error) {
	root, err := document.Parse("rules", []byte(text))
	if err != nil {
		return nil, err
	}
	rules := &model.ACLRules{Raw: text}
	for _, n := range root.Children {
		switch strings.ToLower(n.Key) {
		case "namespace":
			p.labelled(n, &namespaceWords, func(label string, body *document.Node) {
				rules.Namespaces = append(rules.Namespaces, p.namespace(label, body))
			})
		case "node_pool":
			rules.NodePools = append(rules.NodePools, p.named(n, &poolWords)...)
		case "host_volume":
			rules.HostVolumes = append(rules.HostVolumes, p.named(n, &volumeWords)...)
		case "agent":
			once(p, n, &rules.Agent, p.level(n, read, write))
		case "node":
			once(p, n, &rules.Node, p.level(n, read, write))
		case "quota":
			once(p, n, &rules.Quota, p.level(n, read, write))
		case "plugin":
			once(p, n, &rules.Plugin, p.level(n, list, read, write))
		case "operator":
			once(p, n, &rules.Operator, new(p.grant(p.members(n), &operatorWords)))
		case "sentinel":
			once(p, n, &rules.Sentinel, new(p.grant(p.members(n), &sentinelWords)))
		default:
			p.object(n, "unknown block %q", n.Key)
		}
	}
	return rules, p.err
}

func once[T any](p *parser, n *document.Node, target **T, block *T) {
	if *target != nil {
		p.object(n, "a policy may have only one %s block", n.Key)
	}
	*target = cmp.Or(*target, block)
}

func (p *parser) members(n *document.Node) []*document.Node {
	members, ok := n.Members()
	if !ok {
		p.fail(n, "%q must be a block, not %s", n.Key, n.Kind)
	}
	return members
}

func (p *parser) word(n *document.Node, what string) string {
	if n.Kind != document.String {
		p.fail(n, "%s must be a string, not %s", what, n.Kind)
	}
	return n.Text
}

// labelled calls visit with each block of one kind that n holds.
func (p *parser) labelled(n *document.Node, words *vocabulary, visit func(label string, body *document.Node)) {
	blocks := p.members(n)
	if len(blocks) == 0 {
		p.object(n, "a %s block needs a label", words.block)
	}
	for _, block := range blocks {
		if _, ok := block.Members(); !ok || block.Key == "" {
			p.fail(block, "a %s block needs a label", words.block)
		} else if words.label != "" && !validLabel(block.Key, words.label) {
			p.fail(block, "invalid %s name %q: use at most %d letters, digits and characters of %q", words.block, block.Key, maxLabel, words.label)
		}
		for _, body := range block.Blocks() {
			visit(block.Key, body)
		}
	}
}

func validLabel(label, others string) bool {
	return len(label) <= maxLabel && !strings.ContainsFunc(label, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && !strings.ContainsRune(others, c)
	})
}

func (p *parser) level(n *document.Node, allowed ...string) *model.LevelRule {
	rule, at := &model.LevelRule{}, n
	for _, member := range p.members(n) {
		if strings.EqualFold(member.Key, "policy") {
			rule.Policy, at = p.word(member, "policy"), member
		} else {
			p.object(member, "unknown key %q in the %s block", member.Key, n.Key)
		}
	}
	if rule.Policy != deny && !slices.Contains(allowed, rule.Policy) {
		p.object(at, "invalid %s policy %q: use %s or deny", n.Key, rule.Policy, strings.Join(allowed, ", "))
	}
	return rule
}

// grant reads a block's policy and capabilities.
func (p *parser) grant(members []*document.Node, words *vocabulary) (rule model.CapabilityRule) {
	var expanded []string
	for _, member := range members {
		switch key := strings.ToLower(member.Key); {
		case key == "capabilities":
			rule.Capabilities = union(rule.Capabilities, p.capabilities(member, words)...)
		case key == "policy" && words.levels != nil:
			if rule.Policy != "" {
				p.object(member, "policy is set twice")
			}
			var ok bool
			if rule.Policy = p.word(member, key); rule.Policy == "" {
				expanded = nil
			} else if expanded, ok = words.expand(rule.Policy); !ok {
				p.fail(member, "invalid %s policy %q", words.block, rule.Policy)
			}
		default:
			p.object(member, "unknown key %q in the %s block", member.Key, words.block)
		}
	}
	rule.Capabilities = withImplied(union(rule.Capabilities, expanded...))
	return rule
}

func (p *parser) capabilities(n *document.Node, words *vocabulary) (names []string) {
	if n.Kind != document.List && n.Kind != document.Null {
		p.fail(n, "capabilities must be a list, not %s", n.Kind)
	}
	for _, element := range n.Children {
		name := p.word(element, "a capability")
		if !words.has(name) {
			p.fail(element, "unknown %s capability %q", words.block, name)
			return nil
		}
		names = append(names, name)
	}
	return names
}

func (p *parser) named(n *document.Node, words *vocabulary) (rules []*model.NamedRule) {
	p.labelled(n, words, func(label string, body *document.Node) {
		rules = append(rules, &model.NamedRule{Name: label, CapabilityRule: p.grant(body.Children, words)})
	})
	return rules
}

func (p *parser) namespace(label string, body *document.Node) *model.NamespaceRule {
	rule := &model.NamespaceRule{NamedRule: model.NamedRule{Name: label}}
	var others []*document.Node
	for _, member := range body.Children {
		if !strings.EqualFold(member.Key, "variables") {
			others = append(others, member)
			continue
		}
		rule.Variables = cmp.Or(rule.Variables, &model.VariablesRule{})
		rule.Variables.Paths = append(rule.Variables.Paths, p.paths(member)...)
	}
	rule.CapabilityRule = p.grant(others, &namespaceWords)
	return rule
}

func (p *parser) paths(variables *document.Node) (rules []*model.PathRule) {
	for _, member := range p.members(variables) {
		if !strings.EqualFold(member.Key, "path") {
			p.object(member, "unknown key %q in the variables block", member.Key)
			continue
		}
		p.labelled(member, &pathWords, func(spec string, body *document.Node) {
			if strings.HasPrefix(spec, "/") {
				p.object(body, "invalid variable path %q: it cannot start with a slash", spec)
			}
			granted := p.grant(body.Children, &pathWords).Capabilities
			if slices.Contains(granted, deny) {
				granted = []string{deny}
			} else if slices.Contains(granted, read) {
				granted = union(granted, list)
			}
			rules = append(rules, &model.PathRule{PathSpec: spec, Capabilities: granted})
		})
	}
	if len(rules) == 0 {
		p.object(variables, "a variables block needs a path block")
	}
	return rules
}
