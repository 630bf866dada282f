package jobspec

import (
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// locals evaluates local values in the order in which they need each other.
type locals struct {
	*decoder
	declared hcl.Attributes
	started  map[string]bool
	values   map[string]cty.Value
}

func (d *decoder) defineLocals(blocks hcl.Blocks) {
	l := locals{d, hcl.Attributes{}, map[string]bool{}, map[string]cty.Value{}}
	for _, b := range blocks {
		attrs, diags := b.Body.JustAttributes()
		d.add(diags)
		for name, attr := range attrs {
			if earlier := l.declared[name]; earlier != nil {
				d.warn(earlier.NameRange, "Overridden local", "%q is set again at %s, so this value has no effect.", name, attr.NameRange)
			}
			l.declared[name] = attr
		}
	}
	for _, name := range slices.Sorted(maps.Keys(l.declared)) {
		l.resolve(name)
	}
	d.root.Variables["local"] = cty.ObjectVal(l.values)
}

func (l locals) resolve(name string) cty.Value {
	if value, done := l.values[name]; done {
		return value
	}
	attr := l.declared[name]
	if l.started[name] {
		l.fail(attr.NameRange, "Circular local", "The value of local.%s depends on itself.", name)
		return cty.DynamicVal
	}
	l.started[name] = true

	expr := l.compile(attr.Expr, l.root)
	needed := map[string]cty.Value{}
	for _, reference := range expr.Variables() {
		for _, other := range l.namedBy(reference) {
			needed[other] = l.resolve(other)
		}
	}
	scope := l.root.NewChild()
	scope.Variables = map[string]cty.Value{"local": cty.ObjectVal(needed)}
	l.values[name], _ = l.value(expr, scope)
	return l.values[name]
}

// namedBy lists the declared locals that a reference may stand for.
func (l locals) namedBy(reference hcl.Traversal) []string {
	if reference.RootName() != "local" {
		return nil
	}
	if name, ok := memberName(reference); ok {
		if l.declared[name] == nil {
			return nil
		}
		return []string{name}
	}
	// With a computed key, as in local[var.tier], it is any that is not waiting for this one.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(l.declared)), func(name string) bool {
		return l.waits(name, map[string]bool{})
	})
}

// waits reports whether a local needs one whose evaluation is under way.
func (l locals) waits(name string, seen map[string]bool) bool {
	if _, done := l.values[name]; done || seen[name] || l.declared[name] == nil {
		return false
	}
	seen[name] = true
	return l.started[name] || slices.ContainsFunc(l.compile(l.declared[name].Expr, l.root).Variables(), func(reference hcl.Traversal) bool {
		other, ok := memberName(reference)
		return ok && reference.RootName() == "local" && l.waits(other, seen)
	})
}

// memberName gives the x of root.x or root["x"].
func memberName(reference hcl.Traversal) (string, bool) {
	if len(reference) > 1 {
		switch step := reference[1].(type) {
		case hcl.TraverseAttr:
			return step.Name, true
		case hcl.TraverseIndex:
			if step.Key.Type() == cty.String {
				return step.Key.AsString(), true
			}
		}
	}
	return "", false
}
