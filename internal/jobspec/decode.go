package jobspec

import (
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"
)

// A block is a block of the jobspec, with the names that are defined inside it.
type block struct {
	*hcl.Block
	scope *hcl.EvalContext
}

// A field is a struct field with an hcl tag.
type field struct {
	reflect.StructField
	owner    reflect.Type
	key      string
	role     role
	required bool
}

type role int

const (
	asAttribute role = iota
	asBlock
	asLabel
)

// knownFields spares each block of a large job from parsing the same tags.
var knownFields sync.Map // reflect.Type to []field

// fieldsOf lists the tagged fields of a struct. The caller must not alter the list.
func fieldsOf(t reflect.Type) []field {
	if known, ok := knownFields.Load(t); ok {
		return known.([]field)
	}
	var fields []field
	for sf := range t.Fields() {
		tag, ok := sf.Tag.Lookup("hcl")
		if !ok {
			continue
		}
		key, option, _ := strings.Cut(tag, ",")
		f := field{StructField: sf, owner: t, key: key, required: option == "" && sf.Type.Kind() != reflect.Pointer}
		switch option {
		case "block":
			f.role = asBlock
		case "label":
			f.role = asLabel
		}
		fields = append(fields, f)
	}
	knownFields.Store(t, fields)
	return fields
}

// blockStruct gives the struct type that each block of a field fills, or nil
// if the field is a map of the user's own keys.
func blockStruct(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return nil
	}
	return t
}

func labelNames(t reflect.Type) []string {
	if t = blockStruct(t); t != nil && slices.ContainsFunc(fieldsOf(t), func(f field) bool { return f.role == asLabel }) {
		return []string{"name"}
	}
	return nil
}

// A slot is a field of one particular struct.
type slot struct {
	field
	value reflect.Value
}

// slotsOf lists the fields of several structs. Of two with the same key and
// role, the later stands.
func slotsOf(targets []any) ([]slot, *hcl.BodySchema) {
	var slots []slot
	for i, target := range targets {
		v := reflect.ValueOf(target).Elem()
		for _, f := range fieldsOf(v.Type()) {
			if i > 0 {
				slots = slices.DeleteFunc(slots, func(s slot) bool { return s.key == f.key && s.role == f.role })
			}
			slots = append(slots, slot{f, v.FieldByIndex(f.Index)})
		}
	}
	schema := &hcl.BodySchema{Blocks: []hcl.BlockHeaderSchema{dynamicHeader}}
	for _, s := range slots {
		switch s.role {
		case asAttribute:
			schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: s.key, Required: s.required})
		case asBlock:
			schema.Blocks = append(schema.Blocks, hcl.BlockHeaderSchema{Type: s.key, LabelNames: labelNames(s.Type)})
		case asLabel:
		}
	}
	return slots, schema
}

// fill decodes a block into the structs that targets point to, as their hcl
// tags say. It returns the attributes that the block has.
func (d *decoder) fill(b block, targets ...any) hcl.Attributes {
	slots, schema := slotsOf(targets)
	content, diags := b.Body.Content(schema)
	d.add(diags)
	children := d.expand(content.Blocks, schema, b.scope)
	for _, s := range slots {
		attr := content.Attributes[s.key]
		switch {
		case s.role == asLabel:
			allocate(s.value).SetString(b.Labels[0])
		case s.role == asAttribute && attr != nil:
			d.attribute(attr, b.scope, s.value.Addr().Interface())
			d.warnIfRetired(s.field, attr.NameRange)
		case s.role == asBlock && len(children[s.key]) > 0:
			if attr != nil {
				d.fail(attr.NameRange, "Duplicate "+s.key, "%q is both an attribute and a block. Use one of the two.", s.key)
			}
			d.fillBlocks(children[s.key], s.value)
		}
	}
	return content.Attributes
}

// fillBlocks decodes the blocks of one type into the field that takes them.
func (d *decoder) fillBlocks(blocks []block, into reflect.Value) {
	t := into.Type()
	decode := func(b block) reflect.Value {
		element := reflect.New(t.Elem()).Elem()
		d.block(b, allocate(element).Addr().Interface())
		return element
	}
	switch {
	case t.Kind() == reflect.Slice:
		for _, b := range blocks {
			into.Set(reflect.Append(into, decode(b)))
		}
	case t.Kind() == reflect.Map && blockStruct(t) != nil:
		into.Set(reflect.MakeMap(t))
		for _, b := range blocks {
			label := reflect.ValueOf(b.Labels[0])
			if into.MapIndex(label).IsValid() {
				d.warn(b.DefRange, "Repeated "+b.Type, "This block replaces the earlier %q.", b.Labels[0])
			}
			into.SetMapIndex(label, decode(b))
		}
	default:
		d.block(blocks[0], allocate(into).Addr().Interface())
		for _, extra := range blocks[1:] {
			d.duplicateBlock(extra.Block, blocks[0].Block)
		}
	}
}

func (r *report) duplicateBlock(extra, first *hcl.Block) {
	r.fail(extra.DefRange, "Duplicate "+extra.Type+" block", "Only one is allowed here, and there is one at %s.", first.DefRange)
}

// allocate points v at a new value and returns that, or v if it is no pointer.
func allocate(v reflect.Value) reflect.Value {
	if v.Kind() != reflect.Pointer {
		return v
	}
	v.Set(reflect.New(v.Type().Elem()))
	return v.Elem()
}
