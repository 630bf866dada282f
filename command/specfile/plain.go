package specfile

import (
	"errors"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
)

// DecodePlain fills in a struct with gohcl's tags, from a file that Nomad reads as the older HCL: it may be
// JSON with the same keys, a ${...} in a string stays as it is, and name = {...} is a block.
func (f File) DecodePlain(into any) error {
	var file *hcl.File
	var diags hcl.Diagnostics
	if f.IsJSON() {
		file, diags = hcljson.Parse(f.text, f.name)
	} else if file, diags = hclsyntax.ParseConfig(f.text, f.name, hcl.InitialPos); !diags.HasErrors() {
		body := file.Body.(*hclsyntax.Body)
		diags = hclsyntax.VisitAll(body, f.keepVerbatim)
		unfoldObjects(body)
	}
	if !diags.HasErrors() {
		diags = gohcl.DecodeBody(file.Body, nil, into)
	}
	return errors.Join(diags.Errs()...)
}

// keepVerbatim replaces each reference in a string with its own text.
func (f File) keepVerbatim(node hclsyntax.Node) hcl.Diagnostics {
	verbatim := func(part hclsyntax.Expression) hclsyntax.Expression {
		if _, plain := part.(*hclsyntax.LiteralValueExpr); plain {
			return part
		}
		return &hclsyntax.LiteralValueExpr{Val: cty.StringVal("${" + string(part.Range().SliceBytes(f.text)) + "}"), SrcRange: part.Range()}
	}
	switch text := node.(type) {
	case *hclsyntax.TemplateWrapExpr:
		text.Wrapped = verbatim(text.Wrapped)
	case *hclsyntax.TemplateExpr:
		for i, part := range text.Parts {
			text.Parts[i] = verbatim(part)
		}
	}
	return nil
}

// unfoldObjects turns attributes whose values are objects into blocks.
func unfoldObjects(body *hclsyntax.Body) {
	for name, attribute := range body.Attributes {
		object, ok := attribute.Expr.(*hclsyntax.ObjectConsExpr)
		if !ok {
			continue
		}
		inner := &hclsyntax.Body{Attributes: hclsyntax.Attributes{}, SrcRange: object.Range()}
		for _, item := range object.Items {
			key, _ := item.KeyExpr.Value(nil)
			if ok = ok && key.IsKnown() && !key.IsNull() && key.Type() == cty.String; ok {
				inner.Attributes[key.AsString()] = &hclsyntax.Attribute{Name: key.AsString(), Expr: item.ValueExpr, SrcRange: item.KeyExpr.Range()}
			}
		}
		if ok { // else the decoder refuses the attribute
			delete(body.Attributes, name)
			body.Blocks = append(body.Blocks, &hclsyntax.Block{Type: name, Body: inner, TypeRange: attribute.NameRange})
		}
	}
}
