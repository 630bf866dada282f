package place

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/drover-sched/drover/internal/model"
)

// resolve returns the value that a target, such as ${attr.cpu.arch}, has on a
// node, and whether it has one. Any other text stands for itself.
func resolve(target string, n *model.Node) (string, bool) {
	name, isReference := strings.CutPrefix(target, "${")
	if !isReference {
		return target, true
	}
	name = strings.TrimSuffix(name, "}")
	switch name {
	case "node.unique.id":
		return n.ID, true
	case "node.unique.name":
		return n.Name, true
	case "node.datacenter":
		return n.Datacenter, true
	case "node.class":
		return n.NodeClass, true
	case "node.pool":
		return n.NodePool, true
	}
	var value string
	var found bool
	if key, ok := strings.CutPrefix(name, "attr."); ok {
		value, found = n.Attributes[key]
	} else if key, ok := strings.CutPrefix(name, "meta."); ok {
		value, found = n.Meta[key]
	}
	return value, found
}

// matcher returns a test of nodes for a constraint or an affinity. It is not safe for concurrent use.
func matcher(left string, op model.Operator, right string) func(*model.Node) bool {
	// The right side is nearly always a constant, so it is compiled once for each value.
	tests := map[string]func(string) bool{}
	return func(n *model.Node) bool {
		l, hasLeft := resolve(left, n)
		r, hasRight := resolve(right, n)
		switch op {
		case model.OpIsSet:
			return hasLeft
		case model.OpIsNotSet:
			return !hasLeft
		case model.OpNotEqual, model.OpNot:
			return hasLeft != hasRight || l != r
		default:
			if !hasLeft || !hasRight {
				return false
			}
			if tests[r] == nil {
				tests[r] = compile(op, r)
			}
			return tests[r](l)
		}
	}
}

// compile returns a test of left sides. Nothing passes one whose right side does not parse.
func compile(op model.Operator, right string) func(left string) bool {
	switch op {
	case model.OpEqual, model.OpEqualEqual, model.OpIs:
		return func(left string) bool { return left == right }
	case model.OpRegexp:
		pattern, err := regexp.Compile(right)
		return func(left string) bool { return err == nil && pattern.MatchString(left) }
	case model.OpVersion:
		wanted, err := version.NewConstraint(right)
		return func(left string) bool {
			v, leftErr := version.NewVersion(left)
			return err == nil && leftErr == nil && wanted.Check(v)
		}
	case model.OpSemver:
		return func(left string) bool { return matchSemver(left, right) }
	case model.OpSetContains, model.OpSetContainsAll, model.OpSetContainsAny:
		wanted := splitList(right)
		return func(left string) bool {
			has, found := splitList(left), 0
			for _, item := range wanted {
				if slices.Contains(has, item) {
					found++
				}
			}
			return found == len(wanted) || found > 0 && op == model.OpSetContainsAny
		}
	default:
		return func(left string) bool { return ordered(op, compareValues(left, right)) }
	}
}

// ordered reports whether the result of a three-way comparison satisfies op.
func ordered(op model.Operator, order int) bool {
	switch op {
	case model.OpLess:
		return order < 0
	case model.OpLessOrEqual:
		return order <= 0
	case model.OpGreater:
		return order > 0
	case model.OpGreaterOrEqual:
		return order >= 0
	case model.OpEqual:
		return order == 0
	case model.OpNotEqual:
		return order != 0
	default:
		return false
	}
}

// compareValues compares as integers, else as floats, else as text.
func compareValues(left, right string) int {
	if l, err := strconv.ParseInt(left, 10, 64); err == nil {
		if r, err := strconv.ParseInt(right, 10, 64); err == nil {
			return cmp.Compare(l, r)
		}
	}
	if l, err := strconv.ParseFloat(left, 64); err == nil {
		if r, err := strconv.ParseFloat(right, 64); err == nil {
			return cmp.Compare(l, r)
		}
	}
	return cmp.Compare(left, right)
}

// matchSemver tests a version against a list of bounds. Unlike the version
// operator, it orders a pre-release like any other version.
func matchSemver(text, bounds string) bool {
	v, err := version.NewSemver(text)
	if err != nil {
		return false
	}
	for _, bound := range splitList(bounds) {
		number := strings.TrimLeft(bound, "<>=! ")
		op := model.Operator(strings.TrimSpace(strings.TrimSuffix(bound, number)))
		limit, err := version.NewSemver(number)
		if err != nil || !ordered(cmp.Or(op, model.OpEqual), v.Compare(limit)) {
			return false
		}
	}
	return true
}

func splitList(text string) []string {
	items := strings.Split(text, ",")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
	}
	return items
}
