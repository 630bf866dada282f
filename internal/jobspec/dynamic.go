package jobspec

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// HCL's own dynblock extension is of no use here: it hides its iterators, so
// they could not be told from runtime references.
var (
	dynamicHeader = hcl.BlockHeaderSchema{Type: "dynamic", LabelNames: []string{"type"}}
	dynamicSchema = &hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "for_each", Required: true}, {Name: "iterator"}, {Name: "labels"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "content"}},
	}
)

// expand sorts blocks by type, with those that a dynamic block makes in its place.
func (d *decoder) expand(blocks hcl.Blocks, schema *hcl.BodySchema, scope *hcl.EvalContext) map[string][]block {
	byType := map[string][]block{}
	for _, b := range blocks {
		if b.Type != dynamicHeader.Type {
			byType[b.Type] = append(byType[b.Type], block{b, scope})
			continue
		}
		made := b.Labels[0]
		i := slices.IndexFunc(schema.Blocks, func(h hcl.BlockHeaderSchema) bool { return h.Type == made })
		if i < 0 || made == dynamicHeader.Type {
			d.fail(b.LabelRanges[0], "Unsupported block type", "Blocks of type %q are not expected here.", made)
			continue
		}
		byType[made] = append(byType[made], d.generate(block{b, scope}, schema.Blocks[i])...)
	}
	return byType
}

// generate makes a block for each element of a dynamic block's collection.
func (d *decoder) generate(dynamic block, header hcl.BlockHeaderSchema) []block {
	content, diags := dynamic.Body.Content(dynamicSchema)
	if !d.add(diags) {
		return nil
	}
	if len(content.Blocks) != 1 {
		d.fail(dynamic.DefRange, "Invalid dynamic block", "It needs exactly one content block.")
		return nil
	}
	iterator := header.Type
	if attr := content.Attributes["iterator"]; attr != nil {
		if iterator = hcl.ExprAsKeyword(attr.Expr); iterator == "" {
			d.fail(attr.Expr.Range(), "Invalid dynamic iterator name", "It must be a single name, without quotes.")
			return nil
		}
	}
	if attr := content.Attributes["labels"]; attr != nil && len(header.LabelNames) == 0 {
		d.fail(attr.NameRange, "Unsupported argument", "A %s block takes no labels.", header.Type)
		return nil
	}
	forEach := content.Attributes["for_each"].Expr
	collection, ok := d.eval(forEach, dynamic.scope)
	if !ok {
		return nil
	}
	if collection.IsNull() || !collection.CanIterateElements() {
		d.fail(forEach.Range(), "Invalid dynamic for_each value", "It must be a list, set, map or object.")
		return nil
	}

	var blocks []block
	for key, value := range collection.Elements() {
		scope := dynamic.scope.NewChild()
		scope.Variables = map[string]cty.Value{iterator: cty.ObjectVal(map[string]cty.Value{"key": key, "value": value})}
		made := &hcl.Block{Type: header.Type, Body: content.Blocks[0].Body, DefRange: dynamic.DefRange}
		if attr := content.Attributes["labels"]; attr != nil && !d.attribute(attr, scope, &made.Labels) {
			continue
		}
		if len(made.Labels) != len(header.LabelNames) {
			d.fail(dynamic.DefRange, "Wrong number of labels", "A %s block takes %d, and labels gives %d.",
				header.Type, len(header.LabelNames), len(made.Labels))
			continue
		}
		blocks = append(blocks, block{made, scope})
	}
	return blocks
}
