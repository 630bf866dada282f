package jobspec

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"
)

// attribute evaluates attr into what target points to.
func (d *decoder) attribute(attr *hcl.Attribute, scope *hcl.EvalContext, target any) bool {
	value, ok := d.eval(attr.Expr, scope)
	return ok && d.store(value, attr, target)
}

// store converts the value of attr to the type that target points to.
func (r *report) store(value cty.Value, attr *hcl.Attribute, target any) bool {
	var err error
	switch target := target.(type) {
	case *time.Duration:
		*target, err = toDuration(value)
	case **time.Duration:
		*target = new(time.Duration)
		**target, err = toDuration(value)
	case *any:
		*target, err = toPlain(value, 0)
	default:
		err = toTyped(value, target)
	}
	if err != nil {
		r.fail(attr.Expr.Range(), "Unsuitable value type", "Unsuitable value for %q: %s.", attr.Name, err)
	}
	return err == nil
}

func toTyped(value cty.Value, target any) error {
	typ, err := gocty.ImpliedType(target)
	if err != nil {
		return err
	}
	if value, err = convert.Convert(value, typ); err != nil {
		return err
	}
	return gocty.FromCtyValue(value, target)
}

func toDuration(value cty.Value) (time.Duration, error) {
	const want = `a duration such as "30s" or "1h30m" is required (the units are ns, us, ms, s, m and h)`
	switch {
	case value.IsNull():
	case value.Type() == cty.Number:
		var nanoseconds time.Duration
		err := gocty.FromCtyValue(value, &nanoseconds)
		return nanoseconds, err
	case value.Type() == cty.String:
		duration, err := time.ParseDuration(value.AsString())
		if err != nil {
			return 0, fmt.Errorf("%s, not %q", want, value.AsString())
		}
		return duration, nil
	}
	return 0, errors.New(want)
}

// toPlain gives a value as nil, bool, string, int, float64, []any or map[string]any.
func toPlain(value cty.Value, depth int) (any, error) {
	switch typ := value.Type(); {
	case depth > maxNesting:
		return nil, fmt.Errorf("nesting is limited to %d levels", maxNesting)
	case value.IsNull():
		return nil, nil
	case typ == cty.Bool:
		return value.True(), nil
	case typ == cty.String:
		return value.AsString(), nil
	case typ == cty.Number:
		return toNumber(value.AsBigFloat())
	}
	list, object := []any{}, map[string]any{}
	keyed := value.Type().IsObjectType() || value.Type().IsMapType()
	for key, element := range value.Elements() {
		plain, err := toPlain(element, depth+1)
		switch {
		case err != nil:
			return nil, err
		case keyed:
			object[key.AsString()] = plain
		default:
			list = append(list, plain)
		}
	}
	if keyed {
		return object, nil
	}
	return list, nil
}

func toNumber(n *big.Float) (any, error) {
	if whole, accuracy := n.Int64(); accuracy == big.Exact && n.IsInt() {
		return int(whole), nil
	}
	if f, _ := n.Float64(); !math.IsInf(f, 0) {
		return f, nil
	}
	return nil, errors.New("the number is too large")
}

// typedMap decodes a block such as env or header into a map of one value type.
func (d *decoder) typedMap(b block, into reflect.Value) {
	attrs, diags := b.Body.JustAttributes()
	d.add(diags)
	into.Set(reflect.MakeMap(into.Type()))
	for name, attr := range attrs {
		element := reflect.New(into.Type().Elem())
		d.attribute(attr, b.scope, element.Interface())
		into.SetMapIndex(reflect.ValueOf(name), element.Elem())
	}
}

// freeForm decodes a block that only a plugin understands, such as config.
// Plugins expect the shapes of HCL 1, in which a nested block and an object
// literal are both a list of maps, and each label adds a level.
func (d *decoder) freeForm(body hcl.Body, scope *hcl.EvalContext) map[string]any {
	attrs, blocks := d.itemsOf(body)
	items := map[string]any{}
	for name, attr := range attrs {
		var value any
		d.attribute(attr, scope, &value)
		if _, literal := attr.Expr.(*hclsyntax.ObjectConsExpr); literal {
			value = []any{value}
		}
		items[name] = value
	}
	lists := map[string][]any{}
	for _, b := range blocks {
		if len(b.Labels) > maxNesting {
			d.tooDeep(b.DefRange())
			continue
		}
		if attr := attrs[b.Type]; attr != nil {
			d.warn(attr.NameRange, "Overridden attribute", "%q is also a block, so this value has no effect.", b.Type)
		}
		item := d.freeForm(b.Body, scope)
		for i := range b.Labels {
			item = map[string]any{b.Labels[len(b.Labels)-1-i]: []any{item}}
		}
		lists[b.Type] = append(lists[b.Type], item)
		items[b.Type] = lists[b.Type]
	}
	return items
}

// itemsOf takes a body apart without a schema. In JSON all is an attribute.
func (r *report) itemsOf(body hcl.Body) (hcl.Attributes, hclsyntax.Blocks) {
	var blocks hclsyntax.Blocks
	if native, ok := body.(*hclsyntax.Body); ok {
		body, blocks = &hclsyntax.Body{Attributes: native.Attributes}, native.Blocks
	}
	attrs, diags := body.JustAttributes()
	r.add(diags)
	return attrs, blocks
}
