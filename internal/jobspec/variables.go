package jobspec

import (
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
)

const envPrefix = "NOMAD_VAR_"

// A variable is an input that the jobspec declares.
type variable struct {
	name        string
	declaredAt  hcl.Range
	typ         cty.Type // as declared, or else the default's; dynamic if it has neither
	value       cty.Value
	set         bool
	literal     bool // a flag gives the value itself, not an expression
	validations hcl.Blocks
}

func (v *variable) setType(typ cty.Type) { v.typ, v.literal = typ, typ.IsPrimitiveType() }

var (
	variableSchema = &hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "type"}, {Name: "default"}, {Name: "description"}},
		Blocks:     []hcl.BlockHeaderSchema{{Type: "validation"}},
	}
	validationSchema = &hcl.BodySchema{
		Attributes: []hcl.AttributeSchema{{Name: "condition", Required: true}, {Name: "error_message", Required: true}},
	}
)

// declareVariables reads the variable and variables blocks among blocks.
func (d *decoder) declareVariables(blocks hcl.Blocks) map[string]*variable {
	variables := map[string]*variable{}
	declare := func(name string, at hcl.Range) *variable {
		v := &variable{name: name, declaredAt: at, typ: cty.DynamicPseudoType, literal: true}
		if earlier := variables[name]; earlier != nil {
			d.fail(at, "Duplicate variable", "%q is already declared at %s.", name, earlier.declaredAt)
		} else if !hclsyntax.ValidIdentifier(name) {
			d.fail(at, "Invalid variable name", "%q must be letters, digits, underscores and dashes, and start with a letter or underscore.", name)
		}
		variables[name] = v
		return v
	}
	for _, b := range blocks {
		switch b.Type {
		case "variable":
			d.describe(declare(b.Labels[0], b.LabelRanges[0]), b.Body)
		case "variables":
			attrs, diags := b.Body.JustAttributes()
			d.add(diags)
			for name, attr := range attrs {
				d.setDefault(declare(name, attr.NameRange), attr.Expr)
			}
		}
	}
	return variables
}

// describe reads the body of a variable block.
func (d *decoder) describe(v *variable, body hcl.Body) {
	content, diags := body.Content(variableSchema)
	d.add(diags)
	v.validations = content.Blocks
	if attr := content.Attributes["type"]; attr != nil {
		v.setType(d.typeOf(attr.Expr))
	}
	if attr := content.Attributes["default"]; attr != nil {
		d.setDefault(v, attr.Expr)
	}
	if attr := content.Attributes["description"]; attr != nil {
		if value, ok := d.value(attr.Expr, nil); ok {
			d.store(value, attr, new(string))
		}
	}
}

func (d *decoder) typeOf(expr hcl.Expression) cty.Type {
	if _, native := expr.(hclsyntax.Expression); !native {
		// JSON spells a type as a string, which must pass the nesting check.
		if text, ok := d.value(expr, nil); ok && text.Type() == cty.String {
			if expr = d.parseExpression(text.AsString(), expr.Range().Filename, expr.Range().Start); expr == nil {
				return cty.DynamicPseudoType
			}
		}
	}
	typ, diags := typeexpr.Type(expr)
	if !d.add(diags) {
		return cty.DynamicPseudoType
	}
	return typ
}

func (d *decoder) setDefault(v *variable, expr hcl.Expression) {
	d.setConstant(v, expr)
	if v.typ == cty.DynamicPseudoType {
		v.setType(v.value.Type())
	}
}

func (d *decoder) setConstant(v *variable, expr hcl.Expression) {
	value, _ := d.value(expr, nil)
	d.set(v, value, expr.Range())
}

// setText assigns a value from a flag or the environment.
func (d *decoder) setText(v *variable, text, origin string) {
	if v.literal {
		d.set(v, cty.StringVal(text), startOf(origin))
	} else if expr := d.parseExpression(text, origin, hcl.InitialPos); expr != nil {
		d.setConstant(v, expr)
	} else {
		d.set(v, cty.DynamicVal, startOf(origin))
	}
}

func (d *decoder) set(v *variable, value cty.Value, at hcl.Range) {
	value, err := convert.Convert(value, v.typ)
	if err != nil {
		d.fail(at, "Invalid value for variable", "%q has type %s: %s.", v.name, typeexpr.TypeString(v.typ), err)
		value = cty.DynamicVal
	}
	v.value, v.set = value, true
}

// assignVariables applies the environment, then the files, then the flags.
// It returns them in the form of a job submission.
func (d *decoder) assignVariables(variables map[string]*variable, src Source) (flags map[string]string, files string) {
	find := func(name string, at hcl.Range) *variable {
		if variables[name] == nil && !src.Lenient {
			d.fail(at, "Undefined variable", "%q is given a value, but the jobspec has no variable block for it.", name)
		}
		return variables[name]
	}
	flags = map[string]string{}
	for _, entry := range src.Environ {
		key, text, _ := strings.Cut(entry, "=")
		if name, ok := strings.CutPrefix(key, envPrefix); ok {
			if v := variables[name]; v != nil {
				d.setText(v, text, "<"+key+">")
			}
			flags[name] = text
		}
	}
	for _, file := range src.VarFiles {
		text, body := d.parseFile(file)
		if body == nil {
			continue
		}
		files += string(text) + "\n"
		attrs, diags := body.JustAttributes()
		d.add(diags)
		for name, attr := range attrs {
			if v := find(name, attr.NameRange); v != nil {
				d.setConstant(v, attr.Expr)
			}
		}
	}
	for _, flag := range src.Vars {
		name, text, ok := strings.Cut(flag, "=")
		origin := "<-var " + name + ">"
		if !ok {
			d.warn(startOf(origin), "Flag without a value", "It has no effect. Write -var name=value.")
			continue
		}
		if v := find(name, startOf(origin)); v != nil {
			d.setText(v, text, origin)
		}
		flags[name] = text
	}
	return flags, files
}

// defineVariables checks the final values and makes them available as var.*.
func (d *decoder) defineVariables(variables map[string]*variable) {
	values := map[string]cty.Value{}
	for name, v := range variables {
		if !v.set {
			d.fail(v.declaredAt, "Unset variable", "%q has no default. Give it a value with -var, -var-file or %s%s.", name, envPrefix, name)
			v.value = cty.DynamicVal
		}
		values[name] = v.value
	}
	d.root.Variables["var"] = cty.ObjectVal(values)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		for _, rule := range variables[name].validations {
			d.validate(name, rule)
		}
	}
}

func (d *decoder) validate(name string, rule *hcl.Block) {
	content, diags := rule.Body.Content(validationSchema)
	if !d.add(diags) {
		return
	}
	condition, explanation := content.Attributes["condition"], content.Attributes["error_message"]
	var message string
	if value, ok := d.value(explanation.Expr, nil); ok && d.store(value, explanation, &message) && !isSentence(message) {
		d.fail(explanation.Expr.Range(), "Invalid validation error message",
			"%q must be a sentence: start it with a capital letter, and end it with a period, ? or !.", message)
	}
	expr := d.compile(condition.Expr, d.root)
	references := expr.Variables()
	if len(references) == 0 || slices.ContainsFunc(references, func(reference hcl.Traversal) bool {
		member, _ := memberName(reference)
		return reference.RootName() != "var" || member != name
	}) {
		d.fail(expr.Range(), "Invalid variable validation condition", "It must refer to var.%s, and to nothing else.", name)
		return
	}
	var holds bool
	if value, ok := d.value(expr, d.root); ok && d.store(value, condition, &holds) && !holds {
		d.fail(expr.Range(), "Invalid value for variable", "%q fails its validation: %s", name, message)
	}
}

func isSentence(text string) bool {
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	return !unicode.IsLower(first) && strings.ContainsRune(".?!", last)
}
