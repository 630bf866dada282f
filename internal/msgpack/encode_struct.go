package msgpack

import (
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"time"
)

// field is an entry of the map that stands for a struct.
type field struct {
	name    string
	key     []byte // the name, encoded
	index   []int
	omitted func(reflect.Value) bool // nil if it never is
	write   writer
}

func structWriter(t reflect.Type) writer {
	options, sparse := t.FieldByName("_struct") // whose tag applies to all fields
	fields, plain := fieldsOf(t, sparse)
	if !plain || len(fields) > 64 || sparse && options.Tag.Get("codec") != ",omitempty" {
		return byLibrary
	}
	return func(o *output, v reflect.Value) {
		var present uint64
		for i := range fields {
			if f := &fields[i]; f.omitted == nil || !f.omitted(v.FieldByIndex(f.index)) {
				present |= 1 << i
			}
		}
		o.data = mapping.open(o.data, bits.OnesCount64(present))
		for ; present != 0; present &= present - 1 {
			f := &fields[bits.TrailingZeros64(present)]
			o.data = append(o.data, f.key...)
			f.write(o, v.FieldByIndex(f.index))
		}
	}
}

// fieldsOf returns a struct's fields by name, with those of the structs that it embeds.
// It is not plain if that needs one of the library's finer rules.
func fieldsOf(t reflect.Type, sparse bool) (fields []field, plain bool) {
	for f := range t.Fields() {
		tag := f.Tag.Get("codec")
		name, option, _ := strings.Cut(tag, ",")
		switch kind := f.Type.Kind(); {
		case f.Anonymous && kind == reflect.Struct && tag == "":
			inner, plain := fieldsOf(f.Type, sparse)
			if !plain {
				return nil, false
			}
			for _, embedded := range inner {
				embedded.index = slices.Concat(f.Index, embedded.index)
				fields = append(fields, embedded)
			}
		case f.Anonymous:
			return nil, false
		case !f.IsExported(), tag == "-":
		case kind == reflect.Func, option != "" && option != "omitempty":
			return nil, false
		default:
			if name == "" {
				name = f.Name
			}
			next := field{name: name, key: appendText(nil, name), index: f.Index, write: writerOf(f.Type)}
			if sparse || option != "" {
				if next.omitted = emptiness(f.Type); next.omitted == nil {
					return nil, false
				}
			}
			fields = append(fields, next)
		}
	}
	slices.SortFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	distinct := slices.CompactFunc(slices.Clone(fields), func(a, b field) bool { return a.name == b.name })
	return fields, len(distinct) == len(fields)
}

// emptiness returns the test of omitempty for a type, or nil if that is a method of its own.
func emptiness(t reflect.Type) func(reflect.Value) bool {
	hasMethod := reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ IsZero() bool }]())
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Time]():
		return func(v reflect.Value) bool { return timeOf(v).IsZero() }
	case kind == reflect.Struct && hasMethod:
		return nil
	case kind == reflect.Struct && !t.Comparable():
		return func(reflect.Value) bool { return false }
	case kind == reflect.Array, kind == reflect.Map, kind == reflect.Slice:
		return func(v reflect.Value) bool { return v.Len() == 0 }
	}
	return reflect.Value.IsZero
}
