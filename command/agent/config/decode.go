package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/drover-sched/drover/internal/document"
)

// maxErrors bounds the mistakes reported for one file.
const maxErrors = 20

// record remembers what the user wrote, for messages about it.
type record struct {
	// set holds each key that has been given a value other than zero, by its
	// dotted path. Labels and map keys are part of a path.
	set map[string]document.Origin
	// unknown holds the keys that loose blocks let pass.
	unknown map[string]document.Origin
}

func note(paths *map[string]document.Origin, path string, at document.Origin) {
	if *paths == nil {
		*paths = map[string]document.Origin{}
	}
	(*paths)[path] = at
}

// place is the position in the schema that a node is decoded into.
type place struct {
	path   string
	loose  bool
	append bool
}

func (p place) child(key string) place {
	return place{path: strings.TrimPrefix(p.path+"."+key, "."), loose: p.loose}
}

// tag is a field's key tag, as the package comment describes it.
type tag struct{ key, option string }

func tagOf(f reflect.StructField) tag {
	key, option, _ := strings.Cut(f.Tag.Get("key"), ",")
	return tag{key, option}
}

// findField returns the first field of a struct whose tag matches.
func findField(t reflect.Type, match func(tag) bool) (index int, found tag, ok bool) {
	for i := range t.NumField() {
		if found := tagOf(t.Field(i)); match(found) {
			return i, found, true
		}
	}
	return 0, tag{}, false
}

func withOption(option string) func(tag) bool {
	return func(t tag) bool { return t.option == option }
}

// decoder writes nodes onto values, leaving alone what they do not mention.
type decoder struct {
	record    *record
	fromFlags bool
	errs      []error
}

func (d *decoder) err() error { return errors.Join(d.errs...) }

func (d *decoder) fail(n *document.Node, p place, format string, args ...any) {
	if len(d.errs) < maxErrors {
		d.errs = append(d.errs, n.At.Wrap(fmt.Errorf("%s: %s", printable(p.path), fmt.Sprintf(format, args...))))
	}
}

// printable quotes a path that holds anything but visible text.
func printable(path string) string {
	if quoted := strconv.Quote(path); path == "" || quoted[1:len(quoted)-1] != path {
		return quoted
	}
	return path
}

func (d *decoder) decode(v reflect.Value, n *document.Node, p place) {
	switch t := v.Type(); {
	case n.Kind == document.Null:
	case t == reflect.TypeFor[Freeform]():
		d.freeform(v, n, p)
	case t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Struct:
		if v.IsNil() {
			v.Set(reflect.New(t.Elem()))
		}
		d.decode(v.Elem(), n, p)
	case t.Kind() == reflect.Pointer && t.Elem().Kind() == reflect.Slice: // an empty list overrides
		v.Set(reflect.New(t.Elem()))
		d.list(v.Elem(), n, p)
	case t.Kind() == reflect.Struct:
		for _, member := range d.members(n, p) {
			d.field(v, member, p)
		}
	case t.Kind() == reflect.Map:
		for _, member := range d.members(n, p) {
			d.entry(v, member, p)
		}
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Struct:
		d.namedBlocks(v, n, p)
	case t.Kind() == reflect.Slice:
		d.list(v, n, p)
	default:
		d.attribute(v, n, p)
	}
}

func (d *decoder) members(n *document.Node, p place) []*document.Node {
	members, ok := n.Members()
	if !ok {
		d.fail(n, p, "must be a block, not %s", n.Kind)
	}
	return members
}

func (d *decoder) freeform(v reflect.Value, n *document.Node, p place) {
	if members := d.members(n, p); len(members) > 0 {
		v.Set(reflect.ValueOf(Freeform{&document.Node{Kind: document.Block, At: n.At, Children: members}}))
		note(&d.record.set, p.path, n.At)
	}
}

// field decodes one member of a block into the struct's field of that key.
func (d *decoder) field(v reflect.Value, n *document.Node, p place) {
	i, found, ok := findField(v.Type(), func(t tag) bool {
		return t.key != "" && strings.EqualFold(t.key, n.Key) && (t.option != "flag" || d.fromFlags)
	})
	if ok {
		p = p.child(found.key)
		p.loose, p.append = p.loose || found.option == "loose", found.option == "append"
		d.decode(v.Field(i), n, p)
	} else if i, _, ok := findField(v.Type(), withOption("rest")); ok {
		d.entry(v.Field(i), n, p)
	} else if p.loose {
		note(&d.record.unknown, p.child(n.Key).path, n.At)
	} else {
		d.fail(n, p.child(n.Key), "unexpected key")
	}
}

// entry decodes one member of a block into a map, where even "" is a value.
func (d *decoder) entry(m reflect.Value, n *document.Node, p place) {
	p = p.child(n.Key)
	value := reflect.New(m.Type().Elem()).Elem()
	if !d.scalar(value, n, p) {
		return
	}
	if m.IsNil() {
		m.Set(reflect.MakeMap(m.Type()))
	}
	m.SetMapIndex(reflect.ValueOf(n.Key), value)
	note(&d.record.set, p.path, n.At)
}

// namedBlocks decodes blocks that a label or an attribute tells apart.
func (d *decoder) namedBlocks(list reflect.Value, n *document.Node, p place) {
	if label, _, ok := findField(list.Type().Elem(), withOption("label")); ok {
		for _, labelled := range d.members(n, p) {
			note(&d.record.set, p.child(labelled.Key).path, labelled.At)
			for _, block := range labelled.Blocks() {
				d.decode(d.element(list, label, labelled.Key, block, p), block, p.child(labelled.Key))
			}
		}
		return
	}
	id, found, _ := findField(list.Type().Elem(), withOption("id"))
	for _, block := range n.Blocks() {
		name := defaultCluster
		for _, member := range block.Children {
			if strings.EqualFold(member.Key, found.key) && member.Text != "" {
				name = member.Text
			}
		}
		d.decode(d.element(list, id, name, block, p), block, p)
	}
}

// element returns the list's element of that name, adding it if need be.
func (d *decoder) element(list reflect.Value, nameField int, name string, n *document.Node, p place) reflect.Value {
	const maxBlocks = 10_000 // keeps this search quick
	fresh := reflect.New(list.Type().Elem()).Elem()
	if list.Len() >= maxBlocks {
		d.fail(n, p, "more than %d blocks", maxBlocks)
		return fresh
	}
	for i := 0; i < list.Len() && !p.append; i++ {
		if list.Index(i).Field(nameField).String() == name {
			return list.Index(i)
		}
	}
	fresh.Field(nameField).SetString(name)
	list.Set(reflect.Append(list, fresh))
	return list.Index(list.Len() - 1)
}

func (d *decoder) list(v reflect.Value, n *document.Node, p place) {
	if n.Kind != document.List {
		d.fail(n, p, "must be a list, not %s", n.Kind)
		return
	}
	if len(n.Children) == 0 {
		return
	}
	list := reflect.MakeSlice(v.Type(), len(n.Children), len(n.Children))
	for i, child := range n.Children {
		d.scalar(list.Index(i), child, p)
	}
	if p.append {
		list = reflect.AppendSlice(v, list)
	}
	v.Set(list)
	note(&d.record.set, p.path, n.At)
}

// attribute decodes a single value. Zero overrides only through a pointer.
func (d *decoder) attribute(v reflect.Value, n *document.Node, p place) {
	t, isPointer := v.Type(), v.Kind() == reflect.Pointer
	if isPointer {
		t = t.Elem()
	}
	value := reflect.New(t)
	if n.Kind == document.String && n.Text == "" || !d.scalar(value.Elem(), n, p) {
		return
	}
	isZero := value.Elem().IsZero()
	switch {
	case isPointer:
		v.Set(value)
	case isZero:
		return
	default:
		v.Set(value.Elem())
	}
	note(&d.record.set, p.path, n.At)
	if isZero && t.Kind() == reflect.Bool {
		delete(d.record.set, p.path) // it only switches something off
	}
}

// scalar converts freely between booleans, numbers and strings, as HCL 1 does.
func (d *decoder) scalar(v reflect.Value, n *document.Node, p place) bool {
	if !slices.Contains([]document.Kind{document.Bool, document.Number, document.String}, n.Kind) {
		d.fail(n, p, "must be a single value, not %s", n.Kind)
		return false
	}
	err := setScalar(v, n.Text)
	if err != nil {
		d.fail(n, p, "%v", err)
	}
	return err == nil
}

func setScalar(v reflect.Value, text string) error {
	switch target := v.Addr().Interface().(type) {
	case interface{ parse(string) error }:
		return target.parse(text)
	case *bool:
		parsed, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("%q is neither true nor false", text)
		}
		*target = parsed
	case *int:
		parsed, err := strconv.ParseInt(text, 0, 0)
		if err != nil {
			return fmt.Errorf("%q is not a whole number", text)
		}
		*target = int(parsed)
	case *float64:
		parsed, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(parsed) || math.IsInf(parsed, 0) {
			return fmt.Errorf("%q is not a number", text)
		}
		*target = parsed
	default:
		v.SetString(text)
	}
	return nil
}
