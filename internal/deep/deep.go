// Package deep copies and compares plain data by reflection, so that no type
// needs a hand-kept Copy or Equal method that a new field could miss.
//
// Unexported fields are copied shallowly and not compared. Values must not hold cycles.
package deep

import (
	"reflect"
	"time"
)

// Copy returns a value that shares no pointer, slice or map with v.
func Copy[T any](v T) T {
	unshare(reflect.ValueOf(&v).Elem())
	return v
}

// unshare replaces everything that the addressable v refers to with a copy.
func unshare(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if field := v.Field(i); field.CanSet() {
				unshare(field)
			}
		}
	case kind == reflect.Pointer && !v.IsNil():
		v.Set(copyOf(v.Elem()).Addr())
	case kind == reflect.Interface && !v.IsNil():
		v.Set(copyOf(v.Elem()))
	case kind == reflect.Slice && !v.IsNil():
		fresh := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		for i := range reflect.Copy(fresh, v) {
			unshare(fresh.Index(i))
		}
		v.Set(fresh)
	case kind == reflect.Map && !v.IsNil():
		fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			fresh.SetMapIndex(key, copyOf(value))
		}
		v.Set(fresh)
	}
}

func copyOf(v reflect.Value) reflect.Value {
	fresh := reflect.New(v.Type()).Elem()
	fresh.Set(v)
	unshare(fresh)
	return fresh
}

// Equal reports whether a and b mean the same, whichever encodings they have
// been through: nil and empty slices or maps are equal, times are compared as
// instants, and untyped numbers by value.
func Equal[T any](a, b T) bool {
	return equal(reflect.ValueOf(&a).Elem(), reflect.ValueOf(&b).Elem())
}

func equal(a, b reflect.Value) bool {
	if a.Kind() == reflect.Interface {
		a = a.Elem()
	}
	if b.Kind() == reflect.Interface {
		b = b.Elem()
	}
	if a.Kind() != b.Kind() {
		x, isNumber := number(a)
		y, alsoNumber := number(b)
		return isNumber && alsoNumber && x == y
	}
	switch a.Kind() {
	case reflect.Invalid:
		return true
	case reflect.Pointer:
		return a.Pointer() == b.Pointer() || equal(a.Elem(), b.Elem())
	case reflect.Struct:
		return equalStructs(a, b)
	case reflect.Slice:
		return equalSlices(a, b)
	case reflect.Map:
		return equalMaps(a, b)
	default:
		return a.Equal(b)
	}
}

func number(v reflect.Value) (float64, bool) {
	switch {
	case v.CanInt():
		return float64(v.Int()), true
	case v.CanUint():
		return float64(v.Uint()), true
	case v.CanFloat():
		return v.Float(), true
	}
	return 0, false
}

func equalStructs(a, b reflect.Value) bool {
	if a.Type() != b.Type() {
		return false
	}
	if x, ok := reflect.TypeAssert[time.Time](a); ok {
		y, _ := reflect.TypeAssert[time.Time](b)
		return x.Equal(y)
	}
	for i := range a.NumField() {
		if x := a.Field(i); x.CanInterface() && !equal(x, b.Field(i)) {
			return false
		}
	}
	return true
}

func equalSlices(a, b reflect.Value) bool {
	if a.Len() != b.Len() {
		return false
	}
	for i := range a.Len() {
		if !equal(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}

func equalMaps(a, b reflect.Value) bool {
	if a.Len() != b.Len() || a.Type().Key() != b.Type().Key() {
		return false
	}
	for key, x := range a.Seq2() {
		if y := b.MapIndex(key); !y.IsValid() || !equal(x, y) {
			return false
		}
	}
	return true
}
