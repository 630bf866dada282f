package jobspec

import (
	"bytes"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// decoder is the state of one call to Parse. Its methods record mistakes and
// carry on. A value that could not be computed is unknown, and whatever
// depends on it is skipped in silence, so one mistake gives one message.
type decoder struct {
	report
	source []byte
	root   *hcl.EvalContext // functions, var, local and the runtime references
}

func newDecoder(allowFiles bool) *decoder {
	return &decoder{root: &hcl.EvalContext{
		Functions: functions(allowFiles),
		Variables: map[string]cty.Value{"var": cty.EmptyObjectVal, "local": cty.EmptyObjectVal},
	}}
}

// eval evaluates an expression of the jobspec. If ok, the value is wholly known.
func (d *decoder) eval(expr hcl.Expression, scope *hcl.EvalContext) (value cty.Value, ok bool) {
	return d.value(d.compile(expr, scope), scope)
}

// value evaluates expr as it stands. With no scope, it must be a constant.
func (r *report) value(expr hcl.Expression, scope *hcl.EvalContext) (value cty.Value, ok bool) {
	value, diags := expr.Value(scope)
	if !r.add(diags) {
		return cty.DynamicVal, false
	}
	if !value.IsWhollyKnown() {
		if !r.failed {
			r.fail(expr.Range(), "Unknown value", "This expression has no definite value. Is one of its arguments null?")
		}
		return cty.DynamicVal, false
	}
	return value, true
}

// compile gives expr in the native syntax, with its runtime references kept.
func (d *decoder) compile(expr hcl.Expression, scope *hcl.EvalContext) hclsyntax.Expression {
	if native, ok := expr.(hclsyntax.Expression); ok {
		d.keepReferences(native, d.source, scope)
		return native
	}
	at := expr.Range()
	if items, diags := hcl.ExprList(expr); !diags.HasErrors() {
		tuple := &hclsyntax.TupleConsExpr{SrcRange: at, OpenRange: at}
		for _, item := range items {
			tuple.Exprs = append(tuple.Exprs, d.compile(item, scope))
		}
		return tuple
	}
	if pairs, diags := hcl.ExprMap(expr); !diags.HasErrors() {
		object := &hclsyntax.ObjectConsExpr{SrcRange: at, OpenRange: at}
		for _, pair := range pairs {
			object.Items = append(object.Items, hclsyntax.ObjectConsItem{
				KeyExpr: d.compile(pair.Key, scope), ValueExpr: d.compile(pair.Value, scope),
			})
		}
		return object
	}
	value, _ := d.value(expr, nil)
	if value.Type() != cty.String {
		return &hclsyntax.LiteralValueExpr{Val: value, SrcRange: at}
	}
	// A JSON string is a template, and the source of its own references.
	text, start := []byte(value.AsString()), hcl.Pos{Line: at.Start.Line, Column: at.Start.Column + 1}
	if d.checkNesting(hclsyntax.LexTemplate, text, at.Filename, start) {
		if template, diags := hclsyntax.ParseTemplate(text, at.Filename, start); d.add(diags) {
			d.keepReferences(template, text, scope)
			return template
		}
	}
	return &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: at}
}

// keepReferences makes each reference that scope does not define, such as
// attr.cpu.arch, evaluate to its own text, for the scheduler or the client to
// fill in. It points the reference at a new variable whose name and value are
// both that text. No user can spell such a name, and a second pass finds it
// defined.
func (d *decoder) keepReferences(expr hclsyntax.Expression, source []byte, scope *hcl.EvalContext) {
	undefined := map[hcl.Range]bool{}
	for _, reference := range expr.Variables() {
		if !defines(scope, reference.RootName()) {
			undefined[reference[0].SourceRange()] = true
		}
	}
	if len(undefined) == 0 {
		return
	}
	_ = hclsyntax.VisitAll(expr, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.FunctionCallExpr:
			if node.Name == "convert" && len(node.Args) == 2 { // its second argument is a type
				for _, keyword := range node.Args[1].Variables() {
					delete(undefined, keyword[0].SourceRange())
				}
			}
		case *hclsyntax.ObjectConsKeyExpr:
			if key, bare := node.Wrapped.(*hclsyntax.ScopeTraversalExpr); bare { // {a.b = 1} stays an error
				delete(undefined, key.Traversal[0].SourceRange())
			}
		case *hclsyntax.ScopeTraversalExpr:
			if undefined[node.Traversal[0].SourceRange()] {
				text := referenceText(source, node.SrcRange)
				d.root.Variables[text] = cty.StringVal(text)
				node.Traversal = hcl.Traversal{hcl.TraverseRoot{Name: text, SrcRange: node.SrcRange}}
			}
		}
		return nil
	})
}

func defines(scope *hcl.EvalContext, name string) bool {
	for ; scope != nil; scope = scope.Parent() {
		if _, ok := scope.Variables[name]; ok {
			return true
		}
	}
	return false
}

// referenceText gives a reference inside "${" and "}": its own, with their
// padding, if it is all that they hold.
func referenceText(source []byte, at hcl.Range) string {
	before := bytes.TrimRight(source[:at.Start.Byte], " ")
	after := bytes.TrimLeft(source[at.End.Byte:], " ")
	if bytes.HasSuffix(before, []byte("${")) && bytes.HasPrefix(after, []byte("}")) {
		return "${" + string(source[len(before):len(source)-len(after)]) + "}"
	}
	return "${" + string(at.SliceBytes(source)) + "}"
}
