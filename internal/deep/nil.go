package deep

import (
	"fmt"
	"reflect"
	"time"
)

// FindNil returns the path, such as ".Tasks[0]", to a nil pointer in a list or
// a map within v. It does not look inside interface values, which may be nil.
func FindNil(v any) (path string, found bool) { return findNil(reflect.ValueOf(v)) }

func findNil(v reflect.Value) (path string, found bool) {
	switch v = reflect.Indirect(v); v.Kind() {
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[time.Time]() { // whose zone has long lists
			return "", false
		}
		for i := range v.NumField() {
			if path, found := findNil(v.Field(i)); found {
				return "." + v.Type().Field(i).Name + path, true
			}
		}
	case reflect.Slice, reflect.Map:
		if v.Len() > 0 {
			return findNilElement(v)
		}
	default:
	}
	return "", false
}

// findNilElement is apart since its loop moves variables to the heap, and findNil runs for every field.
func findNilElement(v reflect.Value) (path string, found bool) {
	kind := v.Type().Elem().Kind()
	if kind != reflect.Pointer && kind != reflect.Struct {
		return "", false
	}
	for key, element := range v.Seq2() {
		if path, found := findNil(element); found || kind == reflect.Pointer && element.IsNil() {
			return fmt.Sprintf("[%#v]%s", key, path), true
		}
	}
	return "", false
}
