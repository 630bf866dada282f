package msgpack

import (
	"encoding"
	"reflect"
	"sync"
	"time"

	"github.com/hashicorp/go-msgpack/v2/codec"
)

// The codec library looks up the type of each value that it meets, which is slow.
// So the common kinds have a writer here, made once for each type. They give the library's bytes, and leave it the rest.

// output collects an encoding, and the first error.
type output struct {
	data []byte
	err  error
}

// writer appends a value of one type.
type writer func(*output, reflect.Value)

var writers sync.Map // by reflect.Type

func writerOf(t reflect.Type) writer {
	w, ok := writers.Load(t)
	if !ok {
		w, _ = writers.LoadOrStore(t, newWriter(t))
	}
	return w.(writer)
}

// later is writerOf for a type that may contain the one which is being made.
func later(t reflect.Type) func() writer {
	return sync.OnceValue(func() writer { return writerOf(t) })
}

func (o *output) value(v reflect.Value) {
	if v.IsValid() {
		writerOf(v.Type())(o, v)
	} else {
		o.data = append(o.data, tagNil)
	}
}

func newWriter(t reflect.Type) writer {
	switch kind, zero := t.Kind(), reflect.Zero(t); {
	case t == reflect.TypeFor[time.Time]():
		return writeTime
	case kind == reflect.Pointer:
		target := later(t.Elem())
		return orNil(func(o *output, v reflect.Value) { target()(o, v.Elem()) })
	case kind == reflect.Interface:
		return func(o *output, v reflect.Value) { o.value(v.Elem()) }
	case encodesItself(t):
		return byLibrary
	case kind == reflect.String:
		return func(o *output, v reflect.Value) { o.data = appendText(o.data, v.String()) }
	case kind == reflect.Bool:
		return func(o *output, v reflect.Value) { o.data = appendBool(o.data, v.Bool()) }
	case kind == reflect.Float64:
		return func(o *output, v reflect.Value) { o.data = appendFloat(o.data, v.Float()) }
	case zero.CanInt():
		return func(o *output, v reflect.Value) { o.data = appendInt(o.data, v.Int()) }
	case zero.CanUint():
		return func(o *output, v reflect.Value) { o.data = appendUint(o.data, v.Uint()) }
	case kind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		return orNil(func(o *output, v reflect.Value) { o.data = appendText(o.data, v.Bytes()) })
	case kind == reflect.Slice:
		return orNil(listWriter(t))
	case kind == reflect.Map:
		return orNil(mapWriter(t))
	case kind == reflect.Struct:
		return structWriter(t)
	}
	return byLibrary
}

func encodesItself(t reflect.Type) bool {
	methods := reflect.PointerTo(t)
	return t == reflect.TypeFor[codec.Raw]() || methods.Implements(reflect.TypeFor[encoding.BinaryMarshaler]()) ||
		methods.Implements(reflect.TypeFor[codec.Selfer]()) || methods.Implements(reflect.TypeFor[codec.MissingFielder]())
}

func byLibrary(o *output, v reflect.Value) {
	var data []byte
	o.fail(codec.NewEncoderBytes(&data, handle).Encode(v.Interface()))
	o.data = append(o.data, data...)
}

func (o *output) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

func orNil(write writer) writer {
	return func(o *output, v reflect.Value) {
		if v.IsNil() {
			o.data = append(o.data, tagNil)
		} else {
			write(o, v)
		}
	}
}

func timeOf(v reflect.Value) time.Time {
	t, _ := reflect.TypeAssert[time.Time](v)
	return t
}

func writeTime(o *output, v reflect.Value) {
	data, err := timeOf(v).AppendBinary(make([]byte, 0, 16))
	o.fail(err)
	o.data = appendText(o.data, data)
}

func listWriter(t reflect.Type) writer {
	element := later(t.Elem())
	return func(o *output, v reflect.Value) {
		o.data = list.open(o.data, v.Len())
		for i := range v.Len() {
			element()(o, v.Index(i))
		}
	}
}

func mapWriter(t reflect.Type) writer {
	writeKey, writeValue := later(t.Key()), later(t.Elem())
	return func(o *output, v reflect.Value) {
		if o.data = mapping.open(o.data, v.Len()); v.Len() == 0 {
			return
		}
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for entry := v.MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			value.SetIterValue(entry)
			writeKey()(o, key)
			writeValue()(o, value)
		}
	}
}
