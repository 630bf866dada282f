package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// differ compares blocks by reflection. The side on which a block does not
// exist is the zero reflect.Value.
type differ struct{ contextual bool }

// flat is a block's plain values as text, by name.
type flat map[string]string

func (d differ) block(name string, t reflect.Type, old, updated reflect.Value) *ObjectDiff {
	layout := layoutOf(name, t)
	from, to := flat{}, flat{}
	var objects []*ObjectDiff
	for _, field := range layout.fields(t) {
		before, after := fieldOf(old, field), fieldOf(updated, field)
		if isFlat(t, field.Type) {
			from.addField(t, field.Name, before)
			to.addField(t, field.Name, after)
		} else {
			objects = append(objects, d.objects(cmp.Or(diffObjectNames[field.Name], field.Name), field.Type, before, after)...)
		}
	}
	objects = slices.DeleteFunc(objects, func(o *ObjectDiff) bool { return o.Type == DiffNone })
	diff := newObjectDiff(name, old.IsValid(), updated.IsValid(), diffFields(from, to), d.contextual && !layout.terse)
	if len(objects) > 0 {
		diff.Type, diff.Objects = diff.Type.containing(DiffEdited), objects
	}
	return diff
}

// fields returns the fields of a block that a diff shows, in their order.
func (l diffLayout) fields(block reflect.Type) []reflect.StructField {
	fields := slices.DeleteFunc(reflect.VisibleFields(block), func(f reflect.StructField) bool {
		return !f.IsExported() || slices.Contains(l.hidden, f.Name)
	})
	// As unsigned, the index of a field that is not listed is the highest.
	rank := func(f reflect.StructField) uint { return uint(slices.Index(l.order, f.Name)) }
	slices.SortStableFunc(fields, func(a, b reflect.StructField) int { return cmp.Compare(rank(a), rank(b)) })
	return fields
}

func fieldOf(block reflect.Value, field reflect.StructField) reflect.Value {
	if !block.IsValid() {
		return block
	}
	return block.FieldByIndex(field.Index)
}

// isFlat reports whether a field shows as fields of its owner, instead of as objects.
func isFlat(owner, field reflect.Type) bool {
	switch field.Kind() {
	case reflect.Pointer:
		return field.Elem().Kind() != reflect.Struct
	case reflect.Map:
		return field.Elem().Kind() == reflect.String
	case reflect.Slice:
		return owner == reflect.TypeFor[DNSConfig]()
	default:
		return field.Kind() != reflect.Struct
	}
}

// objects compares a field that is a block, a list or a document.
func (d differ) objects(name string, t reflect.Type, old, updated reflect.Value) []*ObjectDiff {
	switch {
	case t.Kind() == reflect.Pointer:
		return []*ObjectDiff{d.block(name, t.Elem(), reflect.Indirect(old), reflect.Indirect(updated))}
	case t.Elem().Kind() == reflect.String:
		return []*ObjectDiff{d.set(name, elements(old), elements(updated))}
	case t.Elem().Kind() == reflect.Pointer:
		return d.list(name, t.Elem().Elem(), elements(old), elements(updated))
	case t.Elem().Kind() == reflect.Struct:
		return d.list(name, t.Elem(), elements(old), elements(updated))
	}
	from, to := flat{}, flat{}
	from.add("", old)
	to.add("", updated)
	return []*ObjectDiff{newObjectDiff(name, len(from) > 0, len(to) > 0, diffFields(from, to), d.contextual)}
}

// elements returns what a list or a map holds.
func elements(v reflect.Value) []reflect.Value {
	var all []reflect.Value
	if v.IsValid() {
		for _, element := range v.Seq2() {
			all = append(all, reflect.Indirect(element))
		}
	}
	return all
}

// set compares lists of strings whose order means nothing.
func (d differ) set(name string, old, updated []reflect.Value) *ObjectDiff {
	from, to := flat{}, flat{}
	for _, v := range old {
		from[v.String()] = v.String()
	}
	for _, v := range updated {
		to[v.String()] = v.String()
	}
	fields := diffFields(from, to)
	for _, field := range fields {
		field.Name = name
	}
	slices.SortFunc(fields, compareFields)
	return newObjectDiff(name, len(old) > 0, len(updated) > 0, fields, d.contextual)
}

// list pairs old blocks with new ones, and compares the pairs.
func (d differ) list(name string, t reflect.Type, old, updated []reflect.Value) []*ObjectDiff {
	layout := layoutOf(name, t)
	unpaired := map[string][]reflect.Value{}
	for _, block := range old {
		key := layout.keyOf(t, block)
		unpaired[key] = append(unpaired[key], block)
	}
	var diffs []*ObjectDiff
	for _, block := range updated {
		var before reflect.Value
		if key := layout.keyOf(t, block); len(unpaired[key]) > 0 {
			before, unpaired[key] = unpaired[key][0], unpaired[key][1:]
		}
		diffs = append(diffs, d.block(name, t, before, block))
	}
	for _, key := range slices.Sorted(maps.Keys(unpaired)) {
		for _, block := range unpaired[key] {
			diffs = append(diffs, d.block(name, t, block, reflect.Value{}))
		}
	}
	slices.SortStableFunc(diffs, func(a, b *ObjectDiff) int { return slices.CompareFunc(a.Fields, b.Fields, compareFields) })
	return diffs
}

func (l diffLayout) keyOf(t reflect.Type, block reflect.Value) string {
	if l.key != "" {
		return block.FieldByName(l.key).String()
	}
	// Such blocks hold only strings, numbers and lists of them, which always encode.
	key, _ := json.Marshal(differ{}.block("", t, reflect.Value{}, block))
	return string(key)
}

func (f flat) addField(owner reflect.Type, name string, v reflect.Value) {
	switch {
	case v.Kind() == reflect.Slice:
		if list, _ := reflect.TypeAssert[[]string](v); len(list) > 0 {
			f[name] = strings.Join(list, ",")
		}
	case v.Kind() == reflect.Pointer && v.IsNil() && owner == reflect.TypeFor[DisconnectStrategy]():
		f[name] = "nil"
	default:
		f.add(name, v)
	}
}

// add flattens a value under names such as args[0] and Meta[key].
func (f flat) add(name string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Invalid:
	case reflect.Interface:
		if v.IsNil() {
			f[name] = "nil"
		}
		f.add(name, v.Elem())
	case reflect.Pointer:
		f.add(name, v.Elem())
	case reflect.Map, reflect.Slice:
		for key, element := range v.Seq2() {
			if name == "" {
				f.add(fmt.Sprint(key), element)
			} else {
				f.add(fmt.Sprintf("%s[%v]", name, key), element)
			}
		}
	case reflect.Int64: // durations show as nanoseconds
		f[name] = strconv.FormatInt(v.Int(), 10)
	default:
		f[name] = fmt.Sprint(v)
	}
}

// diffFields compares all names, in order. An empty value counts as absent.
func diffFields(old, updated flat) []*FieldDiff {
	names := slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(updated))
	slices.Sort(names)
	var fields []*FieldDiff
	for _, name := range slices.Compact(names) {
		field := &FieldDiff{Name: name, Old: old[name], New: updated[name]}
		field.Type = presenceDiff(field.Old != "", field.New != "")
		if field.Old != field.New {
			field.Type = field.Type.containing(DiffEdited)
		}
		fields = append(fields, field)
	}
	return fields
}

func compareFields(a, b *FieldDiff) int {
	return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Old, b.Old), cmp.Compare(a.New, b.New))
}

func presenceDiff(existed, exists bool) DiffType {
	switch {
	case existed == exists:
		return DiffNone
	case exists:
		return DiffAdded
	}
	return DiffDeleted
}

func newObjectDiff(name string, existed, exists bool, fields []*FieldDiff, withUnchanged bool) *ObjectDiff {
	diff := &ObjectDiff{Type: presenceDiff(existed, exists), Name: name}
	for _, field := range fields {
		diff.Type = diff.Type.containing(field.Type)
		if withUnchanged || field.Type != DiffNone {
			diff.Fields = append(diff.Fields, field)
		}
	}
	return diff
}
